package service

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/admission/ledger"
	"github.com/usher/usher/internal/admission/place"
)

// A Mirror is another scheduler, whose records of the nodes and of what runs on them are the truth.
// The service then only admits. It follows the scheduler through SetNodes and Hold.
type Mirror interface {
	// Truth returns all that there is. Each term begins with it, before any decision.
	Truth(ctx context.Context) (Truth, error)
	// Answered tells that a request no longer waits, once that is stored. It must be quick.
	Answered(id string)
}

// Truth is the state of a Mirror.
type Truth struct {
	Nodes []MirroredNode
	// Holdings has all that is bound, and every request that still exists. Any other is released.
	Holdings []Holding
}

// MirroredNode is a node as the scheduler has it.
type MirroredNode struct {
	Name  string
	Shape *ledger.Shape // nil once it is gone
	Open  bool
}

// errRebuild ends a term, since only the next one forgets the nodes that have gone.
var errRebuild = errors.New("too many nodes have come and gone; reading them afresh")

// SetNodes follows the Mirror's nodes. What runs on one stays there, whatever becomes of it.
func (s *Service) SetNodes(ctx context.Context, nodes ...MirroredNode) error {
	return tell(ctx, s, func(t *term) (err error) {
		for _, n := range nodes {
			err = errors.Join(err, t.mirrorNode(n))
		}
		t.serveLines()
		return err
	})
}

func (t *term) mirrorNode(n MirroredNode) error {
	was, known := t.nodes.ids[n.Name]
	if n.Shape == nil {
		if known {
			t.applyNodeState(was, ledger.Removed)
		}
		return nil
	}
	pool, err := t.catalog.pool(n.Shape)
	if err != nil {
		return err
	}
	state := ledger.Cordoned
	if n.Open {
		state = ledger.Open
	}
	if known && samePool(t.real.Fleet().Pool(was), &pool) {
		t.applyNodeState(was, state)
		return nil
	}
	if err := t.checkRoomFor(&pool); err != nil {
		if t.Leading() && slices.ContainsFunc(t.nodes.all, func(n node) bool { return n.State == ledger.Removed }) {
			t.batch.broken = errRebuild
		}
		return err
	}
	if id := t.join(ledger.Node{Name: n.Name, State: state}, pool); known {
		t.carryOver(t.real, was, id)
		t.carryOver(t.twin, was, id)
		t.nodes.all[id].copies, t.nodes.all[was].copies = t.nodes.all[was].copies, 0
	}
	return nil
}

// carryOver moves all that is on a node to the one that has taken its place.
func (t *term) carryOver(h *hall, from, to place.NodeID) {
	if slices.Max(h.Fleet().Used(from)) == 0 && t.nodes.all[from].copies == 0 {
		return
	}
	for lease, running := range h.Running() {
		var moved []place.Seat
		for i, seat := range running.Seats {
			if seat.Node == from {
				if moved == nil {
					moved = append(moved, running.Seats...)
				}
				moved[i].Node = to
			}
		}
		if running.Seats = moved; moved != nil {
			h.move(t.now, lease, running)
		}
	}
}

// nodeCalled returns the node of that name. One that is not known yet gets a closed stand-in.
func (t *term) nodeCalled(name string) place.NodeID {
	if id, known := t.nodes.ids[name]; known {
		return id
	}
	return t.join(ledger.Node{Name: name, State: ledger.Removed}, cluster.Pool{Capacity: make(cluster.Vector, len(t.catalog.resources))})
}

func (t *term) mirrorNodes(nodes []MirroredNode) {
	// Some policies count on there being a pool, so the first stays, with no nodes.
	spec := t.options.Scenario.Cluster
	empty := cluster.Pool{Capacity: spec.Pools[0].Capacity}
	t.startEngines(&cluster.Spec{Resources: spec.Resources, Pools: []cluster.Pool{empty}})
	for _, n := range nodes {
		if err := t.mirrorNode(n); err != nil {
			t.log.Warn("the node is left out", "node", n.Name, "error", err)
		}
	}
}

// fitToMirror allows for what the scheduler may have done to a stored request: ended some of its
// copies, or lost the last node with one of its resources.
func (t *term) fitToMirror(e *entry) {
	if e.Status == ledger.Admitted {
		e.Count = len(e.Seats)
	}
	maps.DeleteFunc(e.Demand, func(name string, _ cluster.Amount) bool { return !slices.Contains(t.catalog.resources, name) })
}

// followTruth brings the requests from the ledger into line with the Mirror, and returns those that still wait.
func (t *term) followTruth(holdings []Holding, waiting []*entry) []*entry {
	exists := make(map[string]bool, len(holdings))
	for _, h := range holdings {
		exists[h.ID] = true
	}
	for _, e := range t.liveByPosition() {
		if !exists[e.ID] {
			holdings = append(holdings, Holding{ID: e.ID})
		}
	}
	for _, e := range waiting {
		if t.live[e.ID] = e; !exists[e.ID] {
			holdings = append(holdings, Holding{ID: e.ID})
		}
	}
	for _, h := range holdings {
		if err := t.hold(h); err != nil {
			t.log.Warn("its room is not counted", "id", h.ID, "error", err)
		}
	}
	return slices.DeleteFunc(waiting, func(e *entry) bool { return e.Status != ledger.Waiting })
}
