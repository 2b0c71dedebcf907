package tuning

import (
	"math"
	"testing"

	"github.com/usher/usher/internal/admission/core/order"
	"github.com/usher/usher/internal/numeric"
)

func TestDescentFindsTheBetterOrderThroughNoise(t *testing.T) {
	best, o, noise := moved(order.Prior(), step{0, 0, 2}, 1), order.Prior(), numeric.Seed(1).Random()
	distance := func(o order.Order) (squared float64) {
		for _, knob := range knobs {
			squared += math.Pow((*knob.of(&o)-*knob.of(&best))/knob.unit, 2)
		}
		return squared
	}
	for round := range 40 {
		steps := drawSteps(5, numeric.Seed(2).Child(round))
		var costs []float64
		for _, s := range steps {
			costs = append(costs, 0.025*distance(moved(o, s, 1))+0.1*noise.NormFloat64(), 0.025*distance(moved(o, s, -1))+0.1*noise.NormFloat64())
		}
		o = descend(o, steps, costs, windowJobs)
	}
	if err := o.Check(); err != nil || distance(o) > 1 {
		t.Errorf("it ends %.1f units squared from the best, and began 4 from it: %v", distance(o), err)
	}
}

func TestTheTailsPriceRisesAsItsAllowanceIsUsed(t *testing.T) {
	priceWith := func(late int) float64 {
		outcomes := make([]outcome, 1000)
		for i := range outcomes {
			outcomes[i] = outcome{share: 0.5, usualWait: 1000, ownWait: 900, ownSlowdown: 2}
			if i < late {
				outcomes[i].ownWait = 2000
			}
		}
		g := newGoal(outcomes)
		g.weigh(outcomes)
		return g.price
	}
	if none, half, all := priceWith(0), priceWith(5), priceWith(10); none >= half || 2*half >= all {
		t.Errorf("the prices are %g, %g and %g", none, half, all)
	}
}
