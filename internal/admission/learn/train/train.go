// Package train learns admission policies from a scenario, by the methods of Feldman et al.
// and by usher's own.
package train

import (
	"context"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/train/setup"
)

// Method is one way to learn a policy.
type Method struct {
	Name, Summary string
	// Variants are the forms of the method, of which Options.Variant picks one.
	Variants []string
	// Features are the sets of features that it has, of which Options.Features picks any.
	Features []string
	// Discounts and Ranks say whether it reads Options.Discount and Options.Rank.
	Discounts, Ranks bool
	// AssumesSteady is true of one that learns on the paper's decision process, and not by simulating the scenario.
	AssumesSteady bool
	// Budget is the default, in simulated events; 0 for a method that simulates none.
	Budget float64
	// Train returns the best rule so far, and no error, when ctx ends before it does.
	// Its result does not depend on the number of cores.
	Train func(ctx context.Context, s *workload.Scenario, o setup.Options) (policy.Rule, error)
}
