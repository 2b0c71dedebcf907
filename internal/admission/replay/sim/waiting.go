package sim

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/workload"
)

// HasPatience reports whether any of the types would wait.
func HasPatience(types []workload.Type) bool {
	return slices.ContainsFunc(types, func(t workload.Type) bool { return t.Request.Patience > 0 })
}

// Cost is about what simulating r takes, over what it would if r had no patience. Training budgets count it.
func Cost(r *cluster.Request) int {
	if r.Patience > 0 {
		return 8
	}
	return 1
}

func costPerHour(types []workload.Type) float64 {
	cost := 0.0
	for i := range types {
		cost += 2 * types[i].ArrivalsPerHour * float64(Cost(&types[i].Request))
	}
	return cost
}

// A waitingRoom is a run's line, and the arrivals in it with the lifetimes that the line must not see.
type waitingRoom struct {
	*queue.Line
	byTicket []workload.Arrival
	unused   []int64
}

// OpenLine makes the requests that have patience wait under a discipline. Without it, a run opens
// a line for queue.Revenue when the first of them cannot start.
func (r *Run) OpenLine(discipline queue.Discipline) {
	r.line = &waitingRoom{Line: queue.New(r.Engine, discipline)}
}

// Waiting returns how many requests wait.
func (r *Run) Waiting() int {
	if r.line == nil {
		return 0
	}
	return r.line.Len()
}

func (w *waitingRoom) join(a workload.Arrival) {
	ticket := int64(len(w.byTicket))
	if last := len(w.unused) - 1; last >= 0 {
		ticket, w.unused = w.unused[last], w.unused[:last]
		w.byTicket[ticket] = a
	} else {
		w.byTicket = append(w.byTicket, a)
	}
	w.Join(a.At, a.Request, ticket)
}

// untilWaiting is Until for a run that has a line.
func (r *Run) untilWaiting(end cluster.Millis, tally *Tally) {
	for r.next.At < end {
		now := r.next.At
		r.passTime(now, tally)
		if r.line.Decide(now, r.next.Request, &r.decision) {
			r.line.join(r.next)
		} else {
			r.settle(now, r.next, &r.decision, tally)
		}
		r.serve(now, tally)
		r.Events++
		r.next = r.stream.Next()
	}
	r.passTime(end-1, tally)
}

// passTime handles the departures and the line's own times, up to and at until.
func (r *Run) passTime(until cluster.Millis, tally *Tally) {
	for {
		now := r.line.WakeAt()
		if r.departures.Due(min(until, now-1)) {
			departure := r.departures.Pop()
			now = departure.At
			r.line.Ended(now, departure.Lease)
			r.Engine.Release(now, departure.Lease)
			r.Events++
		} else if now > until {
			return
		}
		r.serve(now, tally)
	}
}

func (r *Run) serve(now cluster.Millis, tally *Tally) {
	for ticket, d, ok := r.line.Next(now); ok; ticket, d, ok = r.line.Next(now) {
		r.line.unused = append(r.line.unused, ticket)
		r.settle(now, r.line.byTicket[ticket], d, tally)
	}
}

// settle carries out a final decision. A request counts in the span in which it gets one.
func (r *Run) settle(now cluster.Millis, a workload.Arrival, d *engine.Decision, tally *Tally) {
	admitted, wait := d.Verdict == engine.Admitted, now-a.At
	r.Engine.Conclude(now, a.Request, d.Verdict)
	if admitted {
		lease := r.Engine.Restore(engine.Running{Request: a.Request, Seats: d.Seats, Start: now})
		r.line.Started(lease)
		r.departures.Push(engine.Departure{At: now + a.Lifetime, Lease: lease})
	}
	a.At = now
	tally.count(&a, admitted)
	switch {
	case tally.Waits == nil || now < tally.From:
	case admitted:
		tally.Waits.Start(a.Request, wait, a.Lifetime)
	case wait > 0:
		tally.Waits.Drop(a.Request)
	}
}

// addWaits counts one replication into o.
func (o *Outcome) addWaits(r *replication) {
	if o.LeftWaiting += int64(r.leftWaiting); o.Waits == nil {
		o.Waits = r.tally.Waits
	} else {
		o.Waits.Add(r.tally.Waits)
	}
}
