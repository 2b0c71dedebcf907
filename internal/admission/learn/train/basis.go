package train

import (
	"context"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/train/approx"
	"github.com/usher/usher/internal/admission/learn/train/setup"
)

const gradientVariant = "gradient"

var basisMethod = Method{
	Name:          "basis",
	Summary:       "the value of a state as a weighted sum of its features",
	Variants:      []string{"least-squares", gradientVariant},
	Features:      []string{approx.Counts, approx.Admissible, approx.Usage},
	Budget:        24_000_000,
	Discounts:     true,
	AssumesSteady: true,
	Train:         trainBasis,
}

func trainBasis(ctx context.Context, s *workload.Scenario, o setup.Options) (policy.Rule, error) {
	if o.Variant == gradientVariant {
		return approx.Gradient(ctx, s, o), nil
	}
	return approx.LeastSquares(ctx, s, o), nil
}
