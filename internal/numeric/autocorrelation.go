package numeric

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// PartialAutocorrelations returns, for lags from 1, how much a value says of the one that many steps
// later once the steps between are known. A Markov series has none past lag 1. It solves the
// Yule-Walker equations by the Durbin-Levinson recursion, for at most a quarter of the series' length.
// It returns nothing for a series that never varies.
func PartialAutocorrelations(series []float64, lags int) []float64 {
	n := len(series)
	if lags = min(lags, n/4); lags < 1 || floats.Min(series) == floats.Max(series) {
		return nil
	}
	centred := slices.Clone(series)
	floats.AddConst(-stat.Mean(series, nil), centred)
	floats.Scale(1/floats.Norm(centred, 2), centred)

	var correlations, weights, partials []float64 // weights are those of the best predictor so far
	unexplained := 1.0
	for lag := 1; lag <= lags; lag++ {
		correlation := floats.Dot(centred[lag:], centred[:n-lag])
		partial := (correlation - floats.Dot(weights, reversed(correlations))) / unexplained
		if math.IsNaN(partial) {
			break // the variation is below what a float can hold
		}
		floats.AddScaled(weights, -partial, reversed(weights))
		correlations, weights, partials = append(correlations, correlation), append(weights, partial), append(partials, partial)
		unexplained *= 1 - partial*partial
	}
	return partials
}

// AutocorrelationBand returns two standard errors of a partial autocorrelation that is truly 0,
// in a series of n values: 2/√n.
func AutocorrelationBand(n int) float64 { return 2 / math.Sqrt(float64(n)) }

func reversed(values []float64) []float64 {
	values = slices.Clone(values)
	slices.Reverse(values)
	return values
}
