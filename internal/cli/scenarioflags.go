package cli

import (
	"cmp"
	"math"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/choice"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/replay/sim"
	"github.com/usher/usher/internal/admission/study"
)

// scenarioFlags say what to simulate and how closely, for every command that takes a scenario.
type scenarioFlags struct {
	policyFlags
	simulator study.Simulator
	maxEvents float64
}

func (f *scenarioFlags) register(cmd *cobra.Command) {
	f.registerOffline(cmd, &f.simulator.Settings, "resize a one-pool cluster to `N` nodes, and scale the arrival rates in proportion")
	flags := cmd.Flags()
	flags.Float64Var(&f.simulator.Load, "load", 1, "multiply the arrival rates by this `FACTOR`")
	flags.Float64Var(&f.simulator.Accuracy, "accuracy", 0, "simulate until the 95% interval of revenue per node-hour has this `HALF-WIDTH` (default: about 0.25% of the upper bound)")
	flags.Float64Var(&f.maxEvents, "max-events", sim.DefaultMaxEvents, "measure each policy on at most about `N` events; where requests wait, the default is divided by 8")
}

// read returns the scenario at path as the flags change it, fit to be simulated.
func (f *scenarioFlags) read(cmd *cobra.Command, path string) (*workload.Scenario, error) {
	err := checkLimits(cmd, []limit{
		{"load", f.simulator.Load, 1e-9, 1e9, "give a factor above 0, such as 1.2 for a fifth more arrivals"},
		{"accuracy", f.simulator.Accuracy, math.SmallestNonzeroFloat64, math.MaxFloat64, "give a half-width above 0, such as 0.01"},
		{"max-events", f.maxEvents, 1, 1e15, "give a count from 1 to 1e15, such as 1e9"},
	})
	if err := cmp.Or(err, f.parse(cmd)); err != nil {
		return nil, err
	}
	if cmd.Flags().Changed("max-events") {
		f.simulator.MaxEvents = int64(f.maxEvents)
	}
	scenario, err := await(cmd, func() (*workload.Scenario, error) { return readScenario(cmd, path) })
	if err != nil {
		return nil, err
	}
	return f.simulator.Prepare(path, scenario)
}

// lineUp reads the scenario and the policies.
func (f *scenarioFlags) lineUp(cmd *cobra.Command, path string, names ...string) ([]choice.Policy, error) {
	scenario, err := f.read(cmd, path)
	if err != nil {
		return nil, err
	}
	return await(cmd, func() ([]choice.Policy, error) { return f.simulator.LineUp(scenario, names...) })
}

func readScenario(cmd *cobra.Command, path string) (*workload.Scenario, error) {
	scenario, notices, err := config.LoadWithNotices(path)
	printNotices(cmd, notices)
	return scenario, err
}
