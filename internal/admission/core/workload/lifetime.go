package workload

import (
	"math"
	"math/rand/v2"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Distribution names a family of lifetimes, as a scenario spells it.
type Distribution string

// The families of lifetimes.
const (
	Exponential Distribution = "exponential"
	Lognormal   Distribution = "lognormal"
	Pareto      Distribution = "pareto"
	Fixed       Distribution = "fixed"
)

// Lifetime is the distribution of a type's run time.
type Lifetime struct {
	Distribution Distribution
	Mean         cluster.Millis
	// Variation is the standard deviation over the mean, for Lognormal: above 0.
	Variation float64
	// Shape is the tail index α, for Pareto: above 1, and the smaller the heavier.
	Shape float64
}

// Draw returns one lifetime, of a millisecond at least.
func (l *Lifetime) Draw(random *rand.Rand) cluster.Millis {
	ratio := 1.0
	switch l.Distribution {
	case Exponential:
		ratio = random.ExpFloat64()
	case Lognormal:
		variance := l.logVariance()
		ratio = math.Exp(math.Sqrt(variance)*random.NormFloat64() - variance/2)
	case Pareto:
		ratio = l.paretoFloor() * math.Exp(random.ExpFloat64()/l.Shape)
	case Fixed:
	}
	return l.times(ratio)
}

// DrawRunning returns the whole lifetime of a request found running at a random instant.
// Long ones are found more often, so the density is the lifetime's own times its length.
func (l *Lifetime) DrawRunning(random *rand.Rand) cluster.Millis {
	ratio := 1.0
	switch l.Distribution {
	case Exponential:
		ratio = random.ExpFloat64() + random.ExpFloat64()
	case Lognormal:
		variance := l.logVariance()
		ratio = math.Exp(math.Sqrt(variance)*random.NormFloat64() + variance/2)
	case Pareto:
		ratio = l.paretoFloor() * math.Exp(random.ExpFloat64()/(l.Shape-1))
	case Fixed:
	}
	return l.times(ratio)
}

// Outstanding returns the share of the running requests that still run span later:
// E[max(L − span, 0)] / E[L]. It is how much a cluster remembers of its past.
func (l *Lifetime) Outstanding(span cluster.Millis) float64 {
	x := float64(span) / float64(l.Mean)
	switch l.Distribution {
	case Lognormal:
		sigma := math.Sqrt(l.logVariance())
		above := func(z float64) float64 { return math.Erfc(z/math.Sqrt2) / 2 }
		return above(math.Log(x)/sigma-sigma/2) - x*above(math.Log(x)/sigma+sigma/2)
	case Pareto:
		if floor := l.paretoFloor(); x > floor {
			return math.Pow(floor/x, l.Shape-1) / l.Shape
		}
		return 1 - x
	case Fixed:
		return max(1-x, 0)
	default:
		return math.Exp(-x)
	}
}

func (l *Lifetime) logVariance() float64 { return math.Log1p(l.Variation * l.Variation) }

// paretoFloor is the shortest lifetime over the mean.
func (l *Lifetime) paretoFloor() float64 { return (l.Shape - 1) / l.Shape }

func (l *Lifetime) times(ratio float64) cluster.Millis {
	if millis := ratio*float64(l.Mean) + 0.5; millis < float64(cluster.Forever) {
		return max(cluster.Millis(millis), 1)
	}
	return cluster.Forever
}
