package rates

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/numeric"
)

var (
	small = &cluster.Name{Index: 0, Text: "small"}
	large = &cluster.Name{Index: 1, Text: "large"}
)

// A curve is a true rate, by hour.
type curve func(hour int) float64

func steady(rate float64) curve { return func(int) float64 { return rate } }

func daily(mean float64) curve {
	return func(h int) float64 { return mean * (1 + 0.6*math.Sin(2*math.Pi*float64(h)/24)) }
}

func at(hour int) cluster.Millis { return cluster.Millis(hour) * cluster.Hour }

func draw(c *Counts, typ *cluster.Name, rate curve, hours int, random *rand.Rand) {
	for h := range hours {
		if rate(h) > 0 {
			c.Add(at(h), typ, distuv.Poisson{Lambda: rate(h), Src: random}.Rand())
		}
	}
}

// miss returns the error over the hours ahead, as a share of the true arrivals.
func miss(f *Forecast, typ *cluster.Name, truth curve, from, hours int) float64 {
	var missed, total float64
	for h := from; h < from+hours; h++ {
		missed, total = missed+math.Abs(f.PerHour(typ, at(h)+cluster.Hour/2)-truth(h)), total+truth(h)
	}
	return missed / total
}

func TestFindsTheTrueRate(t *testing.T) {
	during := func(from, to int, inside, outside curve) curve {
		return func(h int) float64 {
			if h >= from && h < to {
				return inside(h)
			}
			return outside(h)
		}
	}
	office := func(h int) float64 {
		if h/24%7 >= 5 || h%24 < 8 || h%24 >= 18 {
			return 0
		}
		return 100
	}
	const never = 1 << 30
	for _, c := range []struct {
		name         string
		seen, truth  curve // truth is seen, if nil
		hours, ahead int
		within       float64
	}{
		{"one hour", steady(400), nil, 1, 24, 0.07},
		{"steady", steady(100), nil, 500, 24, 0.02},
		{"rare", steady(0.2), nil, 800, 24, 0.25},
		{"two days of a cycle", daily(100), nil, 48, 24, 0.09},
		{"a week of a cycle", daily(100), nil, 168, 24, 0.05},
		{"office hours", office, nil, 3*168 + 100, 168, 0.10},
		{"growth", func(h int) float64 { return 200 * math.Pow(1.05, float64(h)/24) }, nil, 400, 48, 0.03},
		{"six hours after a rise", during(300, never, daily(200), daily(100)), nil, 306, 24, 0.17},
		{"six hours after a fall", during(300, never, steady(30), steady(100)), nil, 306, 24, 0.15},
		{"a new type", during(300, never, steady(100), during(0, 1, steady(5), steady(0))), nil, 306, 24, 0.17},
		{"after a burst", during(297, 298, steady(5000), daily(100)), daily(100), 300, 24, 0.12},
		{"after an outage", during(270, 299, steady(0), daily(100)), daily(100), 300, 24, 0.06},
		{"in an outage", during(297, 300, steady(0), daily(100)), daily(100), 300, 24, 0.06},
	} {
		if c.truth == nil {
			c.truth = c.seen
		}
		const seeds = 20
		mean := 0.0
		for seed := range numeric.Seed(seeds) {
			var counts Counts
			draw(&counts, small, c.seen, c.hours, seed.Random())
			mean += miss(counts.Fit(at(c.hours), nil), small, c.truth, c.hours, c.ahead) / seeds
		}
		if t.Logf("%s: %.3f", c.name, mean); !(mean <= c.within) {
			t.Errorf("%s: off by %.3f of the true rate, want at most %.3f", c.name, mean, c.within)
		}
	}
}

func BenchmarkFitTenTypes(b *testing.B) {
	var counts Counts
	for i := range 10 {
		draw(&counts, &cluster.Name{Index: i}, daily(100), 5*168, numeric.Seed(i).Random())
	}
	for b.Loop() {
		counts.Fit(at(5*168), nil)
	}
}
