package cli

import (
	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/replay/sim"
	"github.com/usher/usher/internal/admission/report"
)

type simulateFlags struct {
	scenarioFlags
	policy, report string
	costs          bool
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
		Args: oneScenario("usher simulate reference"),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	f.register(cmd)
	f.objectiveFlag(cmd)
	policyFlag(cmd, &f.policy)
	cmd.Flags().StringVar(&f.report, "report", "", "write tables and charts to this HTML `FILE`")
	costsFlag(cmd, &f.costs)
	return cmd
}

func (f *simulateFlags) run(cmd *cobra.Command, path string) error {
	files := resultFiles{json: f.json}
	defer files.discard()
	page, err := files.create("report", f.report)
	if err != nil {
		return err
	}
	result, err := f.simulate(cmd, path)
	if err != nil {
		return err
	}
	printNotices(cmd, result.Warnings())
	if page != nil {
		if err := result.Page(page, path); err != nil {
			return err
		}
	}
	out, err := files.commit(cmd)
	if err != nil {
		return err
	}
	return printResult(out, result, f.json)
}

func (f *simulateFlags) simulate(cmd *cobra.Command, path string) (result report.Simulation, err error) {
	scenario, err := f.read(cmd, path)
	if err != nil {
		return result, err
	}
	policies, err := f.lineUp(cmd, scenario, f.policy)
	if err != nil {
		return result, err
	}
	f.noteIfNobodyWaits(cmd, sim.HasPatience(scenario.Types), f.policy)
	policies = withFCFS(policies)
	comparison, err := measure(cmd.Context(), cmd, scenario, policies, f.options())
	if err != nil {
		return result, err
	}
	chosen := policies[len(policies)-1]
	if result = (report.Simulation{Comparison: comparison, Name: chosen.name}); wantsCosts(cmd, f.costs, f.report != "", chosen) {
		result.Costs, err = f.simulateCosts(cmd, chosen, comparison)
	}
	return result, err
}
