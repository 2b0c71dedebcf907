package service

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/live/ledger"
)

// decide fills in a new request's row, and leaves the decision in t.decision. It changes no node.
func (t *term) decide(e *entry, explain func(*queue.Line, *engine.Decision) string) {
	d := &t.decision
	waits := t.real.line.Decide(t.now, e.request, d)
	// A Mirror may yet get more nodes, or larger ones.
	waits = waits || t.Mirrored() && d.Verdict != engine.Admitted && e.Patience > 0
	reason := explain(t.real.line, d)
	if d.Verdict == engine.Admitted && !t.seatsRiders(e, d) {
		d.Verdict, d.Seats, reason, waits = engine.NoRoom, nil, ridersLackRoom, e.Patience > 0
	}
	if t.real.onlyWatches(e) {
		d.Verdict, d.Seats, reason, waits = engine.NoRoom, nil, leftToMirror, true
	}
	e.Arrival = t.now
	if t.fillIn(e, d, reason); waits {
		e.Status, e.Verdict, e.End, e.HeldUntil = ledger.Waiting, ledger.Undecided, 0, cluster.Forever
	}
}

func (t *term) fillIn(e *entry, d *engine.Decision, reason string) {
	e.Policy, e.Verdict, e.Reason = t.policy.Version, ledger.VerdictOf(cluster.Verdict(d.Verdict)), reason
	if d.Verdict != engine.Admitted {
		e.Status, e.End, e.HeldUntil = ledger.Rejected, t.now, 0
		return
	}
	// While others wait, the seats were chosen to leave their reservation alone.
	if e.Fastest && t.real.line.Len() == 0 {
		e.Reason = t.seatFastest(d, reason)
	}
	e.Status, e.Start, e.HeldUntil, e.Seats = ledger.Admitted, t.now, cluster.Forever, t.nodes.stored(d.Seats)
}

// rehearse is a dry run, which can afford the fullest explanation.
func (t *term) rehearse(e *entry) {
	t.decide(e, (*queue.Line).Explain)
	t.askTwin(e)
}

func (t *term) arrive(e *entry) {
	t.dropStranger(e.ID)
	t.decide(e, (*queue.Line).ExplainQuickly)
	t.enter(e, &t.decision)
	t.boardRiders(e)
	t.serveLines()
}

// enter records a new request, whose row has been filled in from d.
func (t *term) enter(e *entry, d *engine.Decision) {
	twinWaits := t.askTwin(e)
	t.write(e)
	t.tallies.count(&e.Request, e.request.Type)
	if e.Status == ledger.Waiting {
		t.live[e.ID] = e
		t.real.join(e)
	} else {
		t.conclude(e, d)
	}
	if twinWaits {
		t.twin.join(e)
	} else {
		t.concludeInTwin(e, &t.twinDecision)
	}
}

// conclude carries out a request's final verdict.
func (t *term) conclude(e *entry, d *engine.Decision) {
	t.real.Conclude(t.now, e.request, d.Verdict)
	if d.Verdict == engine.Admitted {
		t.seat(e, d.Seats)
	} else {
		t.retire(e)
	}
	t.learner.Arrived(t.now, d, e.lease)
	t.learning.observed++
	t.waits.note(&e.Request, e.request)
	t.batch.concluded = append(t.batch.concluded, e)
}

// seat makes an admitted request run.
func (t *term) seat(e *entry, seats []place.Seat) {
	e.lease = t.real.start(engine.Running{Request: e.request, Seats: seats, Start: e.Start})
	t.live[e.ID] = e
	t.nodes.count(seats, 1)
	t.tallies.earn(t.now, e.request, t.realSide(), 1)
	if e.ExpiresAfter > 0 {
		t.timers.set(e, e.Start+e.ExpiresAfter)
	}
}

// retire forgets a request that has ended, once the batch is committed.
func (t *term) retire(e *entry) {
	delete(t.live, e.ID)
	t.batch.ended[e.ID] = &e.Request
}

func (t *term) fallDue(e *entry) {
	if e.Status == ledger.Admitted {
		t.depart(e)
	} else {
		t.timers.clear(e)
		t.leaveTwin(e)
	}
	t.serveLines()
}

func (t *term) release(e *entry) {
	if e.Status == ledger.Waiting {
		t.callOff(e)
	} else {
		t.depart(e)
	}
}

func (t *term) depart(e *entry) {
	e.Status, e.End, e.HeldUntil = ledger.Released, t.now, 0
	t.write(e)
	t.timers.clear(e)
	t.retire(e)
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
	t.real.end(t.now, e.lease)
}
