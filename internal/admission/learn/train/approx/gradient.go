package approx

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/usher/usher/internal/admission/core/policy"
)

// gradient moves the weights once for each step, along its features and by its temporal difference:
//
//	θ ← θ + β × difference × φ
//
// Some features change thousands of times as fast as others, and no one β suits both. So φ is
// centred, and taken in coordinates in which all move equally fast, and apart. The steps of a
// round are taken in random order, since a run of like ones would carry θ away.
type gradient struct {
	linear
	// whitening is the inverse of the features' motion per hour. It is nil in the first round.
	whitening *mat.SymDense
	lessons   [walkers][]lesson
	random    *rand.Rand
}

// A lesson is a step in terms of the features.
type lesson struct {
	direction, drift []float64
	reward           float64
}

func newGradient(p *problem) *gradient {
	return &gradient{linear: newLinear(p), random: p.Seed.Named("order").Random()}
}

func (g *gradient) observe(walker int, _ *policy.Valuer, s *step) {
	if v := g.see(walker, s); g.whitening != nil {
		g.lessons[walker] = append(g.lessons[walker], lesson{g.whitened(v.features), slices.Clone(v.drift), s.reward})
	}
}

func (g *gradient) whitened(vector []float64) []float64 {
	var product mat.VecDense
	product.MulVec(g.whitening, mat.NewVecDense(g.size, vector))
	return product.RawVector().Data
}

func (g *gradient) update(memory float64) {
	hours := 0.0
	for k := range g.views {
		hours += g.views[k].hours
	}
	if lessons := slices.Concat(g.lessons[:]...); len(lessons) > 0 {
		// A round covers only part of the way to its fixed point, which damps policy iteration.
		g.descend(lessons, 4*(1-memory), hours)
	}
	g.lessons = [walkers][]lesson{}
	if g.merge(memory) && g.size > 0 {
		g.whiten()
	}
}

func (g *gradient) descend(lessons []lesson, pace, hours float64) {
	// Centring takes out the round's mean revenue, which belongs to its policy and not to any state.
	mean, share := lesson{direction: make([]float64, g.size), drift: make([]float64, g.size)}, 1/float64(len(lessons))
	for _, l := range lessons {
		floats.AddScaled(mean.direction, share, l.direction)
		floats.AddScaled(mean.drift, share, l.drift)
		mean.reward += share * l.reward
	}
	weights := slices.Clone(g.weights)
	for _, n := range g.random.Perm(len(lessons)) {
		l := &lessons[n]
		floats.Sub(l.direction, mean.direction)
		floats.Sub(l.drift, mean.drift)
		// A move that would overshoot its own difference is cut short.
		beta := min(pace/hours, 1/math.Abs(floats.Dot(l.direction, l.drift)))
		floats.AddScaled(weights, beta*(l.reward-mean.reward+floats.Dot(l.drift, weights)), l.direction)
	}
	pull := make([]float64, g.size)
	for i, spread := range g.spreads() {
		if !math.IsInf(spread, 1) {
			pull[i] = g.ridges[i] * spread * spread / g.hours * weights[i]
		}
	}
	floats.AddScaled(weights, -pace, g.whitened(pull))
	if floats.Norm(weights, 1) < math.Inf(1) {
		g.weights = weights
	}
}

func (g *gradient) whiten() {
	// Where the ridge decides a weight, this keeps its pull to a share of that weight.
	const caution = 2
	spreads, scaled := g.spreads(), mat.NewSymDense(g.size, nil)
	for i := range g.size {
		for j := range i + 1 {
			scaled.SetSym(i, j, g.motion.At(i, j)/spreads[i]/spreads[j])
		}
		scaled.SetSym(i, i, scaled.At(i, i)+caution*g.ridges[i])
	}
	var factors mat.Cholesky
	if !factors.Factorize(scaled) || factors.InverseTo(scaled) != nil {
		return
	}
	for i := range g.size {
		for j := range i + 1 {
			scaled.SetSym(i, j, scaled.At(i, j)/spreads[i]/spreads[j]*g.hours)
		}
	}
	g.whitening = scaled
}
