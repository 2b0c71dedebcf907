package backtest

import (
	"fmt"
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/notation"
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
		if math.Abs(scaled) > float64(notation.MaxMillis) {
			return fault.Usage(fmt.Sprintf("--arrival-scale %v stretches the trace over more than 3,000 years", a.ArrivalScale), "give a smaller factor")
		}
		row.Arrival = origin + cluster.Millis(scaled)
	}
	return nil
}

// openEnded is the lifetime that a trace gives to a request which had not ended by its export.
const openEnded = 3650 * cluster.Day

// isStuck reports whether a row could start only once an open-ended one had gone, which is not known.
func (s *side) isStuck(i int) bool {
	return s.starts[i] > s.window.to && s.starts[i]-s.window.from >= openEnded
}

// waitOf returns a row's wait. One that is stuck counts only up to the last arrival, as ten years would swamp any mean.
func (s *side) waitOf(i int) cluster.Millis {
	if s.isStuck(i) {
		return s.window.to - s.trace.Rows[i].Arrival
	}
	return s.starts[i] - s.trace.Rows[i].Arrival
}

func (s *side) countWait(i int, e *scheduler.Event) {
	row := &s.trace.Rows[i]
	if e.Kind == scheduler.Started {
		s.starts[i] = e.At
		s.waits.Start(e.Whole, s.waitOf(i), row.Lifetime)
	} else {
		s.starts[i] = row.Arrival
		s.waits.Count(e, row.Lifetime)
	}
}

func (s *side) breakdown() *account.Breakdown {
	if !s.patient {
		return nil
	}
	return s.waits.Breakdown()
}

// recordedWaits returns nil unless the trace says how long its requests really waited.
func recordedWaits(trace *workload.Trace, spec *cluster.Spec) *account.Breakdown {
	if !trace.RecordsWaits {
		return nil
	}
	waits := account.NewWaits(spec.Capacity())
	for i := range trace.Rows {
		if row := &trace.Rows[i]; row.RecordedWait >= 0 {
			waits.Start(&row.Request, row.RecordedWait, row.Lifetime)
		}
	}
	return waits.Breakdown()
}
