package mdp_test

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/usher/usher/internal/admission/core/lp"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/learn/mdp"
	"github.com/usher/usher/internal/admission/learn/mdp/mdptest"
	"github.com/usher/usher/internal/admission/replay/sim"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/testrun"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(text string) *workload.Scenario { return must(config.Parse("scenario.yaml", []byte(text))) }

func solve(x *mdp.Space, goal mdp.Goal) mdp.Plan {
	return must(x.Solve(context.Background(), goal, func(float64) {}))
}

func revenue(x *mdp.Space, plan mdp.Plan) float64 { return must(x.Revenue(context.Background(), plan)) }

const mixed = `
nodes:
  - {name: plain, count: 2, capacity: {cpu: 4}}
  - {name: fast, count: 2, capacity: {cpu: 4, gpu: 2}, devices: [gpu], labels: {disk: ssd}}
types:
  - {name: any, arrivals_per_hour: 8, mean_lifetime: 1h, demand: {cpu: 1}, price_per_hour: 0.3}
  - {name: idle, demand: {cpu: 1}, price_per_hour: 9}
  - {name: picky, arrivals_per_hour: 1, mean_lifetime: 2h, demand: {cpu: 2}, price_per_hour: 2, selector: {disk: ssd}}
  - {name: model, arrivals_per_hour: 0.5, mean_lifetime: 3h, demand: {cpu: 1, gpu: 2}, price_per_hour: 4}
`

// The simulator shares no code with the chain but the scheduler, so their agreeing checks the folding,
// the rates and the table's look-up at once.
func TestSimulationEarnsWhatTheChainSays(t *testing.T) {
	testrun.Long(t)
	s := parse(mixed)
	for _, placement := range []place.Rule{place.MostUtilised, place.LeastUtilised, place.FirstFit} {
		x := must(mdp.New(s, placement))
		plans := []mdp.Plan{x.AdmitAll(), solve(x, mdp.Goal{Discount: 1}), solve(x, mdp.Goal{Discount: 1, ChooseNodes: true})}
		c := must(sim.Compare(t.Context(), s, []sim.Entrant{
			{Policy: x.Table(plans[0]).New}, {Policy: x.Table(plans[1]).New}, {Policy: x.Table(plans[2]).New},
		}, sim.Options{Accuracy: 0.01, MaxEvents: 600_000}))
		for k, plan := range plans {
			if exact, got := revenue(x, plan), c.Policies[k].Revenue; math.Abs(got.Mean-exact) > 2*got.HalfWidth() {
				t.Errorf("%s, plan %d: simulated %v, exactly %v", placement, k, got, exact)
			}
		}
	}
}

func drawScenario(t *rapid.T) *workload.Scenario {
	text := []byte("nodes:\n")
	for i := range rapid.IntRange(1, 2).Draw(t, "pools") {
		text = fmt.Appendf(text, "  - {name: p%d, count: %d, capacity: {cpu: %d, memory: 4}}\n",
			i, rapid.IntRange(1, 2).Draw(t, "nodes"), rapid.IntRange(2, 4).Draw(t, "cpu"))
	}
	text = append(text, "types:\n"...)
	for i := range rapid.IntRange(1, 3).Draw(t, "types") {
		text = fmt.Appendf(text, "  - {name: t%d, arrivals_per_hour: %g, mean_lifetime: %dm, demand: {cpu: %d, memory: %d}, price_per_hour: %d}\n",
			i, float64(rapid.IntRange(1, 400).Draw(t, "rate"))/20, rapid.IntRange(5, 4000).Draw(t, "lifetime"),
			rapid.IntRange(1, 2).Draw(t, "cpu"), rapid.IntRange(1, 4).Draw(t, "memory"), rapid.IntRange(0, 9).Draw(t, "price"))
	}
	return parse(string(text))
}

