package cli

import (
	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/report"
)

type simulateFlags struct {
	scenarioFlags
	reportFlags
}

func newSimulateCommand() *cobra.Command {
	var f simulateFlags
	cmd := &cobra.Command{
		Use:   "simulate SCENARIO",
		Short: "Measure what a policy earns in the long run on a model of the demand",
		Long: `Simulate a scenario under a policy and under admit-all, on the same requests, and show
revenue, utilisation and rejections beside the most that any policy could earn.

SCENARIO is a file such as usher init writes, or "reference" for the cloud of Feldman et al.`,
		Example: `  usher simulate reference
  usher simulate reference --nodes 80 --load 1.4
  usher simulate scenario.yaml --policy policy.json --load 1.2
  usher simulate scenario.yaml --policy admit-all --placement first-fit
  usher simulate scenario.yaml --patience forever --objective slowdown`,
		Args: oneArgument("scenario", "reference"),
		RunE: func(cmd *cobra.Command, args []string) error { return deliver(cmd, &f.reportFlags, args[0], f.run) },
	}
	f.register(cmd)
	f.objectiveFlag(cmd)
	f.policyFlag(cmd)
	f.costsFlag(cmd)
	f.registerReport(cmd, "tables and charts")
	return cmd
}

func (f *simulateFlags) run(cmd *cobra.Command, path string) (result report.Simulation, err error) {
	policies, err := f.lineUp(cmd, path, f.policy)
	if err != nil {
		return result, err
	}
	if result, err = f.simulator.Simulate(cmd.Context(), policies, f.costing(cmd)); err != nil {
		return result, err
	}
	printNotices(cmd, result.Warnings())
	return result, nil
}
