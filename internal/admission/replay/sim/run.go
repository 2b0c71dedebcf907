// Package sim runs the engine against simulated demand, event by event.
package sim

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/promise"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/workload"
)

// Run is one simulated history of a cluster.
type Run struct {
	Engine *engine.Engine
	// Events counts the arrivals and departures handled so far.
	Events int64

	departures engine.Departures
	stream     workload.Stream
	next       workload.Arrival
	decision   engine.Decision
	line       *waitingRoom // nil while nothing has waited
}

// NewRun returns a run that starts with an empty cluster.
func NewRun(spec *cluster.Spec, p policy.Policy, stream workload.Stream) *Run {
	return &Run{Engine: engine.New(spec, p), stream: stream, next: stream.Next()}
}

// Resident is a request that is already running, and will until End.
type Resident struct {
	engine.Running
	End cluster.Millis
}

// Restore seats requests that were running before the run began.
func (r *Run) Restore(residents []Resident) {
	for _, resident := range residents {
		r.departures.Push(engine.Departure{At: resident.End, Lease: r.Engine.Restore(resident.Running)})
	}
}

// Residents returns what is running, for other runs to start from. Those who wait are left out.
func (r *Run) Residents() []Resident {
	var residents []Resident
	for _, departure := range r.departures.All() {
		running := r.Engine.Lookup(departure.Lease)
		running.Seats = append(running.Seats[:0:0], running.Seats...)
		residents = append(residents, Resident{running, departure.At})
	}
	return residents
}

// Until handles the events before end, and counts each arrival in tally.
func (r *Run) Until(end cluster.Millis, tally *Tally) {
	if r.line != nil {
		r.untilWaiting(end, tally)
		return
	}
	for r.next.At < end {
		r.departUntil(r.next.At)
		r.Engine.Decide(r.next.At, r.next.Request, &r.decision)
		if r.decision.Verdict != engine.Admitted && r.next.Request.Patience > 0 {
			r.OpenLine(queue.Revenue)
			r.untilWaiting(end, tally)
			return
		}
		// Nothing has changed since the decision, so it cannot be stale.
		lease, _ := r.Engine.Apply(&r.decision)
		if lease != engine.NoLease {
			r.departures.Push(engine.Departure{At: r.next.At + r.next.Lifetime, Lease: lease})
		}
		tally.count(&r.next, lease != engine.NoLease)
		r.Events++
		r.next = r.stream.Next()
	}
	r.departUntil(end - 1)
}

func (r *Run) departUntil(now cluster.Millis) {
	for r.departures.Due(now) {
		r.Engine.Prefetch(r.departures.First().Lease)
		departure := r.departures.Pop()
		r.Engine.Release(departure.At, departure.Lease)
		r.Events++
	}
}

// Tally sums what happens between From and To.
type Tally struct {
	From, To cluster.Millis
	// ByType is indexed by the type's number, and grows as needed.
	ByType []TypeTally
	// Waits, if set, is told of them by a run whose line is open.
	Waits  *queue.Book
	keeper *promise.Keeper
}

// TypeTally is one type's part of a Tally.
type TypeTally struct {
	Offered, Admitted int64   // of those that were answered in the span
	RunMillis         float64 // time run within the span, summed over requests
	priceMillis       float64
}

// Revenue returns what the type earned within the span.
func (t *TypeTally) Revenue() float64 { return t.priceMillis / float64(cluster.Hour) }

// Revenue returns what all types earned within the span.
func (t *Tally) Revenue() float64 {
	revenue := 0.0
	for i := range t.ByType {
		revenue += t.ByType[i].Revenue()
	}
	return revenue
}

func (t *Tally) count(a *workload.Arrival, admitted bool) {
	for a.Request.Type.Index >= len(t.ByType) {
		t.ByType = append(t.ByType, TypeTally{})
	}
	row := &t.ByType[a.Request.Type.Index]
	if a.At >= t.From {
		row.Offered++
		if admitted {
			row.Admitted++
		}
	}
	if admitted {
		millis := float64(cluster.Overlap(a.At, a.At+a.Lifetime, t.From, t.To))
		row.RunMillis += millis
		row.priceMillis += millis * a.Request.RevenuePerHour()
	}
}
