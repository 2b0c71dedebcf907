package plan_test

import (
	"math"
	"testing"

	"github.com/usher/usher/internal/admission/advice/plan"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/testrun"
)

// drawn returns a trace of the scenario's demand, and its cluster with no types.
func drawn(s *workload.Scenario, rows int) plan.Problem {
	trace, stream := &workload.Trace{Resources: s.Cluster.Resources, Priced: true}, workload.NewPoisson(s.Types, 7)
	for i := range s.Types {
		trace.Types.Intern(s.Types[i].Name())
	}
	for range rows {
		a := stream.Next()
		trace.Rows = append(trace.Rows, workload.Row{Arrival: a.At, Lifetime: a.Lifetime, Request: *a.Request})
	}
	return plan.Problem{Scenario: &workload.Scenario{Cluster: s.Cluster, Terms: s.Terms, Offers: s.Offers}, Trace: trace}
}

func TestATraceAgreesWithItsBacktestAndNeedsNoCost(t *testing.T) {
	problem := drawn(parse(t, oneType, 10, 1, 10.0, ""), 5000)
	r := mustPlan(t, problem, 1e6)
	replay, err := backtest.Run(t.Context(), problem.Trace, problem.Scenario.Cluster, backtest.Options{Policy: policy.AdmitAll{}.New})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := r.PresentAdmitAll.Revenue.Mean, replay.Revenue/replay.Hours; math.Abs(got/want-1) > 1e-5 {
		t.Errorf("admit-all earns %v an hour, and %v in a backtest", got, want)
	}
	if worth := carried(10, 11) - carried(10, 10); r.Goal != plan.NoGoal || r.Best != nil || !covers(r.OneMore[0].Worth, worth) || r.Fewer.Nodes != 10 {
		t.Errorf("one more is worth %v, want %v; usher needs %+v", r.OneMore[0].Worth.Mean, worth, r.Fewer)
	}
}

func TestRunningRowsAndResizesEarnWhatTheyDoInABacktest(t *testing.T) {
	problem := drawn(parse(t, oneType, 10, 1, 10.0, ""), 2000)
	trace := problem.Trace
	for i := range 10 { // they fill the cluster, with the headroom that an arrival must leave
		trace.Rows[i].Arrival, trace.Rows[i].Lifetime, trace.Rows[i].AlreadyRunning = 0, 100*cluster.Hour, true
	}
	trace.Rows[0].ID = "repriced"
	trace.Resizes = map[string][]workload.Resize{"repriced": {{After: cluster.Hour, Demand: trace.Rows[0].Request.Demand, PricePerHour: 5}}}
	problem.Scenario.Terms.HeadroomNodes = 2
	options := backtest.Options{Policy: policy.AdmitAll{}.New, Terms: problem.Scenario.Terms}
	replay, err := backtest.Run(t.Context(), trace, problem.Scenario.Cluster, options)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := mustPlan(t, problem, 1e6).PresentAdmitAll.Revenue.Mean, replay.Revenue/replay.Hours; math.Abs(got/want-1) > 1e-5 {
		t.Errorf("admit-all earns %v an hour, and %v in a backtest", got, want)
	}
}

func TestLoadAndPromisesActOnATrace(t *testing.T) {
	testrun.Long(t)
	for _, load := range []float64{0.5, 2.5} {
		// At the higher load, only the end of the trace fits the budget.
		problem := drawn(parse(t, oneType, 10, 1, 10.0, "max_rejected_share: 2%"), 12_000)
		problem.Load, problem.CostPerHour = load, new(0.7)
		r := mustPlan(t, problem, 1e6)
		if want := fewestServers(10*load, 0.02); math.Abs(float64(r.Best.Nodes-want)) > 1 || !r.Best.KeepsPromises {
			t.Errorf("a load of %v takes %d nodes, want %d", load, r.Best.Nodes, want)
		}
		if cut := r.Trace.Hours < r.Trace.WholeHours; cut != (load > 1) {
			t.Errorf("a load of %v replays %+v", load, r.Trace)
		}
	}
}

func TestATraceIsPlannedWithALearnedPolicy(t *testing.T) {
	r := mustPlan(t, drawn(parse(t, twoTiers, "", ""), 3000), 1e6)
	if r.Best.Nodes >= r.BestAdmitAll.Nodes || r.Gain.OverBestAdmitAll.Mean <= 0 || r.Fewer.Saved.Mean < 2 {
		t.Errorf("usher's best is %+v and admit-all's %+v; it saves %+v", r.Best, r.BestAdmitAll, r.Fewer)
	}
	promised := mustPlan(t, drawn(parse(t, twoTiers, "max_rejected_share: 20%", ""), 3000), 1e6).Best
	if promised.Nodes <= r.Best.Nodes || promised.Promises[0].Share > 0.2 {
		t.Errorf("under a promise the best is %+v, and without it %+v", promised, r.Best)
	}
}
