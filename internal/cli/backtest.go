package cli

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/auto"
	"github.com/usher/usher/internal/admission/backtest"
	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/admission/eventfile"
	"github.com/usher/usher/internal/admission/example"
	"github.com/usher/usher/internal/admission/place"
	"github.com/usher/usher/internal/admission/rates"
	"github.com/usher/usher/internal/admission/report"
	"github.com/usher/usher/internal/admission/units"
	"github.com/usher/usher/internal/admission/workload"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/progress"
	"github.com/usher/usher/internal/safefile"
	"github.com/usher/usher/internal/spelling"
)

type backtestFlags struct {
	policyFlags
	trace                              traceFlags
	cluster, policy, decisions, report string
	events, trainingDelay              string
	nodes                              int
	arrivalScale                       float64
	costs                              bool
	explain                            []string
}

func newBacktestCommand() *cobra.Command {
	var f backtestFlags
	cmd := &cobra.Command{
		Use:   "backtest TRACE --cluster FILE",
		Short: "Replay a cluster's history and compare a policy with admit-all",
		Long: `Replay a trace under a policy and under admit-all, and show what the policy would have
earned, whom it would have refused and why, and how sure that is.

TRACE is a file, "-" for standard input, or "example" for a generated VM cloud.`,
		Example: `  usher backtest example
  usher backtest jobs.csv.gz --cluster cluster.yaml --report report.html
  usher backtest jobs.csv.gz --cluster cluster.yaml --nodes 60 --explain job-1234
  usher backtest jobs.swf --cluster cluster.yaml --patience forever --objective slowdown`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fault.Usage("backtest takes one trace", "name its file, or try: usher backtest example")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.cluster, "cluster", "", "the cluster's `FILE`: YAML, or the output of kubectl get nodes -o json")
	flags.IntVar(&f.nodes, "nodes", 0, "resize a one-pool cluster to `N` nodes")
	flags.StringVar(&f.decisions, "decisions", "", "write every decision to this CSV `FILE`")
	flags.StringVar(&f.report, "report", "", "write charts to this HTML `FILE`")
	flags.StringArrayVar(&f.explain, "explain", nil, "say why the request with this `ID` was admitted or rejected (repeatable)")
	flags.StringVar(&f.events, "events", "", "a YAML `FILE` of known events, for auto to prepare for")
	flags.StringVar(&f.trainingDelay, "training-delay", "1m", "the `DURATION` of trace time that each of auto's trainings takes")
	flags.Float64Var(&f.arrivalScale, "arrival-scale", 1, "multiply the arrival times by this `FACTOR`; below 1 raises the load")
	f.patienceFlag(cmd)
	f.objectiveFlag(cmd)
	policyFlag(cmd, &f.policy)
	costsFlag(cmd, &f.costs)
	f.register(cmd)
	f.trace.register(cmd)
	return cmd
}

func (f *backtestFlags) run(cmd *cobra.Command, tracePath string) (err error) {
	var decisions, page *safefile.File
	if f.decisions != "" {
		if decisions, err = safefile.Create(f.decisions, f.inputs(tracePath)...); err != nil {
			return err
		}
		defer decisions.Discard()
	}
	if f.report != "" {
		if page, err = safefile.Create(f.report, append(f.inputs(tracePath), f.decisions)...); err != nil {
			return err
		}
		defer page.Discard()
	}
	if f.json && (decisions != nil && decisions.IsStdout() || page != nil && page.IsStdout()) {
		return fault.Usage("--json prints one object and nothing else", "write --decisions and --report to files")
	}
	result, err := f.replay(cmd, tracePath, decisions)
	if err != nil {
		return err
	}
	printNotices(cmd, report.PromiseWarnings(result))
	if page != nil {
		if err := report.BacktestPage(page, result, tracePath); err != nil {
			return err
		}
	}
	out := cmd.OutOrStdout()
	for _, file := range []*safefile.File{decisions, page} {
		if file == nil {
			continue
		}
		if err := file.Commit(); err != nil {
			return err
		}
		if file.IsStdout() {
			out = cmd.ErrOrStderr()
		}
	}
	if f.json {
		if warning := report.TooLargeWarning(result); warning != "" {
			cmd.PrintErrln(warning)
		}
		return printJSON(out, result.Abridged())
	}
	return report.BacktestText(out, result)
}

// inputs lists the files that no output may replace.
func (f *backtestFlags) inputs(tracePath string) []string {
	return []string{tracePath, f.cluster, f.policy, f.events}
}

