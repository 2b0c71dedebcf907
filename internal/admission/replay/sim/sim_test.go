package sim_test

import (
	"context"
	"errors"
	"math"
	"reflect"
	"runtime"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/replay/sim"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/testrun"
)

var (
	admitAll    = policy.AdmitAll{}.New
	exponential = workload.Lifetime{Distribution: workload.Exponential, Mean: cluster.Hour}
)

func reference(t *testing.T) *workload.Scenario {
	t.Helper()
	scenario, err := config.Load("reference")
	if err != nil {
		t.Fatal(err)
	}
	return scenario
}

func compare(t *testing.T, s *workload.Scenario, opts sim.Options, policies ...policy.Factory) *sim.Comparison {
	t.Helper()
	var entrants []sim.Entrant
	for _, p := range policies {
		entrants = append(entrants, sim.Entrant{Policy: p})
	}
	c, err := sim.Compare(t.Context(), s, entrants, opts)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// lossSystem is one node of that many servers, and requests for one server that pay 1.
func lossSystem(servers int, offered float64, lifetime workload.Lifetime) *workload.Scenario {
	capacity := cluster.Vector{cluster.Amount(servers) * cluster.Unit}
	return &workload.Scenario{
		Cluster: &cluster.Spec{Resources: []string{"cpu"}, Pools: []cluster.Pool{{Name: "node", Count: 1, Capacity: capacity}}},
		Types: []workload.Type{{
			Request:         cluster.Request{Type: &cluster.Name{Text: "call"}, Demand: cluster.Vector{cluster.Unit}, PricePerHour: 1, Count: 1},
			ArrivalsPerHour: offered / lifetime.Mean.Hours(), Lifetime: lifetime,
		}},
	}
}

func erlangLoss(servers int, offered float64) float64 {
	loss := 1.0
	for k := 1; k <= servers; k++ {
		loss = offered * loss / (float64(k) + offered*loss)
	}
	return loss
}

// Erlang's formula holds whatever the family of lifetimes, even with a tail of infinite variance.
func TestErlangLossFormula(t *testing.T) {
	testrun.Long(t)
	const servers, offered = 10, 9.0
	loss := erlangLoss(servers, offered)
	for _, lifetime := range []workload.Lifetime{
		exponential,
		{Distribution: workload.Fixed, Mean: cluster.Minute},
		{Distribution: workload.Lognormal, Mean: cluster.Day, Variation: 3},
		{Distribution: workload.Pareto, Mean: cluster.Hour, Shape: 1.2},
	} {
		c := compare(t, lossSystem(servers, offered, lifetime), sim.Options{Accuracy: 0.05}, admitAll)
		got, want := c.Policies[0], offered*(1-loss)
		if !c.Accurate() || math.Abs(got.Revenue.Mean-want) > 2*got.Revenue.HalfWidth() ||
			math.Abs(got.Types[0].RejectedShare-loss) > 0.015 || math.Abs(got.Utilisation[0]*servers-got.Revenue.Mean) > 1e-9 {
			t.Errorf("%s: revenue %v, want %v; %+v, want %v rejected; utilisation %v", lifetime.Distribution, got.Revenue, want, got.Types, loss, got.Utilisation)
		}
	}
}

func TestIntervalsCoverTheTruth(t *testing.T) {
	const runs = 200
	scenario, truth, covered := lossSystem(3, 2, exponential), 2*(1-erlangLoss(3, 2)), 0
	for seed := range numeric.Seed(runs) {
		revenue := compare(t, scenario, sim.Options{Seed: seed, Accuracy: 0.03, MaxEvents: 50_000}, admitAll).Policies[0].Revenue
		if revenue.Low <= truth && truth <= revenue.High {
			covered++
		}
	}
	if covered < 180 || covered == runs {
		t.Errorf("%d of %d intervals cover the truth, want about 95%%", covered, runs)
	}
}

// The figures are those of an independent simulation of Feldman et al.'s Table 2.
func TestAdmitAllOnTheReferenceCloud(t *testing.T) {
	testrun.Long(t)
	for _, cell := range []struct {
		nodes      int
		load, want float64
	}{{8, 1.4, 3.82}, {80, 1.2, 4.15}} {
		c := compare(t, reference(t).WithNodes(cell.nodes).WithLoad(cell.load), sim.Options{}, admitAll)
		if got := c.Policies[0].Revenue; math.Abs(got.Mean-cell.want) > 0.02 || got.HalfWidth() > 0.01 || c.Accuracy != 0.01 {
			t.Errorf("%+v: got %v, aiming at ±%v", cell, got, c.Accuracy)
		}
		if hours := c.Plan.WarmUp.Hours(); hours < 350 || hours > 500 {
			t.Errorf("%+v: warm-up of %v hours, want about 400", cell, hours)
		}
	}
}

func TestSameResultOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	on := func(cores int, seed numeric.Seed) []sim.Outcome {
		runtime.GOMAXPROCS(cores)
		opts := sim.Options{Seed: seed, MaxEvents: 200_000}
		return compare(t, reference(t), opts, admitAll, policy.AdmitAll{Placement: place.RoundRobin}.New).Policies
	}
	if one := on(1, 7); !reflect.DeepEqual(one, on(2, 7)) || !reflect.DeepEqual(one, on(5, 7)) || reflect.DeepEqual(one, on(2, 8)) {
		t.Error("the result should depend on the seed, and on nothing else")
	}
}

