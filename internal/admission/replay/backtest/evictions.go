package backtest

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/workload"
)

// HasEvictable reports whether any request of the trace is evictable.
func HasEvictable(trace *workload.Trace) bool {
	return slices.ContainsFunc(trace.Rows, func(row workload.Row) bool { return row.Request.Evictable })
}

// noteEviction tells the decisions and the explanations who took a row's place.
func (s *side) noteEviction(row int, e *scheduler.Event) {
	by := s.trace.Rows[s.run.RowOf(e.By)].ID
	if s.log != nil {
		s.log.ended(e.Allocation, by)
	}
	if s.reasons == nil || e.Set > 0 {
		return
	}
	if k, asked := slices.BinarySearch(s.reasons.askedRows, row); asked {
		s.reasons.asked[k].Reason += "; " + e.Explain() + " (" + by + ")"
	}
}
