package service

import (
	"cmp"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/live/ledger"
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
		return t.twin.Engine
	}
	return t.real.Engine
}

// askTwin notes the twin's verdict in the row, and leaves its decision in t.twinDecision.
func (t *term) askTwin(e *entry) (waits bool) {
	d := &t.twinDecision
	if t.twin.line.Decide(t.now, e.request, d) {
		t.noteTwinVerdict(e, ledger.Undecided)
		return true
	}
	t.noteTwinVerdict(e, ledger.VerdictOf(cluster.Verdict(d.Verdict)))
	if t.options.Shadow && e.Status == ledger.Admitted && d.Verdict != engine.Admitted {
		e.CounterfactualReason = t.twin.line.ExplainQuickly(d)
	}
	return false
}

func (t *term) noteTwinVerdict(e *entry, verdict ledger.Verdict) {
	e.Counterfactual, e.Shadow = verdict, t.options.Shadow
}

func (t *term) endWaitInTwin(e *entry, d *engine.Decision) {
	t.noteTwinVerdict(e, ledger.VerdictOf(cluster.Verdict(d.Verdict)))
	if t.live[e.ID] == e {
		t.write(e)
	}
	t.tallies.late(e.request.Type, t.twinSide(), ledger.VerdictOf(cluster.Verdict(d.Verdict)), t.twin.line.ExplainQuickly(d))
	t.concludeInTwin(e, d)
}

func (t *term) concludeInTwin(e *entry, d *engine.Decision) {
	t.twin.Conclude(t.now, e.request, d.Verdict)
	t.noteInTwin(e, d.Verdict)
	switch {
	case d.Verdict != engine.Admitted:
	case e.Status == ledger.Admitted && e.Start == t.now:
		t.seatInTwin(e, d.Seats, t.now)
	case e.Status == ledger.Rejected && e.Arrival == t.now: // its row is in the batch, and keeps HeldUntil
		e.HeldUntil = t.now + t.guessLifetime(e)
		t.seatInTwin(e, d.Seats, t.now)
		t.timers.set(e, e.HeldUntil)
	default:
		e.ghost = newEntry(ledger.Request{Position: e.Position, Start: t.now})
		e.ghost.request = d.Request
		t.seatInTwin(e.ghost, d.Seats, t.now)
		// One that really runs began earlier, so its lifetime will be known in time.
		if e.Status != ledger.Admitted {
			t.timers.set(e.ghost, t.now+t.guessLifetime(e))
		}
	}
}

func (t *term) guessLifetime(e *entry) cluster.Millis {
	if e.Start > 0 {
		return e.End - e.Start
	}
	return min(t.guesser.lifetime(e.request, e.ExpiresAfter, t.learning.prospect.Lifetimes, t.random), t.options.Retention)
}

func (t *term) seatInTwin(e *entry, seats []place.Seat, start cluster.Millis) {
	e.twinLease = t.twin.start(engine.Running{Request: e.request, Seats: seats, Start: start})
	t.tallies.earn(t.now, e.request, t.twinSide(), 1)
}

func (t *term) leaveTwin(e *entry) {
	if e.twinLease != engine.NoLease {
		t.tallies.earn(t.now, t.twin.Lookup(e.twinLease).Request, t.twinSide(), -1)
		t.twin.end(t.now, e.twinLease)
		e.twinLease = engine.NoLease
	}
	if ghost := e.ghost; ghost != nil && ghost.twinLease != engine.NoLease {
		t.timers.set(ghost, ghost.Start+e.End-e.Start)
	}
}

func (t *term) resizeInTwin(e *entry, r *cluster.Request) {
	if e.twinLease == engine.NoLease || t.twin.line.BarsGrowth(e.twinLease, r.Demand) {
		return
	}
	was := t.twin.Lookup(e.twinLease).Request
	if verdict, _ := t.twin.Resize(t.now, e.twinLease, r); verdict == engine.Admitted {
		t.twin.line.Resized()
		t.tallies.earn(t.now, was, t.twinSide(), -1)
		t.tallies.earn(t.now, r, t.twinSide(), 1)
	}
}

// heldByTwin reports whether the twin is to hold a stored request again.
func (t *term) heldByTwin(e *entry) bool {
	verdict, shadow := e.Counterfactual, e.Shadow
	if shadow != t.options.Shadow {
		return e.Status == ledger.Admitted // the twin is now the other rule, and starts as the nodes really are
	}
	return e.Status == ledger.Admitted && verdict == ledger.Undecided || e.Status != ledger.Waiting && verdict == ledger.VerdictOf(cluster.Admitted)
}

// restoreInTwin seats a request again. The twin's seats are not stored: the request goes where it
// really runs if the twin has room there, and else wherever it fits.
func (t *term) restoreInTwin(e *entry) {
	fleet, r := t.twin.Fleet(), e.request
	var seats []place.Seat
	for i := range r.Count {
		id := place.None
		if e.lease != engine.NoLease {
			id = t.real.Lookup(e.lease).Seats[i].Node
		}
		if id == place.None || !fleet.Room(id).Covers(r.Demand) {
			id = fleet.Find(r.Demand, r.Selector, place.None)
		}
		if id == place.None {
			break
		}
		seats = append(seats, fleet.SeatOn(id, r.Demand))
		fleet.Add(seats[i], r.Demand)
	}
	if fleet.RemoveAll(seats, r.Demand); len(seats) < r.Count {
		return
	}
	if t.seatInTwin(e, seats, cmp.Or(e.Start, e.Arrival)); e.Status == ledger.Rejected {
		t.timers.set(e, e.HeldUntil)
	}
}
