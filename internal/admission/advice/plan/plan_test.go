package plan_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/advice/plan"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/testrun"
)

func parse(t *testing.T, format string, args ...any) *workload.Scenario {
	t.Helper()
	s, err := config.Parse("f", fmt.Appendf(nil, format, args...))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func mustPlan(t *testing.T, problem plan.Problem, budget float64) *plan.Result {
	t.Helper()
	result, err := plan.Make(t.Context(), problem, plan.Options{Seed: 1, Budget: budget})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// covers allows twice the 95% interval, so that a change of random numbers seldom fails a test.
func covers(e plan.Estimate, want float64) bool { return math.Abs(e.Mean-want) <= *e.High-*e.Low }

// twoTiers asks for 10 nodes of cheap work and 10 of dear work.
const twoTiers = `
nodes: [{count: 16, capacity: {cpu: 2}, cost: {per_hour: 1}}]
types:
  - {name: cheap, arrivals_per_hour: 20, mean_lifetime: 1h, demand: {cpu: 1}, price_per_hour: 0.2, %s}
  - {name: dear, arrivals_per_hour: 20, mean_lifetime: 1h, demand: {cpu: 1}, price_per_hour: 2}
%s`

func TestAdmissionAndCapacityAreChosenTogether(t *testing.T) {
	r := mustPlan(t, plan.Problem{Scenario: parse(t, twoTiers, "", "")}, 5e6)
	if r.Best.Nodes >= r.BestAdmitAll.Nodes || r.Best.AdmitsAll || *r.Gain.OverBestAdmitAll.Low <= 0 {
		t.Errorf("usher's best has %d nodes and admit-all's %d, for a gain of %v", r.Best.Nodes, r.BestAdmitAll.Nodes, r.Gain.OverBestAdmitAll.Mean)
	}
	if saved := r.Fewer.Saved; saved.Mean < 3 || *saved.Low > saved.Mean || *saved.High < saved.Mean {
		t.Errorf("usher saves %v nodes (%v to %v)", saved.Mean, *saved.Low, *saved.High)
	}
}

func TestAShortSearchReportsNoLessThanAdmitAll(t *testing.T) {
	s := parse(t, `
nodes: [{count: 40, capacity: {cpu: 2}, cost: {per_hour: 1}}]
types:
  - {name: cheap, arrivals_per_hour: 40, mean_lifetime: 1h, demand: {cpu: 1}, price_per_hour: 0.7}
  - {name: dear, arrivals_per_hour: 20, mean_lifetime: 1h, demand: {cpu: 2}, price_per_hour: 2}`)
	for seed := range numeric.Seed(5) {
		r, err := plan.Make(t.Context(), plan.Problem{Scenario: s}, plan.Options{Seed: seed, Budget: 1e5})
		if err != nil {
			t.Fatal(err)
		}
		floor := r.PresentAdmitAll.Profit.Mean
		if min(r.Present.Profit.Mean, r.BestAdmitAll.Profit.Mean) < floor || r.Best.Profit.Mean < r.BestAdmitAll.Profit.Mean {
			t.Errorf("seed %d: usher makes %v and at best %v; admit-all %v and %v", seed, r.Present.Profit.Mean, r.Best.Profit.Mean, floor, r.BestAdmitAll.Profit.Mean)
		}
	}
}

func TestTermsBind(t *testing.T) {
	testrun.Long(t)
	planWith := func(cheap, more string) *plan.Plan {
		return mustPlan(t, plan.Problem{Scenario: parse(t, twoTiers, cheap, more)}, 2e6).Best
	}
	free := planWith("", "")
	for _, terms := range []string{"max_rejected_share: 10%", "max_rejected_share: {day: 15%}", "rejection_penalty: 1"} {
		bound := planWith(terms, "")
		if !bound.KeepsPromises || bound.Nodes < free.Nodes+3 || bound.RejectedShare > 0.15 || bound.Profit.Mean >= free.Profit.Mean {
			t.Errorf("%s: got %+v, and without it %+v", terms, bound, free)
		}
	}
	if spare := planWith("", "headroom_nodes: 4"); spare.Nodes < free.Nodes+3 {
		t.Errorf("headroom of 4 takes %d nodes, and none %d", spare.Nodes, free.Nodes)
	}
}

func TestPatienceStandsInForNodes(t *testing.T) {
	best := func(patience string) *plan.Plan {
		return mustPlan(t, plan.Problem{Scenario: parse(t, oneType, 20, 1, 20.0, "max_rejected_share: 1%, "+patience), CostPerHour: new(0.8)}, 1e6).Best
	}
	if hasty, patient := best(""), best("patience: 2h"); patient.Nodes > hasty.Nodes-5 || *patient.MeanWaitSeconds <= 0 {
		t.Errorf("with patience %+v, and without %+v", patient, hasty)
	}
}

func TestBoundsHoldAndAnOfferCanServeWhatThePoolsCannot(t *testing.T) {
	r := mustPlan(t, plan.Problem{Scenario: parse(t, `
nodes: [{count: 4, capacity: {cpu: 4}, cost: {per_hour: 100}, min_count: 2}]
offers: [{name: gpu, capacity: {cpu: 4, gpu: 1}, cost: {per_hour: 1}, max_count: 3}]
types: [{name: training, arrivals_per_hour: 9, mean_lifetime: 1h, demand: {gpu: 1}, price_per_hour: 5}]`)}, 1e6)
	if want := []plan.Count{{Name: "node", Count: 2}, {Name: "gpu", Count: 3}}; !reflect.DeepEqual(r.Best.Pools, want) {
		t.Errorf("got %v, want %v", r.Best.Pools, want)
	}
	if r.OneMore[0].Worth.Mean != 0 || !covers(r.OneMore[1].Worth, 5*carried(9, 1)) {
		t.Errorf("one more is worth %+v", r.OneMore)
	}
}

func TestAGangWiderThanTheClusterGetsItsNodes(t *testing.T) {
	const gang = `
nodes: [{count: 2, capacity: {cpu: 1}, cost: {per_hour: 1}}]
types: [{name: gang, count: 10, arrivals_per_hour: 0.2, mean_lifetime: 1h, demand: {cpu: 1}, %s}]`
	for terms, want := range map[string]int{"price_per_hour: 10": 10, "price_per_hour: 1, max_rejected_share: 5%": 20} {
		if best := mustPlan(t, plan.Problem{Scenario: parse(t, gang, terms)}, 1e6).Best; best.Nodes != want {
			t.Errorf("%s: got %d nodes, want %d", terms, best.Nodes, want)
		}
	}
}

func TestALargeClusterIsPlannedOnAModel(t *testing.T) {
	r := mustPlan(t, plan.Problem{Scenario: parse(t, oneType, 100_003, 1, 150_000.0, ""), CostPerHour: new(0.5)}, 4e6)
	if r.Scale < 100 || r.Present.Nodes != 100_003 || math.Abs(float64(r.Best.Nodes)/150_000-1) > 0.05 {
		t.Errorf("at a scale of %v, the present has %d nodes and the best %d", r.Scale, r.Present.Nodes, r.Best.Nodes)
	}
	if revenue, worth := r.Present.Revenue.Mean, r.OneMore[0].Worth.Mean; math.Abs(revenue/100_003-1) > 0.02 || math.Abs(worth-1) > 0.05 {
		t.Errorf("full nodes earn 1 each, but the revenue is %v and one more is worth %v", revenue, worth)
	}
}

func TestWithoutPricesThePlanIsTheCheapestThatKeepsThePromises(t *testing.T) {
	s := parse(t, strings.Replace(oneType, "price_per_hour: 1, ", "", 1), 10, 1, 10.0, "max_rejected_share: 3%")
	r := mustPlan(t, plan.Problem{Scenario: s, CostPerHour: new(0.01)}, 3e6)
	if want := fewestServers(10, 0.03); r.Goal != plan.LeastCost || r.Best.Nodes != want || r.Fewer.Nodes != want || r.Best.Profit != nil {
		t.Errorf("got %+v and %+v, want %d nodes", r.Best, r.Fewer, want)
	}
}

func TestTheResultDoesNotDependOnTheCores(t *testing.T) {
	on := func(cores int) *plan.Result {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		return mustPlan(t, plan.Problem{Scenario: parse(t, twoTiers, "max_rejected_share: 0.5", "")}, 5e5)
	}
	if one, many := on(1), on(5); !reflect.DeepEqual(one, many) {
		t.Errorf("one core gives %+v, and five %+v", one, many)
	}
}

func TestCancellingStopsALongPlan(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := plan.Make(ctx, plan.Problem{Scenario: parse(t, twoTiers, "", "")}, plan.Options{Budget: 1e11, Progress: func(string) { cancel() }})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestWhatCannotBePlannedIsNamed(t *testing.T) {
	for want, s := range map[string]*workload.Scenario{
		`"b" has no cost`:       parse(t, twoTiers, "", "offers: [{name: b, capacity: {cpu: 1}}]"),
		"can keep the promises": parse(t, strings.Replace(twoTiers, "count: 16", "max_count: 4", 1), "max_rejected_share: 0.1", ""),
		"leaves no node":        parse(t, strings.Replace(twoTiers, "count: 16", "max_count: 0", 1), "", ""),
		"no demand to plan for": parse(t, "nodes: [{capacity: {cpu: 1}}]"),
		"too small to scale":    parse(t, oneType, 4, 1, 3e6, ""),
	} {
		if _, err := plan.Make(t.Context(), plan.Problem{Scenario: s}, plan.Options{}); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAdmitAllsQueueLeavesTheHeadroomFree(t *testing.T) {
	s := parse(t, oneType+"\nheadroom_nodes: 5", 10, 1, 6.0, "patience: forever")
	if earned := mustPlan(t, plan.Problem{Scenario: s}, 1e5).PresentAdmitAll.Revenue.Mean; earned > 5.05 {
		t.Errorf("admit-all keeps %v nodes busy, of the 5 beside the headroom", earned)
	}
}
