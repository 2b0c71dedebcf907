package service

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/live/ledger"
)

// A Mirror is another scheduler, whose records of the nodes and of what runs on them are the truth.
// The service then only admits. It follows the scheduler through Follow.
type Mirror interface {
	// Truth returns all that there is, given the requests that the ledger has as admitted. Each term
	// begins with it, before any decision. An admitted request that it does not hold is released,
	// and so is a waiting one that it does not offer.
	Truth(ctx context.Context, admitted []Request) (Changes, error)
	// Answered tells that a request no longer waits, once that is stored. It must be quick.
	Answered(id string)
	// Accepts reports whether an order with that selector, which is the Mirror's own text and may be
	// empty, can run on a node with those labels. Any goroutine may call it.
	Accepts(selector string, labels map[string]string) bool
}

// Changes is news from a Mirror.
type Changes struct {
	Nodes    []MirroredNode
	Holdings []Holding
	Offers   []Offer
}

// MirroredNode is a node as the scheduler has it.
type MirroredNode struct {
	Name  string
	Shape *ledger.Shape // nil once it is gone
	Open  bool
}

// errRebuild ends a term, since only the next one forgets the nodes that have gone.
var errRebuild = errors.New("too many nodes have come and gone; reading them afresh")

// Mirrored reports whether the service follows a Mirror, which alone may then book and release.
func (s *Service) Mirrored() bool { return s.options.Mirror != nil }

// Follow takes in the changes under one commit, and answers each offer and rider by its id.
// It may be repeated. Nothing is decided until the nodes and the holdings are up to date.
func (s *Service) Follow(ctx context.Context, c Changes) (map[string]Answer, error) {
	bids := s.catalog.bids(c.Offers)
	var ids []string
	for _, b := range bids {
		ids = append(ids, b.id)
	}
	return askAbout(ctx, s, ids, func(t *term) (map[string]Answer, error) {
		t.followNodes(c.Nodes)
		t.followHoldings(c.Holdings)
		t.serveLines()
		return t.answerAll(bids), nil
	})
}

// followNodes leaves what runs on a node there, whatever becomes of it.
func (t *term) followNodes(nodes []MirroredNode) {
	successors := map[place.NodeID]place.NodeID{}
	for _, n := range nodes {
		was, known := t.nodes.ids[n.Name]
		if err := t.mirrorNode(n); err != nil {
			t.log.Warn("the node is left out", "node", n.Name, "error", err)
		}
		if id := t.nodes.ids[n.Name]; known && id != was {
			successors[was] = id
			t.nodes.all[id].copies, t.nodes.all[was].copies = t.nodes.all[was].copies, 0
		}
	}
	if len(nodes) > 0 { // they may have changed while their sum has not
		t.real.line.Resized()
		t.twin.line.Resized()
	}
	if len(successors) > 0 {
		t.real.carryOver(t.now, successors)
		t.twin.carryOver(t.now, successors)
	}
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
	t.join(ledger.Node{Name: n.Name, State: state}, pool)
	return nil
}

// carryOver moves all that is on some nodes to those that have taken their places.
func (h *hall) carryOver(now cluster.Millis, successors map[place.NodeID]place.NodeID) {
	for lease, running := range h.Running() {
		var moved []place.Seat
		for i, seat := range running.Seats {
			if to, replaced := successors[seat.Node]; replaced {
				if moved == nil {
					moved = append(moved, running.Seats...)
				}
				moved[i].Node = to
			}
		}
		if running.Seats = moved; moved != nil {
			h.move(now, lease, running)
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

// askForTruth starts the engines on the Mirror's nodes.
func (t *term) askForTruth(held []*ledger.Request) (Changes, error) {
	var admitted []Request
	for _, row := range held {
		if row.Status == ledger.Admitted {
			admitted = append(admitted, view(row))
		}
	}
	truth, err := t.options.Mirror.Truth(t.ctx, admitted)
	if err != nil {
		return truth, err
	}
	// Some policies count on there being a pool, so the first stays, with no nodes.
	spec := t.options.Scenario.Cluster
	empty := cluster.Pool{Capacity: spec.Pools[0].Capacity}
	t.startEngines(&cluster.Spec{Resources: spec.Resources, Pools: []cluster.Pool{empty}})
	t.followNodes(truth.Nodes)
	return truth, nil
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
func (t *term) followTruth(truth Changes, waiting []*entry) []*entry {
	held := make(map[string]bool, len(truth.Holdings))
	for _, h := range truth.Holdings {
		held[h.ID] = true
	}
	for _, e := range t.liveByPosition() {
		if !held[e.ID] {
			t.release(e)
		}
	}
	for _, e := range waiting {
		t.live[e.ID] = e
	}
	t.followHoldings(truth.Holdings)
	offered := map[string]bid{}
	for _, b := range t.catalog.bids(truth.Offers) {
		offered[b.id] = b
	}
	for _, e := range waiting {
		if b, found := offered[e.ID]; found && b.err == nil && b.entry.Digest == e.Digest {
			e.riders = b.entry.riders
		} else if e.Status == ledger.Waiting {
			t.callOff(e)
		}
	}
	return slices.DeleteFunc(waiting, func(e *entry) bool { return e.Status != ledger.Waiting })
}
