package backtest_test

import (
	"math"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/testrun"
)

var (
	exponential = workload.Lifetime{Distribution: workload.Exponential, Mean: cluster.Hour}
	lognormal   = workload.Lifetime{Distribution: workload.Lognormal, Mean: cluster.Hour, Variation: 3}
	pareto      = workload.Lifetime{Distribution: workload.Pareto, Mean: cluster.Hour, Shape: 1.5}
)

// twoTiers offers 24 cpu on average, half of it at four times the other's price.
func twoTiers(seed numeric.Seed, hours float64, lifetime workload.Lifetime) *workload.Trace {
	trace, random := &workload.Trace{}, seed.Random()
	for now := 0.0; now < hours; now += random.ExpFloat64() / 24 {
		tier := random.IntN(2)
		add(trace, now, lifetime.Draw(random).Hours(), []string{"cheap", "dear"}[tier], []float64{1, 4}[tier], 1)
	}
	return trace
}

// The interval should hold the mean gain over many traces of the same length and demand.
func TestIntervalCoverage(t *testing.T) {
	testrun.Long(t)
	const traces, hours = 200, 200
	for _, c := range []struct {
		lifetime workload.Lifetime
		least    float64
	}{{exponential, 0.92}, {lognormal, 0.92}, {pareto, 0.92}} {
		t.Run(string(c.lifetime.Distribution), func(t *testing.T) {
			t.Parallel()
			gains, mean := make([]backtest.Gain, traces), 0.0
			for i := range gains {
				trace := twoTiers(numeric.Seed(7).Child(i), hours, c.lifetime)
				gains[i] = run(t, trace, nodes(2, 8), priceFloor{price: 2, fullness: 0.75}.options()).Gain
				mean += *gains[i].Share / traces
			}
			covered, width, squares := 0, 0.0, 0.0
			for _, gain := range gains {
				if gain.Low != nil && *gain.Low <= mean && mean <= *gain.High {
					covered++
					width += *gain.High - *gain.Low
				}
				squares += (*gain.Share - mean) * (*gain.Share - mean)
			}
			coverage := float64(covered) / traces
			t.Logf("coverage %.3f of a mean gain of %.3f", coverage, mean)
			if excess := width / float64(covered) / (2 * 1.96 * math.Sqrt(squares/traces)); coverage < c.least || excess > 2 {
				t.Errorf("want %v or more, and the width is %.1f times what that needs", c.least, excess)
			}
		})
	}
}

func TestNoIntervalWhenRequestsOutlastTheTrace(t *testing.T) {
	lasting := workload.Lifetime{Distribution: workload.Fixed, Mean: 1000 * cluster.Hour}
	gain := run(t, twoTiers(1, 100, lasting), nodes(200, 8), priceFloor{price: 2, fullness: 0.2}.options()).Gain
	if gain.Share == nil || gain.Low != nil || gain.Blocks >= backtest.MinBlocks {
		t.Errorf("got an interval from %d blocks, though nothing ever departs", gain.Blocks)
	}
}