func (f *backtestFlags) replay(cmd *cobra.Command, tracePath string, decisions *safefile.File) (*backtest.Result, error) {
	scale := limit{"arrival-scale", f.arrivalScale, 1e-9, 1e9, "give a factor above 0, such as 0.8 for a quarter more load"}
	if err := cmp.Or(checkPlacement(cmd, f.policy), f.parseWaiting(), checkLimits(cmd, []limit{scale})); err != nil {
		return nil, err
	}
	var (
		chosen choice
		loop   loopSettings
		trace  *workload.Trace
	)
	err := interruptible(cmd.Context(), func() error {
		scenario, err := f.loadCluster(cmd, tracePath)
		if err != nil {
			return err
		}
		if err := checkHeadroom(scenario); err != nil {
			return err
		}
		if chosen, err = f.choose(cmd, f.policy, scenario); err != nil {
			return err
		}
		if loop, err = f.readLoop(cmd, tracePath, chosen); err != nil {
			return err
		}
		trace, err = f.readTrace(cmd, tracePath, chosen)
		return err
	})
	if err != nil {
		return nil, err
	}
	f.noteIfNobodyWaits(cmd, backtest.HasPatience(trace), f.policy)
	if warning := termsWarning(chosen.scenario); warning != "" {
		cmd.PrintErrln(warning)
	}
	if chosen.rule == nil {
		printNotices(cmd, eventfile.Notices(loop.events, trace, 7*cluster.Day))
	}
	loop.placement, loop.dated = autoPlacement(cmd, f.placement, chosen.scenario), trace.Dated
	options := f.options(chosen, loop, chosen.scenario.Terms)
	if options.Explain = f.explain; decisions != nil {
		options.Decisions = decisions
	}
	replay := func(label string, options backtest.Options) (*backtest.Result, error) {
		line := progress.New(cmd.ErrOrStderr(), label)
		defer line.Done()
		options.Progress = line.Share
		return backtest.Run(cmd.Context(), trace, chosen.scenario.Cluster, options)
	}
	result, err := replay("replaying", options)
	if err == nil && result.Requests > 0 && wantsCosts(cmd, f.costs, f.report != "", chosen) {
		result.PromiseCosts, err = backtestCosts(chosen.scenario.Terms, result, func(label string, terms workload.Terms) (*backtest.Result, error) {
			return replay(label, f.options(chosen, loop, terms))
		})
	}
	return result, err
}

// options returns a fresh start for the chosen policy under some terms.
func (f *backtestFlags) options(chosen choice, loop loopSettings, terms workload.Terms) backtest.Options {
	options := backtest.Options{
		Name: chosen.name, Discipline: chosen.discipline, Seed: f.seed, Terms: terms, Types: chosen.scenario.Types, Plain: chosen.plain,
	}
	if chosen.rule != nil {
		options.Policy = chosen.rule.New
		return options
	}
	learner := auto.NewLearner(backtest.AssumedTypes(chosen.scenario, loop.dated), loop.placement, f.seed)
	learner.SetEvents(loop.events)
	options.Learner = learner.Rehearse(loop.delay)
	return options
}

// loopSettings are what the flags say of auto's retraining.
type loopSettings struct {
	events    []rates.Event
	delay     cluster.Millis
	placement place.Rule
	dated     bool // whether the trace's times count from the Unix epoch
}

func (f *backtestFlags) readLoop(cmd *cobra.Command, tracePath string, chosen choice) (loop loopSettings, err error) {
	if chosen.rule != nil && (f.events != "" || cmd.Flags().Changed("training-delay")) {
		return loop, fault.Usage("--events and --training-delay steer auto's retraining, and this policy is fixed", "leave them out, or use --policy auto")
	}
	if loop.delay, err = units.Duration(f.trainingDelay); err != nil {
		return loop, fault.Usage("--training-delay "+spelling.Quote(f.trainingDelay)+" is not a duration of 0 or more", "write it with its unit, as in 30s or 5m")
	}
	if f.events == "" {
		return loop, nil
	}
	if f.events == "-" && (tracePath == "-" || f.cluster == "-") {
		return loop, fault.Usage("only one file can come from standard input", "save the others to files")
	}
	reading, err := f.trace.options()
	if err != nil {
		return loop, err
	}
	loop.events, err = eventfile.LoadIn(f.events, units.Calendar{Order: reading.DateOrder, Zone: reading.Zone})
	return loop, err
}

// readTrace reads the trace for the chosen policy, and checks that a policy file knows its requests.
func (f *backtestFlags) readTrace(cmd *cobra.Command, path string, chosen choice) (trace *workload.Trace, err error) {
	if isExample(path) {
		trace = example.Trace(chosen.scenario, example.Seed)
	} else if trace, err = f.trace.read(cmd, path, chosen.scenario); err != nil {
		return nil, err
	}
	adjustments := backtest.Adjustments{Patience: f.patience, ArrivalScale: f.arrivalScale, KnownLifetimes: f.knownLifetimes}
	if err := adjustments.Apply(trace); err != nil {
		return nil, err
	}
	if chosen.file != nil {
		if err := chosen.file.FitTrace(trace); err != nil {
			return nil, err
		}
		printNotices(cmd, chosen.file.TraceNotices(trace, chosen.scenario))
	}
	return trace, nil
}

func isExample(tracePath string) bool {
	info, err := os.Stat(tracePath)
	return tracePath == example.Name && (err != nil || info.IsDir())
}

func (f *backtestFlags) loadCluster(cmd *cobra.Command, tracePath string) (*workload.Scenario, error) {
	scenario := example.Scenario()
	switch {
	case f.cluster == "-" && tracePath == "-":
		return nil, fault.Usage("the trace and the cluster cannot both come from standard input", "save one of them to a file")
	case f.cluster != "":
		loaded, err := readScenario(cmd, f.cluster)
		if err != nil {
			return nil, err
		}
		scenario = loaded
	case !isExample(tracePath):
		return nil, fault.Usage("backtest needs a cluster to replay the trace on", "add --cluster FILE; usher init writes one to start from")
	}
	if !cmd.Flags().Changed("nodes") {
		return scenario, nil
	}
	return backtest.Resized(scenario, f.nodes)
}
