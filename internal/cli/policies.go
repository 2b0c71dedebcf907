package cli

import (
	"fmt"

	"github.com/usher/usher/internal/admission/auto"
	"github.com/usher/usher/internal/admission/backtest"
	"github.com/usher/usher/internal/admission/place"
	"github.com/usher/usher/internal/admission/policy"
	"github.com/usher/usher/internal/admission/workload"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/numeric"
)

// resolveBacktestPolicy turns --policy into Options with a Policy or a Learner.
func resolveBacktestPolicy(name string, scenario *workload.Scenario, placement place.Rule, seed numeric.Seed) (backtest.Options, error) {
	if name == "admit-all" {
		return backtest.Options{Policy: policy.AdmitAll{Placement: placement}.New}, nil
	}
	if name == "auto" {
		return backtest.Options{Learner: auto.NewLearner(scenario.Types, placement, seed)}, nil
	}
	return backtest.Options{}, fault.Usage(fmt.Sprintf("the policy %q is not available yet", name), "use --policy admit-all")
}