func TestPoliciesMeetTheSameRequests(t *testing.T) {
	spread := policy.AdmitAll{Placement: place.LeastUtilised}.New
	c := compare(t, reference(t).WithLoad(0.5), sim.Options{MaxEvents: 1_000_000}, admitAll, admitAll, spread)
	if same := c.Policies[1].OverFirst; same != (numeric.Interval{}) {
		t.Errorf("a policy differs from itself by %v", same)
	}
	if paired := c.Difference(2, 1); paired.High >= 0 || paired.HalfWidth() >= c.Policies[1].Revenue.HalfWidth() {
		t.Errorf("spreading less packing is %v, and packing alone %v", paired, c.Policies[1].Revenue)
	}
}

func TestTheCapOnEventsHolds(t *testing.T) {
	const most = 500_000
	var reported int64
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	opts := sim.Options{Accuracy: 1e-6, MaxEvents: most, Progress: func(p sim.Progress) { reported = p.Events }}
	c := compare(t, reference(t), opts, admitAll)
	if c.Accurate() || c.Events() > most || c.Events() < most/2 || reported != c.Events() || c.Plan.WarmUp >= c.Plan.WantedWarmUp {
		t.Errorf("±%v after %d events (%d reported), with %+v", c.HalfWidth(), c.Events(), reported, c.Plan)
	}
}

// The cap leaves a warm-up of a sliver of the long type's lifetime, so the prelude alone must fill the node.
func TestThePreludeReachesTheSteadyState(t *testing.T) {
	const servers = 1000
	scenario := lossSystem(servers, 100, exponential)
	long := lossSystem(servers, 500, workload.Lifetime{Distribution: workload.Pareto, Mean: 1000 * cluster.Day, Shape: 1.5}).Types[0]
	long.Request.Type.Index = 1
	scenario.Types = append(scenario.Types, long)
	c := compare(t, scenario, sim.Options{MaxEvents: 2_000_000}, admitAll)
	if got := c.Policies[0].Types; math.Abs(got[0].Revenue-100) > 2 || math.Abs(got[1].Revenue-500) > 15 || c.Plan.WarmUp > 10*cluster.Day {
		t.Errorf("got %+v after %v hours, want 100 and 500 running", got, c.Plan.WarmUp.Hours())
	}
}

func TestCancellingStopsAReplication(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := sim.Compare(ctx, reference(t).WithNodes(8000), []sim.Entrant{{Policy: admitAll}}, sim.Options{Progress: func(p sim.Progress) {
		if cancel(); p.Events > 2_000_000 {
			t.Errorf("still running after %d events", p.Events)
		}
	}})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
