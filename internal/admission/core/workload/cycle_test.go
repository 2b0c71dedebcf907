package workload_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/numeric"
)

const week = 7 * cluster.Day

func kind(index int, perHour float64) workload.Type {
	return workload.Type{Request: cluster.Request{Type: &cluster.Name{Index: index}}, ArrivalsPerHour: perHour, Lifetime: families[0]}
}

// officeHours has 2.8 times the mean rate from noon on working days, and none otherwise.
func officeHours(index int, perHour float64) workload.Type {
	t := kind(index, perHour)
	t.ByHour, t.ByWeekday = slices.Concat(make([]float64, 12), slices.Repeat([]float64{2}, 12)), []float64{1.4, 1.4, 1.4, 1.4, 1.4, 0, 0}
	return t
}

func TestASteadyStreamDrawsAGapATypeAndALifetimeAndNoMore(t *testing.T) {
	one := kind(0, 4)
	one.MeanBatch = 1
	stream, random, now := workload.NewPoisson([]workload.Type{one, officeHours(1, 0)}, 5), numeric.Seed(5).Random(), 0.0
	for range 100 {
		now += random.ExpFloat64() * (float64(cluster.Hour) / 4)
		random.Float64()
		if a, lifetime := stream.Next(), one.Lifetime.Draw(random); a.At != cluster.Millis(now) || a.Lifetime != lifetime {
			t.Fatalf("got %+v, want a lifetime of %d at %.0f", a, lifetime, now)
		}
	}
}

func TestBatchesAreGeometricAndKeepTheRate(t *testing.T) {
	const hours = 20_000
	types := []workload.Type{kind(0, 8), kind(1, 2)}
	types[0].MeanBatch = 4
	var arrivals [2]float64
	sizes := map[cluster.Millis]int{}
	stream := workload.NewPoisson(types, 1)
	for a := stream.Next(); a.At < hours*cluster.Hour; a = stream.Next() {
		if arrivals[a.Request.Type.Index]++; a.Request.Type.Index == 0 {
			sizes[a.At]++
		}
	}
	shares := map[int]float64{}
	for _, size := range sizes {
		shares[size] += 1 / float64(len(sizes))
	}
	for size := 1; size <= 5; size++ {
		if want := math.Pow(0.75, float64(size-1)) / 4; math.Abs(shares[size]-want) > 0.01 {
			t.Errorf("%.3f of the batches have %d, want %.3f", shares[size], size, want)
		}
	}
	if math.Abs(arrivals[0]/hours-8) > 0.2 || math.Abs(arrivals[1]/hours-2) > 0.05 {
		t.Errorf("%v arrived in %d hours", arrivals, hours)
	}
}

func TestRatesFollowTheHourAndTheWeekday(t *testing.T) {
	const weeks = 50
	types := []workload.Type{officeHours(0, 10), kind(1, 5)}
	start := cluster.Millis(time.Date(2026, 3, 4, 9, 30, 0, 0, time.UTC).UnixMilli())
	monday := cluster.Millis(time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC).UnixMilli())
	for zero, stream := range map[cluster.Millis]*workload.Poisson{
		monday: workload.NewPoisson(types, 1),
		start:  workload.NewPoissonFrom(workload.OnUnixClock(types), start, 2),
	} {
		var perHour [2]float64
		for a := stream.Next(); a.At < weeks*week; a = stream.Next() {
			perHour[a.Request.Type.Index] += 1 / (weeks * week).Hours()
			at := time.UnixMilli(int64(zero + a.At)).UTC()
			if a.Request.Type.Index == 0 && (at.Hour() < 12 || at.Weekday() == time.Saturday || at.Weekday() == time.Sunday) {
				t.Fatalf("one arrived on %s", at.Format(time.RFC1123))
			}
		}
		if math.Abs(perHour[0]-10) > 0.15 || math.Abs(perHour[1]-5) > 0.1 {
			t.Errorf("the mean rates are %v", perHour)
		}
	}
}

func TestAStreamTooThinToArriveEnds(t *testing.T) {
	if a := workload.NewPoisson([]workload.Type{officeHours(0, 1e-30)}, 1).Next(); a.At != cluster.Forever {
		t.Errorf("got %+v", a)
	}
}
