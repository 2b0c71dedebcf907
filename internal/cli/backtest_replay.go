package cli

import (
	"cmp"
	"io"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/eventfile"
	"github.com/usher/usher/internal/admission/learn/auto"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/progress"
)

// backtestInput is what the flags of a backtest name, read and checked against each other.
type backtestInput struct {
	chosen choice
	trace  *workload.Trace
	events []workload.Event
}

func (f *backtestFlags) read(cmd *cobra.Command, tracePath string) (in backtestInput, err error) {
	scale := limit{"arrival-scale", f.arrivalScale, 1e-9, 1e9, "give a factor above 0, such as 0.8 for a quarter more load"}
	if err := cmp.Or(checkPlacement(cmd, f.policy), f.parseWaiting(), checkLimits(cmd, []limit{scale})); err != nil {
		return in, err
	}
	scenario, events, err := f.readSetting(cmd, tracePath)
	if in.events = events; err != nil {
		return in, err
	}
	if scenario == nil {
		return in, fault.Usage("backtest needs a cluster to replay the trace on",
			"add --cluster FILE, with the output of scontrol show nodes or kubectl get nodes -o json, or a file from usher init")
	}
	if cmd.Flags().Changed("nodes") {
		if scenario, err = backtest.Resized(scenario, f.nodes); err != nil {
			return in, err
		}
	}
	if err := checkHeadroom(scenario); err != nil {
		return in, err
	}
	if in.chosen, err = f.choose(cmd, f.policy, scenario); err != nil {
		return in, err
	}
	if in.chosen.rule != nil && (f.events != "" || cmd.Flags().Changed("training-delay")) {
		return in, fault.Usage("--events and --training-delay steer auto's retraining, and this policy is fixed", "leave them out, or use --policy auto")
	}
	if in.trace, err = f.readTrace(cmd, tracePath, in.chosen.scenario); err != nil {
		return in, err
	}
	adjustments := backtest.Adjustments{Patience: f.patience, ArrivalScale: f.arrivalScale, KnownLifetimes: f.knownLifetimes}
	if err := adjustments.Apply(in.trace); err != nil {
		return in, err
	}
	if file := in.chosen.file; file != nil {
		if err := file.FitTrace(in.trace); err != nil {
			return in, err
		}
		printNotices(cmd, file.TraceNotices(in.trace, in.chosen.scenario))
	}
	f.noteIfNobodyWaits(cmd, backtest.HasPatience(in.trace), f.policy)
	if warning := termsWarning(in.chosen.scenario); warning != "" {
		cmd.PrintErrln(warning)
	}
	printNotices(cmd, eventfile.Notices(in.events, in.trace, 7*cluster.Day))
	return in, nil
}

// replay runs the backtest, and then again for what the promises cost. The decisions may be nil.
func (f *backtestFlags) replay(cmd *cobra.Command, in backtestInput, decisions io.Writer) (*backtest.Result, error) {
	run := func(label string, options backtest.Options) (*backtest.Result, error) {
		line := progress.New(cmd.ErrOrStderr(), label)
		defer line.Done()
		options.Progress = line.Share
		return backtest.Run(cmd.Context(), in.trace, in.chosen.scenario.Cluster, options)
	}
	terms := in.chosen.scenario.Terms
	options := f.options(cmd, in, terms)
	options.Explain, options.Decisions = f.explain, decisions
	result, err := run("replaying", options)
	if err == nil && result.Requests > 0 && wantsCosts(cmd, f.costs, f.report != "", in.chosen) {
		result.PromiseCosts, err = backtestCosts(terms, result, func(label string, terms workload.Terms) (*backtest.Result, error) {
			return run(label, f.options(cmd, in, terms))
		})
	}
	return result, err
}

// options returns a fresh start for the chosen policy under some terms.
func (f *backtestFlags) options(cmd *cobra.Command, in backtestInput, terms workload.Terms) backtest.Options {
	chosen := in.chosen
	options := backtest.Options{
		Name: chosen.name, Discipline: chosen.discipline, Seed: f.seed, Terms: terms, Types: chosen.scenario.Types, Plain: chosen.plain,
	}
	if chosen.rule != nil {
		options.Policy = chosen.rule.New
		return options
	}
	learner := auto.NewLearner(backtest.AssumedTypes(chosen.scenario, in.trace.Dated), autoPlacement(cmd, f.placement, chosen.scenario), f.seed)
	learner.SetEvents(in.events)
	options.Learner = learner.Rehearse(cluster.Millis(f.trainingDelay.Milliseconds()))
	return options
}
