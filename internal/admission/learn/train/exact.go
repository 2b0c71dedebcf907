package train

import (
	"cmp"
	"context"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/mdp"
	"github.com/usher/usher/internal/admission/learn/train/setup"
	"github.com/usher/usher/internal/fault"
)

const (
	longRunAverage = "average"
	discounted     = "discounted"
	// paperDiscount is the γ of Feldman et al., §4.
	paperDiscount = 0.99
)

var exactMethod = Method{
	Name:          "exact",
	Summary:       "the optimal table, by dynamic programming; for a few nodes, and assumes exponential lifetimes",
	Variants:      []string{longRunAverage, discounted},
	Discounts:     true,
	AssumesSteady: true,
	Train:         trainExact,
}

func trainExact(ctx context.Context, s *workload.Scenario, o setup.Options) (policy.Rule, error) {
	goal := mdp.Goal{Discount: cmp.Or(o.Discount, 1)}
	switch {
	case o.Variant == discounted:
		goal.Discount = cmp.Or(o.Discount, paperDiscount)
	case o.Variant == longRunAverage && goal.Discount != 1:
		return nil, fault.Usage("the long-run average has no discount", "leave out the discount, or use --variant "+discounted)
	}
	space, err := mdp.New(s, o.Placement)
	if err != nil {
		return nil, err
	}
	plan, err := space.Solve(ctx, goal, o.Progress)
	if err != nil {
		return nil, err
	}
	return space.Table(plan), nil
}
