// Package train learns admission policies from a scenario, by the methods of Feldman et al.
// and by usher's own.
package train

import (
	"context"

	"github.com/usher/usher/internal/admission/place"
	"github.com/usher/usher/internal/admission/policy"
	"github.com/usher/usher/internal/admission/workload"
	"github.com/usher/usher/internal/numeric"
)

// Method is one way to learn a policy.
type Method struct {
	Name, Summary string
	// Variants are the forms of the method, of which Options.Variant picks one.
	Variants []string
	// Features are the sets of features on offer, of which Options.Features picks any.
	Features []string
	// Budget is the default, in simulated events.
	Budget float64
	// Train returns the best rule so far, and no error, when ctx ends before it does.
	// Its result does not depend on the number of cores.
	Train func(ctx context.Context, s *workload.Scenario, o Options) (policy.Rule, error)
}

// Options steers a Method. What is left at zero is the method's to choose.
type Options struct {
	Placement place.Rule
	// Seed is already set apart from the seeds that evaluation uses.
	Seed numeric.Seed
	// Budget is in simulated events, and never zero by the time that a Method sees it.
	Budget   float64
	Variant  string
	Features []string
	// Discount is γ, what a reward an hour from now counts for.
	Discount float64
	// Rank is the n of the threshold rule on the n-th least utilised node.
	Rank int
	// Progress is told the share of the work that is done, from any goroutine. It is never nil.
	Progress func(share float64)
}

// PaperDiscount is the γ of Feldman et al., §4.
const PaperDiscount = 0.99
