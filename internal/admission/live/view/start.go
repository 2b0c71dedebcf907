package view

import (
	"time"

	"github.com/usher/usher/internal/admission/core/estimate"
)

// Start is when a waiting request is expected to start. It is empty for any other.
type Start struct {
	ExpectedStart time.Time `json:"expected_start,omitzero" doc:"While it waits: the median of when it will start."`
	LatestStart   time.Time `json:"latest_start,omitzero" doc:"While it waits: the time by which nine in ten of its like start."`
	WaitsFor      string    `json:"waits_for,omitempty" doc:"While it waits: what must happen first."`
}

// StartOf takes what an estimator returns.
func StartOf(e estimate.Estimate, known bool) Start {
	if !known {
		return Start{WaitsFor: "nodes that could hold it to open or to join"}
	}
	return Start{Time(e.Expected), Time(e.Latest), e.WaitsFor()}
}
