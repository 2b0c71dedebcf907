package loadindex

import (
	"math"

	"github.com/usher/usher/internal/numeric"
)

// Steps of gradient descent. A host's and a command's own weights are few and see few pairs, so they move faster.
var (
	NetworkRate = 0.004
	TraitRate   = 0.02
	TiltRate    = 0.03
	// TraitFade draws every host back towards the prior at each run, so that one that was judged slow,
	// and has been shunned since, is tried again.
	TraitFade = 1e-4
)

const (
	maxError     = 0.5  // a pair that is further out counts as if it were this far (Huber's loss)
	usualScatter = 0.25 // a command whose pairs scatter more than this teaches less
)

// Compare trains the index on the pairs that a measured run makes with the last few of the same command.
func (m *Model) Compare(command string, run *Run) {
	c := m.Commands[command]
	if c == nil {
		return
	}
	for i := range c.Recent {
		m.train(c, run, &c.Recent[i])
	}
	if len(c.Recent) == keptRuns {
		c.Recent = append(c.Recent[:0], c.Recent[1:]...)
	}
	c.Recent = append(c.Recent, *run)
	for _, traits := range m.Hosts {
		for r := range Resources {
			traits.Bias[r] *= 1 - TraitFade
			traits.Gain[r] *= 1 - TraitFade
		}
	}
}

// slopes holds the derivatives of a comparator's output.
type slopes struct {
	weights []float64
	traits  [2]Traits // of the first run's host and the second's
	tilt    [Resources]float64
}

// compare is the comparator network: two index functions joined by a subtraction. It returns
// ln F(a) − ln F(b), which should be ln T(a) − ln T(b). The job's reference time cancels out of that,
// and F(a) − F(b) is then (T(a) − T(b)) / reference time, as §III.A asks.
func (m *Model) compare(c *Command, a, b *Situation) (difference float64, by slopes) {
	by.weights = make([]float64, len(m.Weights))
	shares := c.profile().Shares
	for side, s := range [2]*Situation{a, b} {
		sign, stretch := float64(1-2*side), m.stretch(s)
		index := mix(&shares, &stretch)
		difference += sign * math.Log(index)

		slope := [Resources]float64{Memory: sign} // of the output, by the logarithm of each stretch
		for r := range Memory {
			slope[r] = sign * stretch[Memory] * shares[r] * stretch[r] / index
			by.tilt[r] += slope[r]
		}
		by.tilt[waiting] += sign * stretch[Memory] * shares[waiting] / index
		for r := range Resources {
			by.traits[side].Bias[r], by.traits[side].Gain[r] = slope[r], slope[r]*s.Crowding[r]
		}
		network.Backward(m.Weights, s.Inputs[:], slope[:], by.weights)
	}
	return difference, by
}

func (m *Model) train(c *Command, a, b *Run) {
	difference, by := m.compare(c, &a.Situation, &b.Situation)
	miss := math.Log(a.Seconds/b.Seconds) - difference
	c.Scatter += (miss*miss - c.Scatter) / commandMemoryRuns
	pull := numeric.Clamp(miss, -maxError, maxError) * usualScatter / max(usualScatter, c.Scatter)

	climb(m.Weights, by.weights, NetworkRate*pull)
	climb(c.Tilt[:], by.tilt[:], TiltRate*pull)
	for side, run := range [2]*Run{a, b} {
		traits := m.Hosts[run.Situation.Host]
		if traits == nil {
			makeRoom(m.Hosts, MaxHosts, func(t *Traits) int { return t.LastUsed })
			traits = &Traits{}
			m.Hosts[run.Situation.Host] = traits
		}
		traits.LastUsed = m.Runs
		climb(traits.Bias[:], by.traits[side].Bias[:], TraitRate*pull)
		climb(traits.Gain[:], by.traits[side].Gain[:], TraitRate*pull)
	}
}

func climb(weights, gradient []float64, step float64) {
	for i, slope := range gradient {
		weights[i] = numeric.Clamp(weights[i]+step*slope, -maxWeight, maxWeight)
	}
}
