package workload_test

import (
	"math"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/numeric"
)

var families = []workload.Lifetime{
	{Distribution: workload.Exponential, Mean: cluster.Hour},
	{Distribution: workload.Lognormal, Mean: cluster.Hour, Variation: 1.5},
	{Distribution: workload.Pareto, Mean: cluster.Hour, Shape: 2.5},
	{Distribution: workload.Fixed, Mean: cluster.Hour},
}

// Outstanding is E[max(L − span, 0)] / E[L] over drawn lifetimes (at span 0 that checks their mean),
// and also the chance that a request found running has more than span to go.
func TestDrawsAgreeWithOutstanding(t *testing.T) {
	const draws = 200_000
	for _, lifetime := range families {
		for _, span := range []cluster.Millis{0, 20 * cluster.Minute, cluster.Hour, 4 * cluster.Hour} {
			random, beyond, stillRunning := numeric.Seed(span).Random(), 0.0, 0.0
			for range draws {
				beyond += max(lifetime.Draw(random)-span, 0).Hours() / draws
				stillRunning += max(1-span.Hours()/lifetime.DrawRunning(random).Hours(), 0) / draws
			}
			if want := lifetime.Outstanding(span); !(math.Abs(beyond-want) < 0.012 && math.Abs(stillRunning-want) < 0.004) {
				t.Errorf("%s after %v h: Outstanding %v, by Draw %v, by DrawRunning %v", lifetime.Distribution, span.Hours(), want, beyond, stillRunning)
			}
		}
	}
}

func TestExtremeLifetimesStayInRange(t *testing.T) {
	random := numeric.Seed(1).Random()
	for _, lifetime := range []workload.Lifetime{
		{Distribution: workload.Pareto, Mean: 1000 * cluster.Day, Shape: 1.0001},
		{Distribution: workload.Lognormal, Mean: 1, Variation: 1e6},
	} {
		for range 1000 {
			if a, b := lifetime.Draw(random), lifetime.DrawRunning(random); min(a, b) < 1 || max(a, b) > cluster.Forever {
				t.Fatalf("%+v drew %d and %d", lifetime, a, b)
			}
		}
	}
}

func TestPoissonDrawsEachTypeAtItsRate(t *testing.T) {
	const hours = 2000
	for _, count := range []int{2, 7, 40} {
		types, arrivals := make([]workload.Type, count), make([]float64, count)
		for i := range types {
			types[i] = workload.Type{Request: cluster.Request{Type: &cluster.Name{Index: i}}, ArrivalsPerHour: float64(i % 3), Lifetime: families[0]}
		}
		stream, previous := workload.NewPoisson(types, 1), cluster.Millis(0)
		for a := stream.Next(); a.At < hours*cluster.Hour; previous, a = a.At, stream.Next() {
			if arrivals[a.Request.Type.Index]++; a.At < previous {
				t.Fatalf("time went back from %d to %d", previous, a.At)
			}
		}
		for i, got := range arrivals {
			if want := types[i].ArrivalsPerHour * hours; math.Abs(got-want) > 4*math.Sqrt(want) {
				t.Errorf("type %d of %d arrived %v times, want about %v", i, count, got, want)
			}
		}
	}
}

func TestLoadFactorFollowsLoadAndNotNodes(t *testing.T) {
	scenario := &workload.Scenario{
		Cluster: &cluster.Spec{
			Resources: []string{"cpu", "memory", "gpu"},
			Pools:     []cluster.Pool{{Count: 2, Capacity: cluster.Vector{10 * cluster.Unit, 6 * cluster.Unit, 0}}},
		},
		Types: []workload.Type{{
			Request:         cluster.Request{Count: 2, Demand: cluster.Vector{cluster.Unit, cluster.Unit, 0}},
			ArrivalsPerHour: 3, Lifetime: families[0],
		}},
	}
	scaled := scenario.WithNodes(50).WithLoad(3)
	if load, resource := scaled.LoadFactor(); math.Abs(load-1.5) > 1e-12 || resource != 1 || scaled.Cluster.Nodes() != 50 {
		t.Errorf("load %v on resource %d of %d nodes", load, resource, scaled.Cluster.Nodes())
	}
	if load, _ := scenario.LoadFactor(); load != 0.5 {
		t.Errorf("the original's load became %v", load)
	}
}
