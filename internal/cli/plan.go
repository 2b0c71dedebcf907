package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/advice/plan"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/example"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/admission/report"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/progress"
)

type planFlags struct {
	policyFlags
	trace                     traceFlags
	cluster, report           string
	nodes                     int
	load, costPerHour, budget float64
}

func newPlanCommand() *cobra.Command {
	var f planFlags
	cmd := &cobra.Command{
		Use:   "plan SCENARIO | plan TRACE --cluster FILE",
		Short: "Find the most profitable number and mix of nodes",
		Long: `Find the number and mix of nodes that earns most for a fixed demand and keeps the promises, with
admission tuned along. It also says what one more node is worth, and how many fewer nodes usher needs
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
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fault.Usage("plan takes one scenario or trace", "name its file, or try: usher plan example --cost-per-hour 0.8")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.cluster, "cluster", "", "the `FILE` of the cluster that a trace ran on, with its costs, offers and promises")
	flags.Float64Var(&f.costPerHour, "cost-per-hour", 0, "the `COST` of a node for an hour, for each shape that has none in the file")
	flags.IntVar(&f.nodes, "nodes", 0, "take a one-pool cluster to have `N` nodes at present; a scenario's arrival rates scale along")
	flags.Float64Var(&f.load, "load", 1, "plan for this `FACTOR` times the demand")
	flags.Float64Var(&f.budget, "budget", plan.DefaultBudget, "simulate about this many `EVENTS`")
	flags.StringVar(&f.report, "report", "", "write charts to this HTML `FILE`")
	f.register(cmd)
	f.patienceFlag(cmd)
	f.trace.register(cmd)
	return cmd
}

func (f *planFlags) run(cmd *cobra.Command, path string) error {
	err := checkLimits(cmd, []limit{
		{"load", f.load, 0.001, 1000, "give a factor from 0.001 to 1000, such as 1.2 for a fifth more demand"},
		{"cost-per-hour", f.costPerHour, 0, 1e15, "give what a node costs for an hour, such as 1.5"},
		{"budget", f.budget, 1e5, 1e12, "give a count of events from 1e5 to 1e12, such as 1e9"},
	})
	if err != nil {
		return err
	}
	files := resultFiles{json: f.json}
	defer files.discard()
	page, err := files.create("report", f.report)
	if err != nil {
		return err
	}
	result, err := f.plan(cmd, path)
	if err != nil {
		return err
	}
	if page != nil {
		if err := result.Page(page, path); err != nil {
			return err
		}
	}
	out, err := files.commit(cmd)
	if err != nil {
		return err
	}
	for _, warning := range result.Warnings() {
		cmd.PrintErrln("warning:", warning)
	}
	return printResult(out, result, f.json)
}

func (f *planFlags) plan(cmd *cobra.Command, path string) (report.Planning, error) {
	problem := plan.Problem{Load: f.load}
	if cmd.Flags().Changed("cost-per-hour") {
		problem.CostPerHour = &f.costPerHour
	}
	if err := interruptible(cmd.Context(), func() error { return f.read(cmd, path, &problem) }); err != nil {
		return report.Planning{}, err
	}
	line := progress.New(cmd.ErrOrStderr(), "planning")
	defer line.Done()
	placement := autoPlacement(cmd, f.placement, &workload.Scenario{Cluster: problem.Scenario.WithOffers()})
	result, err := plan.Make(cmd.Context(), problem, plan.Options{Placement: placement, Seed: f.seed, Budget: f.budget, Progress: line.Status})
	if fault.IsInput(err) {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return report.Planning{Result: result}, err
}

func (f *planFlags) read(cmd *cobra.Command, path string, problem *plan.Problem) (err error) {
	if err := f.parseWaiting(); err != nil {
		return err
	}
	isTrace := f.cluster != "" || isExample(path)
	if problem.Scenario, err = f.readCluster(cmd, path, isTrace); err != nil {
		return err
	}
	switch {
	case !isTrace:
		f.lendPatienceToTypes(problem.Scenario.Types)
		if f.knownLifetimes {
			problem.Scenario.DeclareLifetimes()
		}
		return nil
	case isExample(path):
		problem.Trace = example.Trace(problem.Scenario, example.Seed)
	default:
		if problem.Trace, err = f.trace.read(cmd, path, problem.Scenario); err != nil {
			return err
		}
	}
	return backtest.Adjustments{Patience: f.patience, KnownLifetimes: f.knownLifetimes}.Apply(problem.Trace)
}

func (f *planFlags) readCluster(cmd *cobra.Command, path string, isTrace bool) (s *workload.Scenario, err error) {
	extension := strings.ToLower(filepath.Ext(strings.TrimSuffix(path, ".gz")))
	switch {
	case f.cluster == "-" && path == "-":
		return nil, fault.Usage("the trace and the cluster cannot both come from standard input", "save one of them to a file")
	case f.cluster != "":
		s, err = readScenario(cmd, f.cluster)
	case isTrace:
		s = example.Scenario()
	case f.trace.from != "" || slices.Contains([]string{".csv", ".tsv", ".swf"}, extension):
		return nil, fault.Usage("plan needs the cluster that the trace ran on", "add --cluster FILE; usher init writes one to start from")
	default:
		s, err = readScenario(cmd, path)
	}
	if err != nil || !cmd.Flags().Changed("nodes") {
		return s, err
	}
	resized, err := backtest.Resized(s, f.nodes)
	if err != nil {
		return nil, err
	}
	if !isTrace {
		resized = s.WithNodes(f.nodes)
	}
	resized.Offers = s.Offers
	return resized, checkHeadroom(resized)
}
