package train

import (
	"context"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/train/approx"
	"github.com/usher/usher/internal/admission/learn/train/setup"
)

var aggregationMethod = Method{
	Name:          "aggregation",
	Summary:       "the value of a state from several coarse tables, combined by weights",
	Features:      []string{approx.Usage, approx.LeastUtilised, approx.Admissible},
	Budget:        24_000_000,
	Discounts:     true,
	AssumesSteady: true,
	Train:         trainAggregation,
}

func trainAggregation(ctx context.Context, s *workload.Scenario, o setup.Options) (policy.Rule, error) {
	return approx.Aggregation(ctx, s, o), nil
}
