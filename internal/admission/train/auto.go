package train

import (
	"context"

	"github.com/usher/usher/internal/admission/auto"
	"github.com/usher/usher/internal/admission/policy"
	"github.com/usher/usher/internal/admission/workload"
)

var autoMethod = Method{
	Name:    "auto",
	Summary: "usher's own: prices from a linear program, and room to keep tuned by simulation",
	Budget:  auto.DefaultBudget,
	Train:   trainAuto,
}

func trainAuto(ctx context.Context, s *workload.Scenario, o Options) (policy.Rule, error) {
	if rule := auto.Train(ctx, s, auto.Options{Placement: o.Placement, Seed: o.Seed, Budget: o.Budget, Progress: o.Progress}); rule != nil {
		return rule, nil
	}
	return &policy.AdmitAll{Placement: o.Placement}, nil
}
