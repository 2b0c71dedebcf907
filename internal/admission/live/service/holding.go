package service

import (
	"cmp"
	"maps"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/live/ledger"
)

// strangerType is the type of what runs without having been admitted.
const strangerType = "not admitted by usher"

// A Holding says where something really runs. If no live request has its id it is a stranger, which
// takes room and earns nothing. With no copy bound or unbound it is gone, and a request is released.
type Holding struct {
	ID     string
	Demand ledger.Amounts // per copy
	Bound  []string       // the node of each copy that has one
	// Unbound copies of an admitted request keep the seats that they were given.
	Unbound int
	Since   cluster.Millis // when a stranger came, if known
}

// followHoldings may overfill a node, which then takes nothing more.
func (t *term) followHoldings(holdings []Holding) {
	for _, h := range holdings {
		if err := t.hold(h); err != nil {
			t.log.Warn("its room is not counted", "id", h.ID, "error", err)
		}
	}
}

func (t *term) hold(h Holding) error {
	vector, err := t.catalog.overlay(nil, h.Demand)
	if err != nil {
		return err
	}
	seats := make([]place.Seat, len(h.Bound))
	for i, name := range h.Bound {
		seats[i].Node = t.nodeCalled(name)
	}
	switch e := t.live[h.ID]; {
	case e == nil:
		return t.holdStranger(h.ID, vector, seats, min(cmp.Or(h.Since, t.now), t.now))
	case len(seats)+h.Unbound == 0:
		t.release(e)
	case e.Status == ledger.Admitted:
		return t.reseat(e, vector, append(seats, unclaimed(t.real.Lookup(e.lease).Seats, seats, h.Unbound)...))
	case len(seats) > 0:
		return t.startUnasked(e, vector, seats)
	}
	return nil
}

// unclaimed returns up to count of the planned seats, passing over one for each that is taken on the same node.
func unclaimed(planned, taken []place.Seat, count int) []place.Seat {
	claims := map[place.NodeID]int{}
	for _, seat := range taken {
		claims[seat.Node]++
	}
	var left []place.Seat
	for _, seat := range planned {
		if claims[seat.Node]--; claims[seat.Node] < 0 && len(left) < count {
			left = append(left, seat)
		}
	}
	return left
}

func sameSeats(a, b []place.Seat) bool { return len(a) == len(b) && len(unclaimed(a, b, 1)) == 0 }

func (t *term) reseat(e *entry, vector cluster.Vector, seats []place.Seat) error {
	was := t.real.Lookup(e.lease)
	sameShape := slices.Equal(vector, was.Request.Demand) && len(seats) == len(was.Seats)
	if sameShape && sameSeats(seats, was.Seats) {
		return nil
	}
	shape, err := t.reshaped(e, vector, len(seats), nil)
	if err != nil {
		return err
	}
	t.nodes.count(was.Seats, -1)
	t.nodes.count(seats, 1)
	t.real.move(t.now, e.lease, engine.Running{Request: shape.request, Seats: seats, Start: e.Start})
	t.recordReshaped(e, shape)
	if !sameShape && e.twinLease != engine.NoLease {
		t.leaveTwin(e)
		t.restoreInTwin(e)
	}
	return nil
}

// startUnasked starts a waiting request that the scheduler has bound all the same.
func (t *term) startUnasked(e *entry, vector cluster.Vector, seats []place.Seat) error {
	shape, err := t.reshaped(e, vector, len(seats), nil)
	if err != nil {
		return err
	}
	t.real.leave(e)
	e.reshape(shape)
	e.Fastest = false
	if e.ghost != nil {
		t.timers.clear(e.ghost) // its lifetime will be known, so the guess is not needed
	}
	t.endWait(e, &engine.Decision{Request: e.request, Verdict: engine.Admitted, Seats: seats}, "it was bound without waiting for usher")
	return nil
}

// A stranger sits on the same nodes in both engines. The Mirror knows of it, so the ledger need not.
type stranger struct {
	lease, twinLease engine.Lease
}

func (t *term) holdStranger(id string, vector cluster.Vector, seats []place.Seat, since cluster.Millis) error {
	s, known := t.strangers[id]
	now := engine.Running{Seats: seats, Start: since}
	if len(seats) > 0 {
		var err error
		if now.Request, err = t.catalog.request(&ledger.Request{Type: strangerType, Count: len(seats)}, vector); err != nil {
			return err
		}
	}
	if known {
		was := t.real.Lookup(s.lease)
		if was.Request == now.Request && sameSeats(was.Seats, seats) {
			return nil
		}
		t.nodes.count(was.Seats, -1)
		now.Start = was.Start
	}
	switch t.nodes.count(seats, 1); {
	case known && len(seats) > 0:
		t.real.move(t.now, s.lease, now)
		t.twin.move(t.now, s.twinLease, now)
	case known:
		t.learner.Departed(t.now, s.lease)
		t.real.end(t.now, s.lease)
		t.twin.end(t.now, s.twinLease)
		delete(t.strangers, id)
	case len(seats) > 0:
		s = stranger{t.real.start(now), t.twin.start(now)}
		t.learner.Resume(t.now, now.Request, s.lease)
		t.strangers[id] = s
	}
	return nil
}

func (t *term) dropStranger(id string) {
	_ = t.holdStranger(id, nil, nil, 0) // with no seats that cannot fail
}

func (t *term) liveByPosition() []*entry {
	return slices.SortedFunc(maps.Values(t.live), func(a, b *entry) int { return cmp.Compare(a.Position, b.Position) })
}
