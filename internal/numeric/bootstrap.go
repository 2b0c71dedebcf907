package numeric

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

const resamples = 2000

// BlockBootstrap returns Σ part / Σ whole over two paired time series, with its 95% interval.
// It resamples blocks of that many steps, which wrap around the end, so that what is correlated
// within a block stays together. There must be room for two blocks, and Σ whole must be above 0.
//
// With few blocks the resamples spread too little, so the interval is Student's, on their
// standard error with Bessel's correction.
func BlockBootstrap(part, whole []float64, block int, seed Seed) Interval {
	ratio, residuals := ratioResiduals(part, whole)
	n := len(residuals)
	running := floats.CumSum(make([]float64, 2*n+1), append(append([]float64{0}, residuals...), residuals...))
	random, sums := seed.Random(), make([]float64, resamples)
	for i := range sums {
		for left := n; left > 0; left -= block {
			start := random.IntN(n)
			sums[i] += running[start+min(block, left)] - running[start]
		}
	}
	blocks := float64(n) / float64(block)
	standardError := stat.StdDev(sums, nil) / floats.Sum(whole) * math.Sqrt(blocks/(blocks-1))
	half := distuv.StudentsT{Sigma: 1, Nu: blocks - 1}.Quantile(0.975) * standardError
	return Interval{ratio, ratio - half, ratio + half}
}

// BlockLength returns the steps that a block of BlockBootstrap needs to be nearly independent of
// the next: twice the integrated autocorrelation time 1 + 2 Σ ρ(lag), summed while ρ is positive.
// A straight trend is taken out first. It is drift, not memory, and it already widens the interval.
func BlockLength(part, whole []float64) int {
	_, residuals := ratioResiduals(part, whole)
	detrend(residuals)
	n, variance := len(residuals), floats.Dot(residuals, residuals)
	steps := 1.0
	for lag := 1; lag < n; lag++ {
		covariance := floats.Dot(residuals[lag:], residuals[:n-lag])
		if covariance <= 0 {
			break
		}
		steps += 2 * covariance / variance
	}
	return int(math.Ceil(2 * steps))
}

func detrend(series []float64) {
	steps := floats.Span(make([]float64, len(series)), 0, 1)
	start, slope := stat.LinearRegression(steps, series, nil, false)
	floats.AddConst(-start, series)
	floats.AddScaled(series, -slope, steps)
}

// ratioResiduals returns the ratio of the sums, and what it leaves unexplained at each step.
// To first order, the ratio's error is the sum of those over Σ whole.
func ratioResiduals(part, whole []float64) (ratio float64, residuals []float64) {
	ratio = floats.Sum(part) / floats.Sum(whole)
	return ratio, floats.AddScaledTo(make([]float64, len(part)), part, -ratio, whole)
}
