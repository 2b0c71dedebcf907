package cli

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/advice/plan"
	"github.com/usher/usher/internal/admission/report"
	"github.com/usher/usher/internal/admission/study"
	"github.com/usher/usher/internal/fault"
)

type planFlags struct {
	policyFlags
	historyFlags
	reportFlags
	study                     study.Settings
	load, costPerHour, budget float64
}

func newPlanCommand() *cobra.Command {
	var f planFlags
	cmd := &cobra.Command{
		Use:   "plan SCENARIO | plan TRACE --cluster FILE",
		Short: "Find the most profitable number and mix of nodes",
		Long: `Find the number and mix of nodes that earns most for a fixed demand and keeps the promises, tuning
admission for each size. It also says what one more node is worth, and how many fewer nodes usher needs
than admit-all. Those two answers need no costs.

Give each pool its cost, and list shapes that you might buy as offers:

  nodes:
    - {name: old, count: 40, capacity: {cpu: 32, memory: 128}, cost: {per_hour: 0.6}, max_count: 40}
  offers:
    - name: new
      capacity: {cpu: 96, memory: 384}
      ` + plan.CostExample + `

SCENARIO is a file such as usher init writes, or "reference". TRACE is a file, "-" or "example".`,
		Example: `  usher plan example --cost-per-hour 0.8
  usher plan reference --nodes 80 --load 1.2 --cost-per-hour 3
  usher plan jobs.csv.gz --cluster cluster.yaml --load 1.2 --report plan.html`,
		Args: oneArgument("scenario or trace", "example --cost-per-hour 0.8"),
		RunE: func(cmd *cobra.Command, args []string) error { return deliver(cmd, &f.reportFlags, args[0], f.run) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.cluster, "cluster", "", "the `FILE` of the cluster that a trace ran on, with its costs, offers and promises")
	flags.Float64Var(&f.costPerHour, "cost-per-hour", 0, "the `COST` of a node for an hour, for each shape that has none in the file")
	flags.Float64Var(&f.load, "load", 1, "plan for this `FACTOR` times the demand")
	flags.Float64Var(&f.budget, "budget", plan.DefaultBudget, "simulate about this many `EVENTS`")
	f.registerOffline(cmd, &f.study, "take a one-pool cluster to have `N` nodes at present; a scenario's arrival rates scale in proportion")
	f.registerReport(cmd, "charts")
	f.trace.register(cmd)
	return cmd
}

func (f *planFlags) run(cmd *cobra.Command, path string) (result report.Planning, err error) {
	err = checkLimits(cmd, []limit{
		{"load", f.load, 0.001, 1000, "give a factor from 0.001 to 1000, such as 1.2 for a fifth more demand"},
		{"cost-per-hour", f.costPerHour, 0, 1e15, "give what a node costs for an hour, such as 1.5"},
		{"budget", f.budget, 1e5, 1e12, "give a count of events from 1e5 to 1e12, such as 1e9"},
	})
	if err := cmp.Or(err, f.parse(cmd)); err != nil {
		return result, err
	}
	problem := plan.Problem{Load: f.load}
	if cmd.Flags().Changed("cost-per-hour") {
		problem.CostPerHour = &f.costPerHour
	}
	if err := interruptible(cmd.Context(), func() error { return f.read(cmd, path, &problem) }); err != nil {
		return result, err
	}
	if result, err = f.study.Plan(cmd.Context(), path, problem, f.budget); err != nil {
		return result, err
	}
	for _, warning := range result.Warnings() {
		cmd.PrintErrln("warning:", warning)
	}
	return result, nil
}

func (f *planFlags) read(cmd *cobra.Command, path string, problem *plan.Problem) (err error) {
	isTrace := f.cluster != "" || isExample(path)
	extension := strings.ToLower(filepath.Ext(strings.TrimSuffix(path, ".gz")))
	switch {
	case f.cluster == "-" && path == "-":
		return fault.Usage("the trace and the cluster cannot both come from standard input", "save one of them to a file")
	case isTrace:
		problem.Scenario, _, err = f.readSetting(cmd, path)
	case f.trace.from != "" || slices.Contains([]string{".csv", ".tsv", ".swf"}, extension):
		return fault.Usage("plan needs the cluster that the trace ran on", "add --cluster FILE; usher init writes one to start from")
	default:
		problem.Scenario, err = readScenario(cmd, path)
	}
	if err == nil {
		problem.Scenario, err = f.study.Resize(problem.Scenario, isTrace)
	}
	if err == nil && isTrace {
		problem.Trace, err = f.readTrace(cmd, path, problem.Scenario)
	}
	return err
}
