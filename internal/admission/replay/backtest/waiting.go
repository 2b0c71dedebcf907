package backtest

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/fault"
)

// HasPatience reports whether any request of the trace would wait.
func HasPatience(trace *workload.Trace) bool {
	return slices.ContainsFunc(trace.Rows, func(row workload.Row) bool { return row.Request.Patience > 0 })
}

// Adjustments change a trace before it is replayed.
type Adjustments struct {
	// Patience is for the rows that give none.
	Patience cluster.Millis
	// ArrivalScale multiplies the arrival times, or for dates the time since the first. 0 stands for 1.
	ArrivalScale   float64
	KnownLifetimes bool
}

// Apply changes the trace.
func (a Adjustments) Apply(trace *workload.Trace) error {
	if a.KnownLifetimes {
		trace.DeclareLifetimes()
	}
	if a.ArrivalScale != 0 && a.ArrivalScale != 1 {
		trace.RecordsWaits = false // they were at another load
		trace.LeadIn, trace.LeadOut = 0, 0
	}
	var origin cluster.Millis
	if trace.Dated {
		origin = windowOf(trace).from
	}
	for i := range trace.Rows {
		row := &trace.Rows[i]
		if row.Request.Patience == 0 {
			row.Request.Patience = a.Patience
		}
		if a.KnownLifetimes && row.Request.Patience > 0 {
			row.Request.DeclaredLifetime = max(row.Lifetime, 1) // 0 would declare nothing, and so fill no gap
		}
		if a.ArrivalScale == 0 {
			continue
		}
		scaled := math.Round(a.ArrivalScale * float64(row.Arrival-origin))
		if math.Abs(scaled) > float64(units.MaxTime) {
			return fault.Usage(fmt.Sprintf("--arrival-scale %v stretches the trace over more than 3,000 years", a.ArrivalScale), "give a smaller factor")
		}
		row.Arrival = origin + cluster.Millis(scaled)
	}
	return nil
}

// openLine lets the replay's requests wait. Without one it is as quick as it can be.
func (r *replay) openLine(discipline queue.Discipline) {
	r.line, r.waits = queue.New(r.engine, discipline), queue.NewBook(r.engine.Fleet().Spec().Capacity())
	r.starts = make([]cluster.Millis, len(r.trace.Rows))
}

// startOf returns when a row started, if it was admitted, and otherwise when it arrived.
func (r *replay) startOf(i int) cluster.Millis {
	if r.line == nil {
		return r.trace.Rows[i].Arrival
	}
	return r.starts[i]
}

// openEnded is the lifetime that a trace gives to a request which had not ended by its export.
const openEnded = 3650 * cluster.Day

// isStuck reports whether a row could start only once an open-ended one had gone, which is not known.
func (r *replay) isStuck(i int) bool {
	return r.starts[i] > r.window.to && r.starts[i]-r.window.from >= openEnded
}

// waitOf counts the wait of a row that is stuck up to the last arrival, as ten years would swamp any mean.
func (r *replay) waitOf(i int) cluster.Millis {
	if r.isStuck(i) {
		return r.window.to - r.trace.Rows[i].Arrival
	}
	return r.starts[i] - r.trace.Rows[i].Arrival
}

func (r *replay) wakeAt() cluster.Millis {
	if r.line == nil {
		return cluster.Forever
	}
	return r.line.WakeAt()
}

// serve settles those in the line whose time has come.
func (r *replay) serve(now cluster.Millis) {
	if r.line == nil {
		return
	}
	for row, d, ok := r.line.Next(now); ok; row, d, ok = r.line.Next(now) {
		r.settle(now, int(row), d)
	}
}

// drain goes on after the last arrival until nobody waits.
func (r *replay) drain(ctx context.Context) error {
	for r.line != nil && r.line.Len() > 0 && ctx.Err() == nil {
		if !r.step(cluster.Forever - 1) {
			return fault.Usage(fmt.Sprintf("%d requests would wait for millions of years", r.line.Len()), "check the unit of the lifetimes")
		}
	}
	return ctx.Err()
}

func (r *replay) breakdown() *queue.Breakdown {
	if r.line == nil {
		return nil
	}
	return r.waits.Breakdown()
}

// recordedWaits returns nil unless the trace says how long its requests really waited.
func recordedWaits(trace *workload.Trace, spec *cluster.Spec) *queue.Breakdown {
	if !trace.RecordsWaits {
		return nil
	}
	book := queue.NewBook(spec.Capacity())
	for i := range trace.Rows {
		if row := &trace.Rows[i]; row.RecordedWait >= 0 {
			book.Start(&row.Request, row.RecordedWait, row.Lifetime)
		}
	}
	return book.Breakdown()
}
