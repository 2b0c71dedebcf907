package cli

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/report"
)

type backtestFlags struct {
	policyFlags
	historyFlags
	policy, decisions, report string
	trainingDelay             time.Duration
	nodes                     int
	arrivalScale              float64
	costs                     bool
	explain                   []string
}

func newBacktestCommand() *cobra.Command {
	var f backtestFlags
	cmd := &cobra.Command{
		Use:   "backtest TRACE --cluster FILE",
		Short: "Replay a cluster's history and compare a policy with admit-all",
		Long: `Replay a trace under a policy and under admit-all, and show what the policy would have
earned, whom it would have refused and why, and how sure that is.

Where jobs queue instead, as under Slurm, add --patience forever --objective slowdown. That needs
no prices, and shows whose waits would be shorter or longer than under EASY backfilling.

TRACE is a CSV or .xlsx, the output of sacct or kubectl get pods -o json, or a PBS or Standard Workload
Format log; "-" for standard input; or "example" for a generated VM cloud.`,
		Example: `  usher backtest example
  usher backtest jobs.csv.gz --cluster cluster.yaml --report report.html
  usher backtest jobs.csv.gz --cluster cluster.yaml --nodes 60 --explain job-1234
  usher backtest sacct.txt --cluster nodes.txt --patience forever --objective slowdown`,
		Args: oneTrace,
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.cluster, "cluster", "", "the cluster's `FILE`: YAML, or the output of scontrol show nodes or kubectl get nodes -o json")
	flags.IntVar(&f.nodes, "nodes", 0, "resize a one-pool cluster to `N` nodes")
	flags.StringVar(&f.decisions, "decisions", "", "write every decision to this CSV `FILE`")
	flags.StringVar(&f.report, "report", "", "write charts to this HTML `FILE`")
	flags.StringArrayVar(&f.explain, "explain", nil, "say why the request with this `ID` was admitted or rejected (repeatable)")
	flags.StringVar(&f.events, "events", "", "a YAML `FILE` of known events, for auto to prepare for")
	durationFlag(flags, &f.trainingDelay, "training-delay", time.Minute, "the `DURATION` of trace time that each of auto's trainings takes")
	flags.Float64Var(&f.arrivalScale, "arrival-scale", 1, "multiply the arrival times by this `FACTOR`; below 1 raises the load")
	f.patienceFlag(cmd)
	f.objectiveFlag(cmd)
	policyFlag(cmd, &f.policy)
	costsFlag(cmd, &f.costs)
	f.register(cmd)
	f.trace.register(cmd)
	return cmd
}

func (f *backtestFlags) run(cmd *cobra.Command, tracePath string) error {
	files := resultFiles{json: f.json}
	defer files.discard()
	var decisions io.Writer
	if file, err := files.create("decisions", f.decisions); err != nil {
		return err
	} else if file != nil {
		decisions = file
	}
	page, err := files.create("report", f.report)
	if err != nil {
		return err
	}
	var in backtestInput
	if err := interruptible(cmd.Context(), func() (err error) {
		in, err = f.read(cmd, tracePath)
		return err
	}); err != nil {
		return err
	}
	result, err := f.replay(cmd, in, decisions)
	if err != nil {
		return err
	}
	printNotices(cmd, report.PromiseWarnings(result))
	if page != nil {
		if err := report.BacktestPage(page, result, tracePath); err != nil {
			return err
		}
	}
	out, err := files.commit(cmd)
	if err != nil {
		return err
	}
	if f.json {
		printNotices(cmd, report.BacktestWarnings(result))
		return printJSON(out, result.Abridged())
	}
	return report.BacktestText(out, result)
}
