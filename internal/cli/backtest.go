package cli

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/formats/scontrol"
	"github.com/usher/usher/internal/admission/report"
	"github.com/usher/usher/internal/admission/study"
	"github.com/usher/usher/internal/fault"
)

type backtestFlags struct {
	policyFlags
	historyFlags
	reportFlags
	backtest    study.Backtest
	decisions   string
	savePolicy  string
	slurmConfig []string
	sshare      string
}

func newBacktestCommand() *cobra.Command {
	var f backtestFlags
	cmd := &cobra.Command{
		Use:   "backtest TRACE --cluster FILE",
		Short: "Replay a cluster's history and compare a policy with admit-all",
		Long: `Replay a trace under a policy and under admit-all, and show what the policy would have
earned, whom it would have refused and why, and how sure that is.

Where jobs queue instead, as under Slurm, add --patience forever --objective slowdown. That needs
no prices, and shows whose waits would be shorter or longer than under EASY backfilling or, with
--slurm-config, under a model of the site's own scheduler.

TRACE is a CSV or .xlsx, the output of sacct or kubectl get pods -o json, or a PBS or Standard Workload
Format log; "-" for standard input; or "example" for a generated VM cloud.`,
		Example: `  usher backtest example
  usher backtest jobs.csv.gz --cluster cluster.yaml --report report.html
  usher backtest jobs.csv.gz --cluster cluster.yaml --nodes 60 --explain job-1234
  usher backtest sacct.txt --cluster nodes.txt --patience forever --objective slowdown
  usher backtest sacct.txt --cluster nodes.txt --patience forever --objective slowdown --slurm-config config.txt --sshare shares.txt`,
		Args: oneArgument("trace", "example"),
		RunE: func(cmd *cobra.Command, args []string) error { return deliver(cmd, &f.reportFlags, args[0], f.run) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.cluster, "cluster", "", "the cluster's `FILE`: YAML, or the output of scontrol show nodes or kubectl get nodes -o json")
	flags.StringVar(&f.decisions, "decisions", "", "write every decision to this CSV `FILE`")
	flags.StringVar(&f.savePolicy, "save-policy", "", "write the policy that auto ends with to this `FILE`, for usher explain or --policy")
	flags.BoolVar(&f.backtest.Estimates, "estimates", false, "tell each request when it will start, add that to the decisions, and report its accuracy")
	flags.StringArrayVar(&f.slurmConfig, "slurm-config", nil,
		"compare with the site's own Slurm: a `FILE` from scontrol show config, scontrol show partition or sacctmgr -P show qos (repeatable)")
	flags.StringVar(&f.sshare, "sshare", "", "the accounts and their shares: a `FILE` from sshare -a -P")
	flags.StringArrayVar(&f.backtest.Explain, "explain", nil, "say why the request with this `ID` was admitted or rejected (repeatable)")
	flags.StringVar(&f.events, "events", "", "a YAML `FILE` of known events, for auto to prepare for")
	durationFlag(flags, &f.backtest.TrainingDelay, "training-delay", time.Minute, "put the result of each of auto's trainings live after this `DURATION` of trace time")
	flags.Float64Var(&f.backtest.ArrivalScale, "arrival-scale", 1, "multiply the arrival times by this `FACTOR`; below 1 raises the load")
	f.registerOffline(cmd, &f.backtest.Settings, "resize a one-pool cluster to `N` nodes")
	f.objectiveFlag(cmd)
	f.policyFlag(cmd)
	f.costsFlag(cmd)
	f.registerReport(cmd, "charts")
	f.trace.register(cmd)
	return cmd
}

func (f *backtestFlags) run(cmd *cobra.Command, tracePath string) (result report.Backtest, err error) {
	if f.backtest.Decisions, err = f.create("decisions", f.decisions); err != nil {
		return result, err
	}
	if f.backtest.SavedPolicy, err = f.create("save-policy", f.savePolicy); err != nil {
		return result, err
	}
	if err := interruptible(cmd.Context(), func() error { return f.read(cmd, tracePath) }); err != nil {
		return result, err
	}
	if result, err = f.backtest.Run(cmd.Context(), f.costing(cmd)); err != nil {
		return result, err
	}
	printNotices(cmd, result.PromiseWarnings())
	if f.json { // the text has them
		printNotices(cmd, result.Warnings())
	}
	return result, nil
}

// read reads the files that the flags name.
func (f *backtestFlags) read(cmd *cobra.Command, tracePath string) error {
	b := &f.backtest
	scale := limit{"arrival-scale", b.ArrivalScale, 1e-9, 1e9, "give a factor above 0, such as 0.8 for a quarter more load"}
	if err := cmp.Or(f.parse(cmd), b.CheckPlacement(f.policy), checkLimits(cmd, []limit{scale})); err != nil {
		return err
	}
	scenario, events, err := f.readSetting(cmd, tracePath, append(f.slurmConfig, f.sshare)...)
	if err != nil {
		return err
	}
	if scenario == nil {
		return fault.Usage("backtest needs a cluster to replay the trace on",
			"add --cluster FILE, with the output of scontrol show nodes or kubectl get nodes -o json, or a file from usher init")
	}
	if scenario, err = b.Resize(scenario, true); err != nil {
		return err
	}
	if b.Policy, err = b.Choose(f.policy, scenario); err != nil {
		return err
	}
	if !b.Policy.Learns && f.savePolicy != "" {
		return fault.Usage("--save-policy writes what auto has learned, and this policy is fixed", "leave it out, or use --policy auto")
	}
	if !b.Policy.Learns && (f.events != "" || cmd.Flags().Changed("training-delay")) {
		return fault.Usage("--events and --training-delay steer auto's retraining, and this policy is fixed", "leave them out, or use --policy auto")
	}
	if f.slurmConfig != nil || f.sshare != "" {
		if b.Slurm, err = scontrol.Load(f.slurmConfig, f.sshare); err != nil {
			return err
		}
	}
	if b.Trace, err = f.readTrace(cmd, tracePath, b.Policy.Scenario); err != nil {
		return err
	}
	b.Events = events
	return b.Prepare(f.policy)
}