func TestOptimaAreOrderedAndTablesKeepThem(t *testing.T) {
	testrun.Property(t, func(t *rapid.T) {
		s := drawScenario(t)
		placement := rapid.SampledFrom([]place.Rule{place.MostUtilised, place.LeastUtilised, place.FirstFit}).Draw(t, "placement")
		count, err := mdp.Count(s, placement, 1000)
		if err != nil {
			t.Skip()
		}
		x := must(mdp.New(s, placement))
		if _, err := mdp.Count(s, placement, count-1); x.Len() != count || err == nil {
			t.Fatalf("counted %d states, built %d, and a limit of one less gave %v", count, x.Len(), err)
		}
		seated := solve(x, mdp.Goal{Discount: 1, ChooseNodes: true})
		admitAll, best, bestSeated := revenue(x, x.AdmitAll()), revenue(x, solve(x, mdp.Goal{Discount: 1})), revenue(x, seated)
		discounted, bound := revenue(x, solve(x, mdp.Goal{Discount: 0.9})), lp.Bound(s).RevenuePerHour/float64(s.Cluster.Nodes())
		if slack := 1e-3; max(admitAll, discounted) > best+slack || best > bestSeated+slack || bestSeated > bound+slack {
			t.Fatalf("admit-all %v, discounted %v, best %v, choosing nodes %v, bound %v", admitAll, discounted, best, bestSeated, bound)
		}
		for _, pair := range [][2]mdp.Plan{{seated, mdptest.PlanOf(x, s.Cluster, x.Table(seated).New())}, {x.AdmitAll(), mdptest.PlanOf(x, s.Cluster, policy.AdmitAll{Placement: placement})}} {
			if fmt.Sprint(pair[0]) != fmt.Sprint(pair[1]) {
				t.Fatalf("the plan is %v, and the scheduler decides %v", pair[0], pair[1])
			}
		}
	})
}

func TestWhatATableCannotHoldIsRefused(t *testing.T) {
	reference := must(config.Load(config.Reference))
	for want, c := range map[string]struct {
		scenario  *workload.Scenario
		placement place.Rule
	}{
		"more than 250000 states": {reference.WithNodes(2), place.MostUtilised},
		"limit for a table":       {reference.WithNodes(100_000), place.FirstFit},
		"round-robin":             {parse(mixed), place.RoundRobin},
		"several copies":          {parse(strings.Replace(mixed, "name: any,", "name: any, count: 2,", 1)), place.MostUtilised},
		"spread_group":            {parse(strings.Replace(mixed, "name: any,", "name: any, spread_group: db,", 1)), place.MostUtilised},
		"share of a device":       {parse(strings.Replace(mixed, "cpu: 1, gpu: 2", "cpu: 1, gpu: 0.5", 1)), place.MostUtilised},
	} {
		_, err := mdp.New(c.scenario, c.placement)
		if !fault.IsInput(err) || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "--method auto") {
			t.Errorf("want a refusal with %q and a method to use, got %v", want, err)
		}
	}
}

// Equations (2) to (4) on one slot, with lifetimes of an hour. A reward is paid on admission, so with
// dear requests that pay p at rate λ, and β = −ln γ, a cheap one that pays 1 is worth admitting while
// 1 ≥ pλ/(λ + 1 + β). For p = 3 and λ = 1 the turn is at β = 1.
func TestTheDiscountTurnsTheDecisionWhereTheEquationsSay(t *testing.T) {
	x := must(mdp.New(parse(`
nodes: [{name: node, count: 1, capacity: {cpu: 1}}]
types:
  - {name: cheap, arrivals_per_hour: 5, mean_lifetime: 1h, demand: {cpu: 1}, price_per_hour: 1}
  - {name: dear, arrivals_per_hour: 1, mean_lifetime: 1h, demand: {cpu: 1}, price_per_hour: 3}
`), place.MostUtilised))
	for decay, want := range map[float64]bool{0.98: false, 1.02: true} {
		// The first entry is for the empty cluster and the first type.
		if admits := solve(x, mdp.Goal{Discount: math.Exp(-decay)})[0] != mdp.None; admits != want {
			t.Errorf("at β = %v the cheap type is admitted: %v", decay, admits)
		}
	}
}

// Few states earn anything here, and from such a sparse start the solver's steps break down.
func TestValuesSettleWhereFewStatesEarn(t *testing.T) {
	x := must(mdp.New(parse(`
nodes: [{name: p0, count: 1, capacity: {cpu: 4, memory: 4}}, {name: p1, count: 1, capacity: {cpu: 2, memory: 4}}]
types:
  - {name: t0, arrivals_per_hour: 0.05, mean_lifetime: 6m, demand: {cpu: 1, memory: 3}, price_per_hour: 0}
  - {name: t1, arrivals_per_hour: 6.5, mean_lifetime: 16m, demand: {cpu: 2, memory: 2}, price_per_hour: 3}
  - {name: t2, arrivals_per_hour: 0.5, mean_lifetime: 282m, demand: {cpu: 1, memory: 3}, price_per_hour: 3}
`), place.LeastUtilised))
	admitAll := revenue(x, x.AdmitAll())
	for _, chooseNodes := range []bool{false, true} {
		if best := revenue(x, solve(x, mdp.Goal{Discount: 1, ChooseNodes: chooseNodes})); best < admitAll {
			t.Errorf("the optimum earns %v, and admit-all %v", best, admitAll)
		}
	}
}
