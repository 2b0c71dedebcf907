package train

import (
	"context"
	"slices"

	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/auto"
	"github.com/usher/usher/internal/admission/learn/mdp"
	"github.com/usher/usher/internal/admission/learn/train/setup"
	"github.com/usher/usher/internal/admission/replay/sim"
)

var autoMethod = Method{
	Name:    "auto",
	Summary: "usher's own: prices from a linear program, and room to keep tuned by simulation",
	Budget:  auto.DefaultBudget,
	Train:   trainAuto,
}

func trainAuto(ctx context.Context, s *workload.Scenario, o setup.Options) (policy.Rule, error) {
	exactly := o
	if o.Placement == place.LeastStranding {
		exactly.Placement = place.MostUtilised // under which the dynamic program picks the best nodes itself
	}
	if solvable(s, exactly) {
		return solveWithPlacement(ctx, s, exactly)
	}
	if rule := auto.Train(ctx, s, o); rule != nil {
		return rule, nil
	}
	return &policy.AdmitAll{Placement: o.Placement}, nil
}

// solvable reports whether the dynamic program describes the scenario truly, and is quick.
func solvable(s *workload.Scenario, o setup.Options) bool {
	const quickStates = 50_000
	_, err := mdp.Count(s, o.Placement, quickStates)
	return err == nil && workload.Steady(s.Types) && !s.Terms.Bind() && !workload.Evicts(s.Types) &&
		!sim.HasPatience(s.Types) && !workload.Declares(s.Types) && !slices.ContainsFunc(s.Types, func(t workload.Type) bool {
		return t.ArrivalsPerHour > 0 && t.Lifetime.Distribution != workload.Exponential
	})
}

// solveWithPlacement returns the optimal table, or admit-all where that earns as much.
func solveWithPlacement(ctx context.Context, s *workload.Scenario, o setup.Options) (policy.Rule, error) {
	const worthwhileGain = 1e-4
	space, err := mdp.New(s, o.Placement)
	if err != nil {
		return nil, err
	}
	plan, err := space.Solve(ctx, mdp.Goal{Discount: 1, ChooseNodes: o.Placement == place.MostUtilised}, o.Progress)
	if err != nil {
		return nil, err
	}
	// Should ctx end before these are known, the plan is still the best so far.
	best, bestErr := space.Revenue(ctx, plan)
	plain, plainErr := space.Revenue(ctx, space.AdmitAll())
	if bestErr == nil && plainErr == nil && best <= plain*(1+worthwhileGain) {
		return &policy.AdmitAll{Placement: o.Placement}, nil
	}
	return space.Table(plan), nil
}
