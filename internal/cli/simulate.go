package cli

import (
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/backtest"
	"github.com/usher/usher/internal/admission/config"
	"github.com/usher/usher/internal/admission/place"
	"github.com/usher/usher/internal/admission/policy"
	"github.com/usher/usher/internal/admission/report"
	"github.com/usher/usher/internal/admission/sim"
	"github.com/usher/usher/internal/admission/workload"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/progress"
)

type simulateFlags struct {
	policy, placement         string
	nodes                     int
	load, accuracy, maxEvents float64
	seed                      uint64
	json                      bool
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
  usher simulate scenario.yaml --policy admit-all --placement first-fit`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fault.Usage("simulate takes one scenario", "name its file, or try: usher simulate reference")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.policy, "policy", "auto", "the `POLICY` to measure: auto, admit-all or a policy file")
	flags.StringVar(&f.placement, "placement", place.MostUtilised.String(), "the policy's placement `RULE`: most-utilised, first-fit, round-robin or least-utilised")
	flags.IntVar(&f.nodes, "nodes", 0, "resize a one-pool cluster to `N` nodes, and scale the arrival rates along")
	flags.Float64Var(&f.load, "load", 1, "multiply the arrival rates by this `FACTOR`")
	flags.Uint64Var(&f.seed, "seed", 1, "the `SEED` of the random requests")
	flags.Float64Var(&f.accuracy, "accuracy", 0, "the `HALF-WIDTH` wanted of the 95% interval of revenue per node-hour (default: about 0.25% of the upper bound)")
	flags.Float64Var(&f.maxEvents, "max-events", sim.DefaultMaxEvents, "simulate at most about `N` events for each policy")
	jsonFlag(cmd, &f.json)
	return cmd
}

func (f *simulateFlags) run(cmd *cobra.Command, path string) error {
	var placement place.Rule
	if err := placement.UnmarshalText([]byte(f.placement)); err != nil {
		return fault.Usage(err.Error(), "")
	}
	if err := f.checkNumbers(cmd); err != nil {
		return err
	}
	scenario, err := f.loadScenario(cmd, path)
	if err != nil {
		return err
	}
	options := sim.Options{Seed: numeric.Seed(f.seed), Accuracy: f.accuracy, MaxEvents: int64(f.maxEvents)}
	if err := sim.Check(scenario, options); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	chosen, err := resolveSimulatePolicy(cmd, f.policy, scenario, placement, options.Seed)
	if err != nil {
		return err
	}
	name, policies := f.policy, []policy.Factory{policy.AdmitAll{}.New, chosen}
	if name == "admit-all" && placement == place.MostUtilised {
		policies = policies[:1]
	} else if name == "admit-all" {
		name = placement.String()
	}

	line := progress.New(cmd.ErrOrStderr(), "simulating")
	options.Progress = func(p sim.Progress) { line.Status(report.SimulationProgress(p)) }
	comparison, err := sim.Compare(cmd.Context(), scenario, policies, options)
	line.Done()
	if err != nil {
		return err
	}
	result := report.Simulation{Comparison: comparison, Name: name}
	for _, warning := range result.Warnings() {
		cmd.PrintErrln(warning)
	}
	if f.json {
		return printJSON(cmd.OutOrStdout(), result.JSON())
	}
	_, err = fmt.Fprint(cmd.OutOrStdout(), result.Text())
	return err
}

func (f *simulateFlags) checkNumbers(cmd *cobra.Command) error {
	for _, flag := range []struct {
		name               string
		value, least, most float64
		fix                string
	}{
		{"load", f.load, 1e-9, 1e9, "give a factor above 0, such as 1.2 for a fifth more arrivals"},
		{"accuracy", f.accuracy, math.SmallestNonzeroFloat64, math.MaxFloat64, "give a half-width above 0, such as 0.01"},
		{"max-events", f.maxEvents, 1, 1e15, "give a count from 1 to 1e15, such as 1e9"},
	} {
		if cmd.Flags().Changed(flag.name) && !(flag.value >= flag.least && flag.value <= flag.most) {
			return fault.Usage(fmt.Sprintf("--%s %v is out of range", flag.name, flag.value), flag.fix)
		}
	}
	return nil
}

func (f *simulateFlags) loadScenario(cmd *cobra.Command, path string) (*workload.Scenario, error) {
	var scenario *workload.Scenario
	err := interruptible(cmd.Context(), func() error {
		loaded, notices, err := config.LoadWithNotices(path)
		for _, notice := range notices {
			cmd.PrintErrln(notice)
		}
		scenario = loaded
		return err
	})
	if err != nil {
		return nil, err
	}
	if cmd.Flags().Changed("nodes") {
		// A backtest can resize the same clusters, but leaves the rates as they are.
		if _, err := backtest.Resized(scenario, f.nodes); err != nil {
			return nil, err
		}
		scenario = scenario.WithNodes(f.nodes)
	}
	return scenario.WithLoad(f.load), nil
}
