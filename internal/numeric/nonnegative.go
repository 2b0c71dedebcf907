package numeric

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// NonNegativeFit is a least-squares regression with no negative weight, fed in batches.
// Each batch has an intercept of its own.
type NonNegativeFit struct {
	// moments has a row for each regressor: its products with each one, and then with the target.
	moments [][]float64
	weights []float64
}

// NewNonNegativeFit returns the fit of that many regressors to no data.
func NewNonNegativeFit(regressors int) *NonNegativeFit {
	f := &NonNegativeFit{moments: make([][]float64, regressors), weights: make([]float64, regressors)}
	for i := range f.moments {
		f.moments[i] = make([]float64, regressors+1)
	}
	return f
}

// Update adds a batch, with a column for each regressor, to a share memory of the earlier ones.
// It returns the weights, which hold until the next call.
func (f *NonNegativeFit) Update(memory float64, columns [][]float64, target []float64) []float64 {
	var centred [][]float64
	for _, column := range append(slices.Clip(columns), target) {
		column = slices.Clone(column)
		floats.AddConst(-stat.Mean(column, nil), column)
		centred = append(centred, column)
	}
	for i, row := range f.moments {
		for j := range row {
			row[j] = memory*row[j] + floats.Dot(centred[i], centred[j])
		}
	}
	// Coordinate descent. The ridge shares a weight out among regressors that are alike.
	const sweeps, ridge = 500, 1e-3
	last := len(f.weights)
	for range sweeps {
		for i, row := range f.moments {
			if f.weights[i] = 0; row[i] > 0 {
				f.weights[i] = max((row[last]-floats.Dot(row[:last], f.weights))/(row[i]*(1+ridge)), 0)
			}
		}
	}
	return f.weights
}
