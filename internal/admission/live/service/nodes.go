package service

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/spelling"
)

// A nodeCopy is a node as it was at one instant. The loop makes those, and leaves the costlier views to the caller.
type nodeCopy struct {
	Node
	pool *cluster.Pool
	used cluster.Vector
}

func (t *term) copyNode(id place.NodeID) nodeCopy {
	n, fleet := &t.nodes.all[id], t.real.Fleet()
	return nodeCopy{Node{Name: n.Name, State: n.State, Copies: n.copies, LoadIndex: n.report.freshIndex(t.now)}, fleet.Pool(id), slices.Clone(fleet.Used(id))}
}

func (c *catalog) nodeView(n nodeCopy) Node {
	n.Pool, n.Labels, n.Capacity, n.Used = n.pool.Name, n.pool.Labels, c.named(n.pool.Capacity), c.named(n.used)
	return n.Node
}

// Nodes returns a page of the nodes.
func (s *Service) Nodes(ctx context.Context, q NodeQuery) (NodePage, error) {
	const usualPage = 1000
	limit, err := pageSize(q.Limit, usualPage)
	if err != nil {
		return NodePage{}, err
	}
	first, err := strconv.ParseUint(cmp.Or(q.After, "0"), 10, 31)
	if err != nil {
		return NodePage{}, failure(Invalid, "after must be the next of an earlier page")
	}
	type copies struct {
		nodes []nodeCopy
		next  string
	}
	found, err := ask(ctx, s, "", func(t *term) (found copies, _ error) {
		for id := place.NodeID(first); int(id) < len(t.nodes.all) && found.next == ""; id++ {
			switch state := t.nodes.all[id].State; {
			case state == ledger.Removed || q.State != "" && state != q.State || q.Pool != "" && t.real.Fleet().Pool(id).Name != q.Pool:
			case len(found.nodes) == limit:
				found.next = strconv.Itoa(int(id))
			default:
				found.nodes = append(found.nodes, t.copyNode(id))
			}
		}
		return found, nil
	})
	page := NodePage{Nodes: make([]Node, len(found.nodes)), Next: found.next}
	for i, n := range found.nodes {
		page.Nodes[i] = s.catalog.nodeView(n)
	}
	return page, err
}

func (s *Service) withNode(ctx context.Context, work func(t *term) (place.NodeID, error)) (Node, error) {
	return ask(ctx, s, "", func(t *term) (Node, error) {
		id, err := work(t)
		if err != nil {
			return Node{}, err
		}
		return s.catalog.nodeView(t.copyNode(id)), nil
	})
}

func (s *Service) changeNode(ctx context.Context, change func(t *term) (place.NodeID, error)) (Node, error) {
	if s.Mirrored() {
		return Node{}, failure(Conflict, "the nodes are the scheduler's; change them there")
	}
	return s.withNode(ctx, func(t *term) (place.NodeID, error) {
		defer t.serveLines()
		return change(t)
	})
}

// Node returns one node.
func (s *Service) Node(ctx context.Context, name string) (Node, error) {
	return s.withNode(ctx, func(t *term) (place.NodeID, error) { return t.nodes.find(name) })
}

// SetNodeState opens, cordons, drains or removes a node. Nothing that runs is ever stopped.
func (s *Service) SetNodeState(ctx context.Context, name string, state ledger.NodeState) (Node, error) {
	if !slices.Contains([]ledger.NodeState{ledger.Open, ledger.Cordoned, ledger.Draining, ledger.Removed}, state) {
		return Node{}, failure(Invalid, "the state must be open, cordoned or draining")
	}
	return s.changeNode(ctx, func(t *term) (place.NodeID, error) {
		id, err := t.nodes.find(name)
		if err != nil {
			return id, err
		}
		switch n := &t.nodes.all[id]; {
		case state == ledger.Removed && n.copies > 0:
			return id, failure(Conflict, "%s still runs %d copies of requests; drain it, and it goes once they have ended", name, n.copies)
		case state == ledger.Draining && n.copies == 0:
			t.setNodeState(id, ledger.Removed)
		case state != n.State:
			t.setNodeState(id, state)
		}
		return id, nil
	})
}

// AddNode adds an open node. A repeat changes nothing.
func (s *Service) AddNode(ctx context.Context, name string, shape ledger.Shape) (Node, error) {
	if err := checkText("node's name", name, MaxNameBytes); err != nil {
		return Node{}, err
	}
	if name == "" || strings.ContainsFunc(name, unicode.IsSpace) {
		return Node{}, failure(Invalid, "a node needs a name with no spaces")
	}
	return s.changeNode(ctx, func(t *term) (place.NodeID, error) { return t.addNode(name, shape) })
}

func (t *term) addNode(name string, asked ledger.Shape) (place.NodeID, error) {
	shape, err := t.completed(asked)
	if err != nil {
		return place.None, err
	}
	pool, err := t.catalog.pool(&shape)
	if err != nil {
		return place.None, err
	}
	if id, found := t.nodes.ids[name]; found {
		switch removed, same := t.nodes.all[id].State == ledger.Removed, samePool(t.real.Fleet().Pool(id), &pool); {
		case same && removed:
			t.setNodeState(id, ledger.Open)
			return id, nil
		case same:
			return id, nil
		case !removed:
			return id, failure(Conflict, "there is a different node called %s; drain it first", spelling.Quote(name))
		}
	}
	if err := t.checkRoomFor(&pool); err != nil {
		return place.None, err
	}
	id := t.join(ledger.Node{Name: name, State: ledger.Open, Added: t.head.Position + 1, Shape: &shape}, pool)
	t.writeNode(id)
	return id, nil
}

func (t *term) checkRoomFor(pool *cluster.Pool) error {
	fleet := t.real.Fleet()
	if !t.Mirrored() && !t.policy.file.General() {
		return errFixedShapes
	}
	pools := fleet.Spec().Pools
	if fleet.Len() >= cluster.MaxNodes || len(pools) >= cluster.MaxPools && !slices.ContainsFunc(pools, func(p cluster.Pool) bool { return samePool(&p, pool) }) {
		return failure(Conflict, "a cluster may have %d nodes, of %d kinds; removed ones count until the service restarts", cluster.MaxNodes, cluster.MaxPools)
	}
	for j, amount := range pool.Capacity {
		if amount > cluster.MaxTotal-fleet.TotalCapacity()[j] {
			return failure(Conflict, "a cluster may have %s of %s at most", cluster.MaxTotal, t.catalog.resources[j])
		}
	}
	return nil
}
