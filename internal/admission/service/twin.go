package service

import (
	"cmp"
	"strings"

	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/admission/engine"
	"github.com/usher/usher/internal/admission/ledger"
	"github.com/usher/usher/internal/admission/place"
)

// The twin is a second engine that gets the same requests. It admits all while the policy is in
// charge, and follows the policy in shadow mode. A request that only the twin admitted is never
// released by anyone, so it stays for a lifetime drawn from those that have been seen.

// A side is one of the two rules that are compared.
type side int

const (
	policySide side = iota
	admitAllSide
)

func (t *term) realSide() side {
	if t.options.Shadow {
		return admitAllSide
	}
	return policySide
}

func (t *term) twinSide() side { return admitAllSide - t.realSide() }

// governed returns the engine that the policy decides for.
func (t *term) governed() *engine.Engine {
	if t.options.Shadow {
		return t.twin
	}
	return t.real
}

// askTwin notes the twin's verdict in the row, and returns its seats if it admits.
func (t *term) askTwin(e *entry) []place.Seat {
	var d engine.Decision
	t.twin.Decide(t.now, e.request, &d)
	if e.TwinVerdict = d.Verdict.String(); t.options.Shadow {
		e.TwinVerdict = shadowMark + e.TwinVerdict
	}
	if d.Verdict == engine.Admitted {
		return d.Seats
	}
	if t.options.Shadow && e.Status == ledger.Admitted {
		e.Reason += shadowReason + t.twin.ExplainQuickly(&d)
	}
	return nil
}

const (
	shadowMark   = "shadow: "
	shadowReason = "; the policy would have rejected it: "
)

// twinVerdict returns the twin's verdict, and whether the twin was the policy.
func twinVerdict(row *ledger.Request) (verdict string, shadow bool) {
	return strings.CutPrefix(row.TwinVerdict, shadowMark)
}

func (t *term) seatInTwin(e *entry, seats []place.Seat) {
	e.twinLease = t.twin.Restore(engine.Running{Request: e.request, Seats: seats, Start: cmp.Or(e.Start, e.Arrival)})
	t.tallies.earn(t.now, e.request, t.twinSide(), 1)
	if e.Status != ledger.Rejected {
		return
	}
	if e.HeldUntil == 0 {
		e.HeldUntil = t.now + min(t.guesser.lifetime(e.request, e.ExpiresAfter, t.learning.prospect.Lifetimes, t.random), t.options.Retention)
	}
	t.timers.set(e, e.HeldUntil)
}

func (t *term) leaveTwin(e *entry) {
	if e.twinLease != engine.NoLease {
		t.tallies.earn(t.now, t.twin.Lookup(e.twinLease).Request, t.twinSide(), -1)
		t.twin.Release(t.now, e.twinLease)
		e.twinLease = engine.NoLease
	}
}

func (t *term) resizeInTwin(e *entry, r *cluster.Request) {
	if e.twinLease == engine.NoLease {
		return
	}
	was := t.twin.Lookup(e.twinLease).Request
	if verdict, _ := t.twin.Resize(t.now, e.twinLease, r); verdict == engine.Admitted {
		t.tallies.earn(t.now, was, t.twinSide(), -1)
		t.tallies.earn(t.now, r, t.twinSide(), 1)
	}
}

// restoreTwin seats again what the twin held. Its seats are not stored: a request goes where it
// really runs if the twin has room there, and else wherever it fits.
func (t *term) restoreTwin(entries []*entry) {
	fleet := t.twin.Fleet()
	for _, e := range entries {
		// After a change of mode the twin is the other rule, and starts as the nodes really are.
		verdict, shadow := twinVerdict(&e.Request)
		if sameMode := shadow == t.options.Shadow; sameMode && verdict != engine.Admitted.String() || !sameMode && e.lease == engine.NoLease {
			continue
		}
		var seats []place.Seat
		for i := range e.Count {
			id := place.None
			if e.lease != engine.NoLease {
				id = t.real.Lookup(e.lease).Seats[i].Node
			}
			if id == place.None || !fleet.Room(id).Covers(e.request.Demand) {
				id = fleet.Find(e.request.Demand, e.request.Selector, place.None)
			}
			if id == place.None {
				break
			}
			seats = append(seats, fleet.SeatOn(id, e.request.Demand))
			fleet.Add(seats[i], e.request.Demand)
		}
		if fleet.RemoveAll(seats, e.request.Demand); len(seats) == e.Count {
			t.seatInTwin(e, seats)
		}
	}
}
