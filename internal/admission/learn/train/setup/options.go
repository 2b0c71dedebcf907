// Package setup has what the training methods start from: their options, and a scenario
// that is cut down to what the budget can afford.
package setup

import (
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/numeric"
)

// Options steers a method. What is left at zero is the method's to choose.
type Options struct {
	Placement place.Rule
	// Seed is already set apart from the seeds that evaluation uses.
	Seed numeric.Seed
	// Budget is in simulated events.
	Budget   float64
	Variant  string
	Features []string
	// Discount is γ, what a reward an hour from now counts for.
	Discount float64
	// Rank is the n of the threshold rule on the n-th least utilised node.
	Rank int
	// Progress is told the share of the work that is done, from any goroutine. It may be nil.
	Progress func(share float64)
}

// ReportSpent tells Progress that so many events of the budget are spent.
func (o *Options) ReportSpent(events float64) {
	if o.Progress != nil {
		o.Progress(min(events/o.Budget, 1))
	}
}
