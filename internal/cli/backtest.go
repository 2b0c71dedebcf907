package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/backtest"
	"github.com/usher/usher/internal/admission/config"
	"github.com/usher/usher/internal/admission/example"
	"github.com/usher/usher/internal/admission/place"
	"github.com/usher/usher/internal/admission/report"
	"github.com/usher/usher/internal/admission/workload"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/progress"
	"github.com/usher/usher/internal/safefile"
)

type backtestFlags struct {
	trace                      traceFlags
	cluster, decisions, report string
	policy, placement          string
	nodes                      int
	seed                       uint64
	explain                    []string
	knownLifetimes, json       bool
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
  usher backtest jobs.csv.gz --cluster cluster.yaml --nodes 60 --explain job-1234`,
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
	flags.StringVar(&f.policy, "policy", "auto", "the `POLICY` to test: auto, admit-all or a policy file")
	flags.StringVar(&f.placement, "placement", place.MostUtilised.String(), "the policy's placement `RULE`: most-utilised, first-fit, round-robin or least-utilised")
	flags.IntVar(&f.nodes, "nodes", 0, "resize a one-pool cluster to `N` nodes")
	flags.Uint64Var(&f.seed, "seed", 1, "the `SEED` of the policy's tuning and of the interval")
	flags.BoolVar(&f.knownLifetimes, "known-lifetimes", false, "let the policy see each lifetime at arrival")
	flags.StringVar(&f.decisions, "decisions", "", "write every decision to this CSV `FILE`")
	flags.StringVar(&f.report, "report", "", "write charts to this HTML `FILE`")
	flags.StringArrayVar(&f.explain, "explain", nil, "say why the request with this `ID` was admitted or rejected (repeatable)")
	jsonFlag(cmd, &f.json)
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
	result, err := f.replay(cmd, tracePath, decisions)
	if err != nil {
		return err
	}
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
		if file.IsStdout() && !f.json {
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
	return []string{tracePath, f.cluster, f.policy}
}

func (f *backtestFlags) replay(cmd *cobra.Command, tracePath string, decisions *safefile.File) (*backtest.Result, error) {
	var placement place.Rule
	if err := placement.UnmarshalText([]byte(f.placement)); err != nil {
		return nil, fault.Usage(err.Error(), "")
	}
	var (
		scenario *workload.Scenario
		trace    *workload.Trace
		options  backtest.Options
	)
	err := interruptible(cmd.Context(), func() (err error) {
		if scenario, err = f.loadCluster(cmd, tracePath); err != nil {
			return err
		}
		if options, err = resolveBacktestPolicy(f.policy, scenario, placement, numeric.Seed(f.seed)); err != nil {
			return err
		}
		if isExample(tracePath) {
			trace = example.Trace(scenario, example.Seed)
			return nil
		}
		trace, err = f.trace.read(cmd, tracePath, scenario)
		return err
	})
	if err != nil {
		return nil, err
	}
	if f.knownLifetimes {
		trace.DeclareLifetimes()
	}

	line := progress.New(cmd.ErrOrStderr(), "replaying")
	defer line.Done()
	options.Name, options.Seed, options.Explain, options.Progress = f.policy, numeric.Seed(f.seed), f.explain, line.Share
	if f.policy == "admit-all" && placement != place.MostUtilised {
		options.Name = placement.String()
	}
	if decisions != nil {
		options.Decisions = decisions
	}
	return backtest.Run(cmd.Context(), trace, scenario.Cluster, options)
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
		loaded, notices, err := config.LoadWithNotices(f.cluster)
		if err != nil {
			return nil, err
		}
		for _, notice := range notices {
			cmd.PrintErrln(notice)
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
