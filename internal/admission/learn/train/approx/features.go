package approx

import (
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/policy"
)

// features lays out the basis functions, and so a vector of their weights.
type features struct {
	problem *problem
	curves  []curveLayout
	size    int
	// ridges says how hard each weight is drawn towards 0, as a share of its feature's motion.
	ridges []float64
}

// A resource's rent is shared by all types and so is well known. What sets one type or one
// state apart rests on less evidence.
const (
	rentRidge  = 0.001
	stateRidge = 0.03
	typeRidge  = 0.3
)

// A curveLayout is the basis functions of one measure: the first powers of it, then its caps.
type curveLayout struct {
	measure policy.Measure
	powers  int
	caps    []float64
	first   int // its place among the weights
}

func newFeatures(p *problem) *features {
	f := &features{problem: p}
	// Booked hours are usage weighted by how long it will last. Without them or the counts,
	// an hour's request would be charged as much as a month's.
	booked := p.uses(Usage) || !p.uses(Counts) || len(p.arriving) > mostCounted
	add := func(m policy.Measure, ridge float64, powers int, unit float64, multiples ...float64) {
		c := curveLayout{measure: m, powers: powers, first: f.size}
		for _, multiple := range multiples {
			c.caps = append(c.caps, rounded(unit*multiple))
		}
		f.curves, f.size = append(f.curves, c), f.size+powers+len(multiples)
		f.ridges = append(f.ridges, slices.Repeat([]float64{ridge}, f.size-c.first)...)
	}
	if p.uses(Counts) {
		ridge := stateRidge
		if booked {
			ridge = typeRidge
		}
		for _, t := range p.arriving[:min(len(p.arriving), mostCounted)] {
			add(policy.Running.Of(t.Name()), ridge, 2, 0)
		}
	}
	if p.uses(Admissible) {
		for _, t := range p.gauged() {
			add(policy.Slots.Of(t.Name()), stateRidge, 0, float64(t.Request.Count), 1, 2, 4, 8, 16)
		}
	}
	spec := p.scenario.Cluster
	for _, j := range p.scarce() {
		if booked {
			add(policy.Booked.Of(spec.Resources[j]), rentRidge, 1, 0)
		}
		if p.uses(Usage) {
			// The free amount swings by about the root of the cluster's size.
			swing := spec.Capacity()[j].Float() / math.Sqrt(float64(spec.Nodes()))
			add(policy.Free.Of(spec.Resources[j]), stateRidge, 1, swing, 0.125, 0.25, 0.5, 1)
		}
	}
	return f
}

// addChange adds weight × (φ(to) − φ(from)) to sum.
func (f *features) addChange(sum []float64, weight float64, from, to []float64) {
	for k, y := range to {
		x := from[k]
		if x == y {
			continue
		}
		c := &f.curves[k]
		if c.powers > 0 {
			sum[c.first] += weight * (y - x)
		}
		if c.powers > 1 {
			sum[c.first+1] += weight * (y - x) * (y + x)
		}
		for i, limit := range c.caps {
			if x < limit || y < limit {
				sum[c.first+c.powers+i] += weight * (min(y, limit) - min(x, limit))
			}
		}
	}
}

// rule returns the value function with those weights. However it is stretched, a unit of room
// is worth the same in the corresponding state.
func (f *features) rule(weights []float64, s stretch, round func(float64) float64) *policy.Basis {
	b := &policy.Basis{}
	var measures []policy.Measure
	for _, c := range f.curves {
		curve := policy.Curve{Measure: c.measure}
		if c.powers > 0 {
			curve.Linear = round(weights[c.first])
		}
		if c.powers > 1 {
			curve.Square = round(weights[c.first+1] / s.nodes)
		}
		for i, limit := range c.caps {
			if weight := weights[c.first+c.powers+i]; weight != 0 {
				curve.Caps, curve.CapWeights = append(curve.Caps, round(limit*s.room)), append(curve.CapWeights, round(weight))
			}
		}
		b.Curves, measures = append(b.Curves, curve), append(measures, c.measure)
	}
	b.Frame = f.problem.frame(measures)
	return b
}

func (f *features) valuer(weights []float64) *policy.Valuer {
	return f.rule(weights, stretch{1, 1}, func(x float64) float64 { return x }).Valuer()
}

func (f *features) snapshot(weights []float64) candidate {
	weights = slices.Clone(weights)
	return func(s stretch) policy.Rule {
		b := f.rule(weights, s, rounded)
		b.Curves = slices.DeleteFunc(b.Curves, func(c policy.Curve) bool { return c.Linear == 0 && c.Square == 0 && len(c.Caps) == 0 })
		return b
	}
}
