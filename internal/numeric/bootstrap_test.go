package numeric_test

import (
	"math"
	"slices"
	"testing"

	"github.com/usher/usher/internal/numeric"
)

// autoregressive returns a series of mean 1 whose neighbours have that correlation.
func autoregressive(seed numeric.Seed, steps int, correlation float64) []float64 {
	random, series := seed.Random(), make([]float64, steps)
	x := random.NormFloat64()
	for i := range series {
		x = correlation*x + math.Sqrt(1-correlation*correlation)*random.NormFloat64()
		series[i] = 1 + x
	}
	return series
}

func TestBlocksRestoreTheCoverageThatCorrelationTakes(t *testing.T) {
	const trials, steps = 200, 400
	whole := slices.Repeat([]float64{2}, steps)
	var withBlocks, without int
	for i := range trials {
		seed := numeric.Seed(1).Child(i)
		part := autoregressive(seed, steps, 0.8)
		covers := func(block int) bool {
			interval := numeric.BlockBootstrap(part, whole, block, seed.Named("bootstrap"))
			return interval.Low <= 0.5 && 0.5 <= interval.High
		}
		if covers(numeric.BlockLength(part, whole)) {
			withBlocks++
		}
		if covers(2) {
			without++
		}
	}
	if withBlocks < 0.87*trials || without > 0.75*trials {
		t.Errorf("of %d intervals, %d cover with blocks of the chosen length and %d with blocks of two", trials, withBlocks, without)
	}
}

func TestBlockLengthFollowsTheCorrelationAndNotATrend(t *testing.T) {
	const steps = 20_000
	part := autoregressive(1, steps, 0.8) // its autocorrelation time is (1 + 0.8) / (1 - 0.8) = 9
	for i := range part {
		part[i] += 5 * float64(i) / steps
	}
	if got := numeric.BlockLength(part, slices.Repeat([]float64{1}, steps)); got < 15 || got > 24 {
		t.Errorf("block length %d, want about 18", got)
	}
}

func TestAConstantRatioIsCertain(t *testing.T) {
	part, whole := []float64{1, 2, 3, 4, 5, 6}, []float64{2, 4, 6, 8, 10, 12}
	if got := numeric.BlockBootstrap(part, whole, numeric.BlockLength(part, whole), 1); got != (numeric.Interval{Mean: 0.5, Low: 0.5, High: 0.5}) {
		t.Errorf("got %+v", got)
	}
}
