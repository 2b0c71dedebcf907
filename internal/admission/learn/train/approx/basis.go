package approx

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/train/setup"
)

// LeastSquares fits basis functions by least-squares temporal differences.
func LeastSquares(ctx context.Context, s *workload.Scenario, o setup.Options) policy.Rule {
	p := newProblem(s, o)
	return p.choose(ctx, p.learn(ctx, newLeastSquares(p), learningShare*o.Budget))
}

// Gradient fits basis functions by the stochastic gradient of Feldman et al., §3.2.
func Gradient(ctx context.Context, s *workload.Scenario, o setup.Options) policy.Rule {
	p := newProblem(s, o)
	return p.choose(ctx, p.learn(ctx, newGradient(p), learningShare*o.Budget))
}

// linear is what the two ways to fit basis functions share.
type linear struct {
	*features
	weights []float64
	views   [walkers]view
	// motion is Σ Δφ Δφᵀ over the expected moves: how fast, and how much together, the features change.
	motion *mat.SymDense
	// reach is, for each capped feature, what its motion would be without the cap.
	reach []float64
	hours float64 // over which those were summed
}

// A view is one walker's latest step in terms of the features, and its sums over the round.
type view struct {
	// centre is the mean reading of the round before. Features are taken from those of it.
	centre []float64
	// features are those at the start of the step.
	features []float64
	// drift is what multiplies the weights in the step's temporal difference.
	drift, scratch []float64

	steps, hours float64
	readings     []float64
	motion       *mat.SymDense
	reach        []float64
}

func newLinear(p *problem) linear {
	l := linear{features: newFeatures(p)}
	vector := func() []float64 { return make([]float64, l.size) }
	l.weights, l.reach, l.motion = vector(), vector(), mat.NewSymDense(max(l.size, 1), nil)
	for k := range l.views {
		l.views[k] = view{
			features: vector(), drift: vector(), scratch: vector(), reach: vector(),
			readings: make([]float64, len(l.curves)), motion: mat.NewSymDense(max(l.size, 1), nil),
		}
	}
	return l
}

func (l *linear) valuer() *policy.Valuer { return l.features.valuer(l.weights) }
func (l *linear) snapshot() candidate    { return l.features.snapshot(l.weights) }

// see brings a walker's view up to a step.
func (l *linear) see(walker int, s *step) *view {
	v := &l.views[walker]
	if v.centre == nil {
		v.centre = slices.Clone(s.start)
	}
	clear(v.features)
	l.addChange(v.features, 1, v.centre, s.start)
	clear(v.drift)
	for _, m := range s.moves {
		l.addChange(v.drift, m.weight, m.from, m.to)
	}
	l.addChange(v.drift, -l.problem.discountRate*s.hours, v.centre, s.probed)

	const motionEvery = 16 // it only scales the features, so a sample will do
	if int(v.steps)%motionEvery == 0 {
		for _, m := range s.moves[1:] {
			if m.weight > 0 {
				l.addMotion(v, motionEvery*m.weight, m)
			}
		}
		for _, o := range s.arrivals {
			if o.unmoved > 0 { // and as many depart
				l.addMotion(v, 2*motionEvery*o.unmoved, move{from: s.probed, to: o.after})
			}
		}
	}
	floats.Add(v.readings, s.start)
	v.steps, v.hours = v.steps+1, v.hours+s.hours
	return v
}

func (l *linear) addMotion(v *view, weight float64, m move) {
	clear(v.scratch)
	l.addChange(v.scratch, 1, m.from, m.to)
	v.motion.SymRankOne(v.motion, weight, mat.NewVecDense(l.size, v.scratch))
	for k, c := range l.curves {
		for i := range c.caps {
			v.reach[c.first+c.powers+i] += weight * (m.to[k] - m.from[k]) * (m.to[k] - m.from[k])
		}
	}
}

// merge ends the views' round, and reports whether there was a step in it.
func (l *linear) merge(memory float64) bool {
	centre, steps := make([]float64, len(l.curves)), 0.0
	l.motion.ScaleSym(memory, l.motion)
	floats.Scale(memory, l.reach)
	l.hours *= memory
	for k := range l.views {
		v := &l.views[k]
		floats.Add(centre, v.readings)
		floats.Add(l.reach, v.reach)
		l.motion.AddSym(l.motion, v.motion)
		steps, l.hours = steps+v.steps, l.hours+v.hours
		clear(v.readings)
		clear(v.reach)
		v.motion.Zero()
		v.steps, v.hours = 0, 0
	}
	if steps == 0 {
		return false
	}
	floats.Scale(1/steps, centre)
	for k := range l.views {
		l.views[k].centre = centre
	}
	return true
}

// spreads returns the size of each feature's moves, by which it is scaled. A cap that seldom
// binds counts as larger than it is, or a few visits would give it a large weight. A feature
// that never moves counts as infinite, and so gets none.
func (l *linear) spreads() []float64 {
	const reachShare = 0.1
	spreads := make([]float64, l.size)
	for i := range spreads {
		spreads[i] = cmp.Or(math.Sqrt(l.motion.At(i, i)+reachShare*l.reach[i]), math.Inf(1))
	}
	return spreads
}
