package cli

import (
	"context"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/admission/replay/sim"
	"github.com/usher/usher/internal/admission/report"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/progress"
)

// scenarioFlags say what to simulate and how closely, for every command that takes a scenario.
type scenarioFlags struct {
	policyFlags
	nodes                     int
	load, accuracy, maxEvents float64
}

func (f *scenarioFlags) register(cmd *cobra.Command) {
	f.policyFlags.register(cmd)
	f.patienceFlag(cmd)
	flags := cmd.Flags()
	flags.IntVar(&f.nodes, "nodes", 0, "resize a one-pool cluster to `N` nodes, and scale the arrival rates along")
	flags.Float64Var(&f.load, "load", 1, "multiply the arrival rates by this `FACTOR`")
	flags.Float64Var(&f.accuracy, "accuracy", 0, "the `HALF-WIDTH` wanted of the 95% interval of revenue per node-hour (default: about 0.25% of the upper bound)")
	flags.Float64Var(&f.maxEvents, "max-events", sim.DefaultMaxEvents, "measure each policy on at most about `N` events; an eighth of the default where requests wait")
}

// oneScenario checks the arguments of a command that takes a scenario alone.
func oneScenario(example string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fault.Usage(cmd.Name()+" takes one scenario", "name its file, or try: "+example)
		}
		return nil
	}
}

// read returns the scenario at path as the flags change it, fit to be simulated.
func (f *scenarioFlags) read(cmd *cobra.Command, path string) (*workload.Scenario, error) {
	err := checkLimits(cmd, []limit{
		{"load", f.load, 1e-9, 1e9, "give a factor above 0, such as 1.2 for a fifth more arrivals"},
		{"accuracy", f.accuracy, math.SmallestNonzeroFloat64, math.MaxFloat64, "give a half-width above 0, such as 0.01"},
		{"max-events", f.maxEvents, 1, 1e15, "give a count from 1 to 1e15, such as 1e9"},
	})
	if err != nil {
		return nil, err
	}
	if err := f.parseWaiting(); err != nil {
		return nil, err
	}
	var scenario *workload.Scenario
	err = interruptible(cmd.Context(), func() (err error) {
		scenario, err = readScenario(cmd, path)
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
	scenario = scenario.WithLoad(f.load)
	f.lendPatienceToTypes(scenario.Types)
	if sim.HasPatience(scenario.Types) && !cmd.Flags().Changed("max-events") {
		f.maxEvents = sim.DefaultMaxWaitingEvents
	}
	if f.knownLifetimes {
		scenario.DeclareLifetimes()
	}
	if err := sim.Check(scenario, f.options()); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return scenario, checkTerms(path, scenario)
}

func readScenario(cmd *cobra.Command, path string) (*workload.Scenario, error) {
	scenario, notices, err := config.LoadWithNotices(path)
	printNotices(cmd, notices)
	return scenario, err
}

func printNotices(cmd *cobra.Command, notices []string) {
	for _, notice := range notices {
		cmd.PrintErrln(notice)
	}
}

func (f *scenarioFlags) options() sim.Options {
	return sim.Options{Seed: f.seed, Accuracy: f.accuracy, MaxEvents: int64(f.maxEvents)}
}

// measure runs the policies on common random numbers, and shows its progress.
func measure(ctx context.Context, cmd *cobra.Command, s *workload.Scenario, policies []choice, options sim.Options) (*sim.Comparison, error) {
	line := progress.New(cmd.ErrOrStderr(), "simulating")
	defer line.Done()
	options.Progress = func(p sim.Progress) { line.Status(report.SimulationProgress(p)) }
	entrants := make([]sim.Entrant, len(policies))
	for i, p := range policies {
		entrants[i] = p.entrant()
	}
	return sim.Compare(ctx, s, entrants, options)
}
