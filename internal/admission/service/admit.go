package service

import (
	"slices"

	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/admission/engine"
	"github.com/usher/usher/internal/admission/ledger"
	"github.com/usher/usher/internal/admission/place"
)

// decide fills in a new request's row, and leaves the decision in t.decision. It changes no node.
func (t *term) decide(e *entry, explain func(*engine.Engine, *engine.Decision) string) {
	d := &t.decision
	t.real.Decide(t.now, e.request, d)
	e.Arrival, e.Policy = t.now, t.policy.Version
	e.Verdict, e.Reason = d.Verdict.String(), explain(t.real, d)
	if d.Verdict != engine.Admitted {
		e.Status, e.End = ledger.Rejected, t.now
		return
	}
	if e.Fastest {
		e.Reason = t.seatFastest(d, e.Reason)
	}
	e.Status, e.Start, e.HeldUntil, e.Seats = ledger.Admitted, t.now, cluster.Forever, t.nodes.stored(d.Seats)
}

// rehearse is a dry run, which can afford the fullest explanation.
func (t *term) rehearse(e *entry) {
	t.decide(e, (*engine.Engine).Explain)
	t.askTwin(e)
}

func (t *term) arrive(e *entry) {
	t.decide(e, (*engine.Engine).ExplainQuickly)
	twins := t.askTwin(e)
	t.write(e)
	t.tallies.count(&e.Request, e.request.Type)
	if e.Status == ledger.Admitted {
		t.seat(e, t.decision.Seats)
	} else {
		t.batch.ended[e.ID] = &e.Request
	}
	t.learner.Arrived(t.now, &t.decision, e.lease)
	t.learning.observed++
	if twins != nil {
		t.seatInTwin(e, twins)
	}
}

// seat makes an admitted request live.
func (t *term) seat(e *entry, seats []place.Seat) {
	e.lease = t.real.Restore(engine.Running{Request: e.request, Seats: seats, Start: e.Start})
	t.live[e.ID] = e
	for _, seat := range seats {
		t.nodes.all[seat.Node].copies++
	}
	t.tallies.earn(t.now, e.request, t.realSide(), 1)
	if e.ExpiresAfter > 0 {
		t.timers.set(e, e.Start+e.ExpiresAfter)
	}
}

func (t *term) fallDue(e *entry) {
	if e.Status == ledger.Admitted {
		t.depart(e)
		return
	}
	t.timers.clear(e)
	t.leaveTwin(e)
}

func (t *term) depart(e *entry) {
	e.Status, e.End, e.HeldUntil = ledger.Released, t.now, 0
	t.write(e)
	t.timers.clear(e)
	delete(t.live, e.ID)
	t.batch.ended[e.ID] = &e.Request
	t.tallies.earn(t.now, e.request, t.realSide(), -1)
	t.leaveTwin(e)
	t.learner.Departed(t.now, e.lease)
	t.guesser.note(&e.Request)
	t.learning.observed++
	for _, seat := range t.real.Lookup(e.lease).Seats {
		n := &t.nodes.all[seat.Node]
		if n.copies--; n.copies == 0 && n.State == ledger.Draining {
			t.setNodeState(seat.Node, ledger.Removed)
		}
	}
	t.real.Release(t.now, e.lease)
}

func (t *term) resize(e *entry, amounts ledger.Amounts, pricePerHour *float64) error {
	was := e.request
	vector, err := t.catalog.overlay(was.Demand, amounts)
	if err != nil {
		return err
	}
	if slices.Max(vector) == 0 {
		return failure(Invalid, "the request would hold nothing; release it instead")
	}
	row := e.Request
	if share := was.Demand.LargestShare(t.catalog.largest); pricePerHour != nil {
		row.PricePerHour = *pricePerHour
	} else if share > 0 {
		row.PricePerHour *= vector.LargestShare(t.catalog.largest) / share
	}
	r, err := t.catalog.request(&row, vector)
	switch {
	case err != nil:
		return err
	case slices.Equal(vector, was.Demand) && r.PricePerHour == was.PricePerHour:
		return nil
	case !t.policy.file.General():
		return errFixedShapes
	}
	if verdict, why := t.real.Resize(t.now, e.lease, r); verdict != engine.Admitted {
		return failure(Conflict, "it cannot grow, and stays as it was: %s", why)
	}
	t.tallies.earn(t.now, was, t.realSide(), -1)
	t.tallies.earn(t.now, r, t.realSide(), 1)
	t.resizeInTwin(e, r)
	e.request, e.Demand, e.PricePerHour, e.Seats = r, row.Demand, row.PricePerHour, t.nodes.stored(t.real.Lookup(e.lease).Seats)
	t.write(e)
	return nil
}

var errFixedShapes = failure(Conflict, "the live policy knows only the nodes and types that it was trained for; run auto, or a policy that it trained")
