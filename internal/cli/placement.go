package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/workload"
)

var placementUsage = "the policy's placement `RULE`: " + strings.Join(place.RuleNames(), ", ") +
	"; on a cluster with devices, auto takes " + place.LeastStranding.String() + " unless told"

// autoPlacement returns the rule that auto places by: the one named, or else the one that suits the cluster.
func autoPlacement(cmd *cobra.Command, named place.Rule, s *workload.Scenario) place.Rule {
	if cmd.Flags().Changed("placement") {
		return named
	}
	return place.Suited(s.Cluster)
}
