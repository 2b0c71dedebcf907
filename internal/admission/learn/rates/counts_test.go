package rates

import (
	"math"
	"runtime"
	"testing"

	"pgregory.net/rapid"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/testrun"
)

func TestInventsNoPatternFromNoise(t *testing.T) {
	const seeds = 100
	invented := 0
	for seed := range numeric.Seed(seeds) {
		var counts Counts
		hours := 30 + 8*int(seed)
		draw(&counts, small, steady(20), hours, seed.Random())
		m := counts.Fit(at(hours), nil).model(small)
		if m.growth != 0 || !numeric.Within(0.95, 1.05, m.season[:]...) {
			invented++
		}
	}
	if invented > seeds/20 {
		t.Errorf("found a season or a trend in %d of %d steady streams", invented, seeds)
	}
}

func TestRareTypeBorrowsTheSeason(t *testing.T) {
	var counts Counts
	random := numeric.Seed(1).Random()
	draw(&counts, small, daily(100), 240, random)
	draw(&counts, large, daily(0.2), 240, random)
	f := counts.Fit(at(240), nil)
	if ratio := f.PerHour(large, at(246)) / f.PerHour(large, at(258)); ratio < 3 || ratio > 5 {
		t.Errorf("its peak is %.2f times its trough, want about 4", ratio)
	}
}

func TestEventsAreDividedOutAndMultipliedIn(t *testing.T) {
	var counts Counts
	for h := range 100 {
		counts.Add(at(h), large, 10)
		counts.Add(at(h), small, 60)
	}
	counts.Add(at(97), small, 60)
	counts.Add(at(98), small, 120)
	counts.Add(at(99), small, 120)
	f := counts.Fit(at(100), []workload.Event{
		{Type: "small", From: at(97) + 30*cluster.Minute, To: at(101), Factor: 3},
		{Type: "", From: at(110), To: at(120), Factor: 2},
		{Type: "small", From: at(115), To: at(130), Factor: 0.25},
	})
	for _, c := range []struct {
		typ  *cluster.Name
		hour int
		want float64
	}{{small, 100, 180}, {small, 101, 60}, {small, 110, 120}, {small, 115, 30}, {small, 120, 15}, {large, 100, 10}, {large, 115, 20}} {
		if got := f.PerHour(c.typ, at(c.hour)); math.Abs(got-c.want) > 1e-6 {
			t.Errorf("%s at hour %d: %g, want %g", c.typ.Text, c.hour, got, c.want)
		}
	}
}

func TestUsesPartsOfHours(t *testing.T) {
	var counts Counts
	for at := 50 * cluster.Minute; at < 70*cluster.Minute; at += cluster.Second {
		counts.Add(at, small, 1)
	}
	if got := counts.Fit(70*cluster.Minute, nil).PerHour(small, at(2)); math.Abs(got-3600) > 1e-6 {
		t.Errorf("one a second makes %g an hour", got)
	}
}

func TestCloneKeepsItsOwnCounts(t *testing.T) {
	var counts Counts
	counts.Add(0, small, 10)
	clone := counts.Clone()
	counts.Add(0, small, 5)
	clone.Add(0, small, 1)
	if a, b := counts.Fit(at(1), nil).PerHour(small, at(1)), clone.Fit(at(1), nil).PerHour(small, at(1)); math.Abs(a-15)+math.Abs(b-11) > 1e-9 {
		t.Errorf("got %g and %g, want 15 and 11", a, b)
	}
}

func TestJumpOfTheClockCostsNothing(t *testing.T) {
	const later = 1000 * 365 * cluster.Day
	var counts Counts
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	counts.Add(0, small, 500)
	counts.Add(later, small, 7)
	got := counts.Fit(later+cluster.Hour, nil).PerHour(small, later+cluster.Hour)
	runtime.ReadMemStats(&after)
	if bytes := after.TotalAlloc - before.TotalAlloc; math.Abs(got-7) > 1e-9 || bytes > 1<<20 {
		t.Errorf("got %g an hour with %d bytes, want 7", got, bytes)
	}
}

func TestTypesBeyondTheLimitShareAForecast(t *testing.T) {
	var counts Counts
	a, b := &cluster.Name{Index: maxTypes}, &cluster.Name{Index: maxTypes + 1}
	counts.Add(0, a, 2)
	counts.Add(0, b, 8)
	if got := counts.Fit(at(1), nil).PerHour(b, at(1)); math.Abs(got-5) > 1e-9 {
		t.Errorf("got %g, want 5", got)
	}
}

func TestAnyHistoryInAnyOrderGivesTheSameFiniteRate(t *testing.T) {
	testrun.Property(t, func(t *rapid.T) {
		span := rapid.SampledFrom([]cluster.Millis{1, cluster.Hour, 3 * cluster.Day, 17 * cluster.Day}).Draw(t, "span")
		instant := rapid.Map(rapid.Int64Range(-1000, 1000), func(i int64) cluster.Millis { return cluster.Millis(i) * span / 1000 })
		times := rapid.SliceOfN(instant, 0, 600).Draw(t, "times")
		sizes := rapid.SliceOfN(rapid.SampledFrom([]float64{0, 1, 1, 40, 1e9, math.NaN(), -1}), len(times), len(times)).Draw(t, "sizes")
		events := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) workload.Event {
			return workload.Event{
				Type: rapid.SampledFrom([]string{"", "small"}).Draw(t, "type"), From: instant.Draw(t, "from"), To: instant.Draw(t, "to"),
				Factor: rapid.SampledFrom([]float64{0, 1e-300, 0.5, 3, 1e300, math.Inf(1), math.NaN()}).Draw(t, "factor"),
			}
		}), 0, 4).Draw(t, "events")
		var forwards, backwards Counts
		types := []*cluster.Name{small, large}
		for i := range times {
			j := len(times) - 1 - i
			forwards.Add(times[i], types[i%2], sizes[i])
			backwards.Add(times[j], types[j%2], sizes[j])
		}
		now := instant.Draw(t, "now")
		a, b := forwards.Fit(now, events), backwards.Fit(now, events)
		for _, when := range []cluster.Millis{now, now + 5*cluster.Hour, cluster.Forever} {
			if x, y := a.PerHour(small, when), b.PerHour(small, when); x != y || !(x >= 0) || math.IsInf(x, 0) {
				t.Fatalf("got %g and %g", x, y)
			}
		}
	})
}

func TestSeldomTakesHeavyBurstsForASeason(t *testing.T) {
	const seeds, hours = 100, 5 * weekHours
	for _, ordersPerHour := range []float64{0.1, 0.5, 5} {
		invented, ratio := 0, 0.0
		for seed := range numeric.Seed(seeds) {
			var counts Counts
			random, total := seed.Random(), 0.0
			for h := 0.0; h < hours; h += random.ExpFloat64() / ordersPerHour {
				size := math.Ceil(math.Exp(1.5 * random.NormFloat64()))
				counts.Add(cluster.FromHours(h), small, size)
				total += size
			}
			f := counts.Fit(at(hours), nil)
			if !numeric.Within(0.8, 1.25, f.model(small).season[:]...) {
				invented++
			}
			ratio += f.PerHour(small, at(hours+12)) / (total / hours) / seeds
		}
		if invented > seeds/5 || !numeric.Within(0.8, 1.2, ratio) {
			t.Errorf("at %g orders an hour, %d of %d streams have a season, and the forecast is %.2f of the mean", ordersPerHour, invented, seeds, ratio)
		}
	}
}
