package approx

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/usher/usher/internal/admission/core/policy"
)

// leastSquares is LSTD: it finds the weights θ at which the temporal differences,
// reward + drift·θ, have no covariance with the features.
type leastSquares struct {
	linear
	sums [walkers]equations
	all  equations
}

// equations sums (features, 1) × (drift, reward)ᵀ. The last row, of plain sums, centres the others.
type equations struct {
	products [][]float64
	features []float64
}

func newEquations(size int) equations {
	e := equations{products: make([][]float64, size+1), features: make([]float64, size)}
	for i := range e.products {
		e.products[i] = make([]float64, size+1)
	}
	return e
}

func newLeastSquares(p *problem) *leastSquares {
	l := &leastSquares{linear: newLinear(p)}
	l.all = newEquations(l.size)
	for k := range l.sums {
		l.sums[k] = newEquations(l.size)
	}
	return l
}

func (l *leastSquares) observe(walker int, _ *policy.Valuer, s *step) {
	v, e := l.see(walker, s), &l.sums[walker]
	floats.Add(e.features, v.features)
	for i, row := range e.products {
		feature := 1.0
		if i < l.size {
			feature = v.features[i]
		}
		floats.AddScaled(row[:l.size], feature, v.drift)
		row[l.size] += feature * s.reward
	}
}

func (l *leastSquares) update(memory float64) {
	round, steps := newEquations(l.size), 0.0
	for k, e := range l.sums {
		for i, row := range e.products {
			floats.Add(round.products[i], row)
		}
		floats.Add(round.features, e.features)
		steps += l.views[k].steps
		l.sums[k] = newEquations(l.size)
	}
	if !l.merge(memory) || l.size == 0 {
		return
	}
	// Centring takes out the round's mean revenue, which belongs to its policy and not to any state.
	for i, row := range l.all.products[:l.size] {
		floats.Scale(memory, row)
		floats.Add(row, round.products[i])
		floats.AddScaled(row, -round.features[i]/steps, round.products[l.size])
	}
	if weights, ok := l.solve(); ok {
		const damping = 0.5
		floats.Scale(1-damping, l.weights)
		floats.AddScaled(l.weights, damping, weights)
	}
}

func (l *leastSquares) solve() (weights []float64, ok bool) {
	spreads := l.spreads()
	a, b := mat.NewDense(l.size, l.size, nil), mat.NewVecDense(l.size, nil)
	for i, row := range l.all.products[:l.size] {
		for j, spread := range spreads {
			a.Set(i, j, -row[j]/spreads[i]/spread)
		}
		a.Set(i, i, a.At(i, i)+l.ridges[i])
		b.SetVec(i, row[l.size]/spreads[i])
	}
	var scaled mat.VecDense
	if err := scaled.SolveVec(a, b); err != nil {
		return nil, false
	}
	weights = floats.DivTo(make([]float64, l.size), scaled.RawVector().Data, spreads)
	return weights, floats.Norm(weights, 1) < math.Inf(1)
}
