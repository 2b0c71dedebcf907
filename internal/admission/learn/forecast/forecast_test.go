package forecast_test

import (
	"math"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/forecast"
	"github.com/usher/usher/internal/admission/replay"
	"github.com/usher/usher/internal/numeric"
)

var capacity = cluster.Vector{1000 * cluster.Unit}

func typeOf(names *cluster.Names, name string, perHour float64, lifetime workload.Lifetime) workload.Type {
	return workload.Type{
		Request:         cluster.Request{Type: names.Intern(name), Demand: cluster.Vector{cluster.Unit}, Count: 1},
		ArrivalsPerHour: perHour, Lifetime: lifetime,
	}
}

func exponential(mean cluster.Millis) workload.Lifetime {
	return workload.Lifetime{Distribution: workload.Exponential, Mean: mean}
}

// watch admits all of a stream until end.
func watch(stream workload.Stream, end cluster.Millis) *forecast.Outlook {
	var history forecast.History
	var departures replay.Departures
	departUntil := func(now cluster.Millis) {
		for departures.Due(now) {
			d := departures.Pop()
			history.Departed(d.At, d.Allocation)
		}
	}
	for allocation, a := place.AllocationID(0), stream.Next(); a.At < end; allocation, a = allocation+1, stream.Next() {
		departUntil(a.At)
		history.Arrived(a.At, a.Request, allocation)
		departures.Push(replay.Departure{At: a.At + a.Lifetime, Allocation: allocation})
	}
	departUntil(end)
	return history.Snapshot(end, nil).Outlook(capacity)
}

func within(t *testing.T, what string, got, want, share float64) {
	t.Helper()
	if math.Abs(got-want) > share*want {
		t.Errorf("%s is %.4g, want %.4g within %.0f%%", what, got, want, 100*share)
	}
}

// After 20 hours, the long requests that have ended ran about 6 hours on average, not 40.
func TestRequestsStillRunningCountTowardsLifetimes(t *testing.T) {
	var names cluster.Names
	types := []workload.Type{typeOf(&names, "short", 2000, exponential(cluster.Hour)), typeOf(&names, "long", 300, exponential(40*cluster.Hour))}
	outlook := watch(workload.NewPoisson(types, 1), 20*cluster.Hour)
	const limit = 24.0
	for i, wantHours := range []float64{1, 40 * -math.Expm1(-limit/40)} {
		mean, _ := outlook.Lifetimes.OfType(types[i].Request.Type).Moments(cluster.FromHours(limit))
		within(t, types[i].Name()+"'s mean", mean.Hours(), wantHours, 0.05)
	}
}

func TestHeavyTailsMakeTheStayLongerThanTheMean(t *testing.T) {
	var names cluster.Names
	lifetime := workload.Lifetime{Distribution: workload.Lognormal, Mean: cluster.Hour, Variation: 2}
	outlook := watch(workload.NewPoisson([]workload.Type{typeOf(&names, "a", 500, lifetime)}, 2), 150*cluster.Hour)
	classes := outlook.Classes(150 * cluster.Hour)
	if len(classes) != 1 {
		t.Fatalf("%d classes, want 1", len(classes))
	}
	within(t, "the offered load", classes[0].Offered, 500, 0.05)
	within(t, "the stay", classes[0].StayHours, (1+2*2)/2.0, 0.15)
}

func TestDeclaredLifetimesAreDiscountedAsTheyTurnOut(t *testing.T) {
	var names cluster.Names
	for _, ranShare := range []float64{1, 0.3} {
		random, arrivals := numeric.Seed(3).Random(), workload.Recorded{}
		for i := range 5000 {
			r := typeOf(&names, "job", 0, workload.Lifetime{}).Request
			r.DeclaredLifetime = cluster.FromHours(0.1 + random.ExpFloat64())
			lifetime := cluster.Millis(ranShare * float64(r.DeclaredLifetime))
			arrivals = append(arrivals, workload.Arrival{At: cluster.Millis(i) * cluster.Minute, Lifetime: lifetime, Request: &r})
		}
		mean, _ := watch(&arrivals, 5000*cluster.Minute).Lifetimes.PerDeclaredHour()
		within(t, "the share of the declared lifetime that is run", mean, ranShare, 0.1)
	}
}

func TestResamplingKeepsTheLoadAndTheTimeOfDay(t *testing.T) {
	var names cluster.Names
	r, arrivals := typeOf(&names, "a", 0, workload.Lifetime{}).Request, workload.Recorded{}
	for at := cluster.Millis(0); at < 4*cluster.Day; at += 10 * cluster.Second {
		if at%cluster.Day < 6*cluster.Hour {
			arrivals = append(arrivals, workload.Arrival{At: at, Lifetime: cluster.Hour, Request: &r})
		}
	}
	outlook := watch(&arrivals, 4*cluster.Day)
	drawn, previous := outlook.Resample(2*cluster.Day, 0.25, numeric.Seed(4).Random()), outlook.Now
	within(t, "the number of arrivals", float64(len(drawn)), 0.25*2*6*360, 0.01)
	for _, a := range drawn {
		if a.At < previous || a.At%cluster.Day >= 6*cluster.Hour || a.Lifetime != cluster.Hour {
			t.Fatalf("an arrival at %v h for %v h, after one at %v h", a.At.Hours(), a.Lifetime.Hours(), previous.Hours())
		}
		previous = a.At
	}
}

func TestAssumedTypesGiveWayToRealArrivals(t *testing.T) {
	var names cluster.Names
	assumed, actual := typeOf(&names, "assumed", 100, exponential(cluster.Hour)), typeOf(&names, "actual", 0, workload.Lifetime{})
	var history forecast.History
	history.Assume([]workload.Type{assumed, actual}, 5)
	within(t, "the assumed rate", history.Snapshot(0, nil).Outlook(capacity).ArrivalsPerHour(), 100, 0.05)
	now := cluster.Millis(0)
	for range history.Len() {
		now += cluster.Second
		history.Arrived(now, &actual.Request, place.NoAllocation)
	}
	if classes := history.Snapshot(now, nil).Outlook(capacity).Classes(cluster.Day); len(classes) != 1 || classes[0].Request != &actual.Request {
		t.Errorf("the classes are %+v, want only the actual one", classes)
	}
}
