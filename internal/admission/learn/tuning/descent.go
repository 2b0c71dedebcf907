package tuning

import (
	"math"

	"github.com/usher/usher/internal/admission/core/order"
	"github.com/usher/usher/internal/numeric"
)

// A knob is one of an order's numbers. A unit is a change of it that matters, and it stays within reach units of the prior.
type knob struct {
	of   func(o *order.Order) *float64
	unit float64
}

const reach = 2.5

var knobs = [...]knob{
	{func(o *order.Order) *float64 { return &o.Reservation.Brevity }, 0.35},
	{func(o *order.Order) *float64 { return &o.Reservation.Length }, 0.28},
	{func(o *order.Order) *float64 { return &o.Reservation.Width }, 0.35},
	{func(o *order.Order) *float64 { return &o.Gap.Brevity }, 0.4},
	{func(o *order.Order) *float64 { return &o.Gap.Length }, 0.28},
	{func(o *order.Order) *float64 { return &o.Gap.Width }, 0.35},
	{func(o *order.Order) *float64 { return &o.Daring }, 0.7},
	{func(o *order.Order) *float64 { return &o.DueFactor }, 0.2},
}

// A step has a number of units for each knob.
type step [len(knobs)]float64

// drawSteps returns steps of one unit up or down on every knob.
func drawSteps(n int, seed numeric.Seed) []step {
	steps, random := make([]step, n), seed.Random()
	for i := range steps {
		for k := range knobs {
			steps[i][k] = float64(2*random.IntN(2) - 1)
		}
	}
	return steps
}

func moved(o order.Order, s step, times float64) order.Order {
	for k, knob := range knobs {
		*knob.of(&o) += times * s[k] * knob.unit
	}
	return o
}

// descend moves an order against the slope that the costs show, of each step forwards and then backwards.
//
// A replay is chaotic: two orders that hardly differ can be a tenth apart. So no single roll-out is believed. Each pair
// moves the order a little, less as they add up, and it is drawn back towards the prior where they say nothing.
// Source: Spall, IEEE Transactions on Automatic Control 37(3), 1992 (simultaneous perturbation).
func descend(o order.Order, steps []step, costs []float64, jobs int) order.Order {
	const (
		curvature             = 0.05 // of the cost, for a unit squared
		priorPairs, mostPairs = 40, 120
		tellingJobs           = 2500 // a shorter window counts for less
		mostSlope             = 0.25
		pull                  = 0.3 // towards the prior, as a share of the curvature
	)
	prior := order.Prior()
	for i, s := range steps {
		gain := min(float64(jobs)/tellingJobs, 1) / float64(min(priorPairs+o.Rollouts/2, mostPairs))
		slope := min(max((costs[2*i]-costs[2*i+1])/2, -mostSlope), mostSlope)
		for k, knob := range knobs {
			units := (*knob.of(&o) - *knob.of(&prior)) / knob.unit
			units = min(max(units-gain*(slope*s[k]/curvature+pull*units), -reach), reach)
			*knob.of(&o) = math.Round(1000*(*knob.of(&prior)+units*knob.unit)) / 1000
		}
		o.Rollouts += 2
	}
	return o
}

// Differ reports whether two orders are far enough apart for one to replace the other.
func Differ(a, b order.Order) bool {
	const units, ratio = 0.3, 1.1
	for _, knob := range knobs {
		if math.Abs(*knob.of(&a)-*knob.of(&b)) > units*knob.unit {
			return true
		}
	}
	apart := func(x, y float64) bool { return max(x, y) > ratio*min(x, y) }
	return apart(float64(a.DueMillis), float64(b.DueMillis)) || apart(a.WideShare, b.WideShare)
}
