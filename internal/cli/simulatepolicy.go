package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/auto"
	"github.com/usher/usher/internal/admission/place"
	"github.com/usher/usher/internal/admission/policy"
	"github.com/usher/usher/internal/admission/workload"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/progress"
)

// resolveSimulatePolicy turns --policy into a frozen policy for the scenario.
func resolveSimulatePolicy(cmd *cobra.Command, name string, s *workload.Scenario, placement place.Rule, seed numeric.Seed) (policy.Factory, error) {
	if name != "admit-all" && name != "auto" {
		return nil, fault.Usage(fmt.Sprintf("there is no policy %q", name), "use auto or admit-all")
	}
	if name == "auto" {
		line := progress.New(cmd.ErrOrStderr(), "training auto")
		defer line.Done()
		trained := auto.Train(cmd.Context(), s, auto.Options{Placement: placement, Seed: seed, Budget: auto.DefaultBudget, Progress: line.Share})
		if trained != nil {
			return trained.New, cmd.Context().Err()
		}
	}
	return policy.AdmitAll{Placement: placement}.New, cmd.Context().Err()
}
