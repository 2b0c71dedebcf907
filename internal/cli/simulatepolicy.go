package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/place"
	"github.com/usher/usher/internal/admission/policy"
	"github.com/usher/usher/internal/admission/workload"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/numeric"
)

// resolveSimulatePolicy turns --policy into a frozen policy for the scenario.
func resolveSimulatePolicy(_ *cobra.Command, name string, _ *workload.Scenario, placement place.Rule, _ numeric.Seed) (policy.Factory, error) {
	if name == "admit-all" {
		return policy.AdmitAll{Placement: placement}.New, nil
	}
	return nil, fault.Usage(fmt.Sprintf("the policy %q is not available yet", name), "use --policy admit-all")
}
