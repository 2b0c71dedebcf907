package estimate

import (
	"math"
	"math/rand/v2"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/numeric"
)

// edges are the ends of the model's bins, as log2(wait / planned wait). They are close where plans are right.
var edges = [...]float64{-10, -8, -6, -5, -4, -3, -2, -1.3, -0.7, -0.3, -0.05, 0.05, 0.3, 0.7, 1.3, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20}

const (
	bins = len(edges)
	// remembered is how many examples the model learns from.
	remembered = 1 << 15
)

// The network has an output for each bin, and a last one that adds to all.
var network = numeric.Network{Inputs: inputs, Hidden: 16, Outputs: bins + 1}

// A model is the distribution of a wait, given its plan. For each bin it gives the hazard: the chance of starting
// there, for a request that has not before. A request is evidence on each bin whose time has passed, whether or not it
// has started since. So waits that are still running count for what they show, and nothing leans to the short ones.
// Source: Gensheimer and Narasimhan, A scalable discrete-time survival model for neural networks, PeerJ 2019.
type model struct {
	weights   []float64
	optimiser adam
	examples  []*example // a ring
	added     int
	// bounds are for estimates at arrival, and for later ones.
	bounds [2]bound
}

func newModel() *model {
	return &model{weights: network.Start(1), optimiser: newAdam(network.Size())}
}

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// hazards returns those of the first so many bins. The network corrects a prior under which the planned wait is the
// median, the cautious one the 90th percentile, and the tails are logistic in the logarithm.
func (m *model) hazards(x *example, input *[inputs]float64, count int) (hazards [bins]float64) {
	var output [bins + 1]float64
	for i, value := range x.input {
		input[i] = float64(value)
	}
	network.Forward(m.weights, input[:], output[:])
	const mostScale = 2 // doublings; so that no bin is beyond learning
	scale, before := min(x.spread/math.Log(9), mostScale), 1.0
	for b := range count {
		left := 0.98*logistic(-edges[b]/scale) + 0.02*logistic(-edges[b]/mostScale)
		odds := (before - left) / left
		before = left
		hazards[b] = odds / (odds + math.Exp(-output[b]-output[bins]))
	}
	return hazards
}

// estimate returns the median start and the bound, which it notes on x.
func (m *model) estimate(x *example) (expected, latest cluster.Millis) {
	var input [inputs]float64
	hazards := m.hazards(x, &input, bins)
	expected = x.at + millis(x.plannedSec*quantile(&hazards, 0.5))
	x.latest = x.at + millis(x.plannedSec*quantile(&hazards, m.boundOf(x).share()))
	return expected, x.latest
}

// quantile returns the wait, over the planned one, within which that share start.
func quantile(hazards *[bins]float64, share float64) float64 {
	left, from := 1.0, edges[0]-2
	for b, hazard := range hazards {
		within := left * hazard
		if share <= within {
			return math.Exp2(from + (edges[b]-from)*share/within)
		}
		share, left, from = share-within, left-within, edges[b]
	}
	return math.Exp2(from)
}

// add keeps an example, and learns a little from the earlier ones.
func (m *model) add(now cluster.Millis, x *example, random *rand.Rand) {
	if len(m.examples) < remembered {
		m.examples = append(m.examples, x)
	} else {
		m.examples[m.added%remembered] = x
	}
	m.added++
	// A young model has most to learn. Half of each batch is recent, to follow a change in the queue or its order.
	const batch, lately, young = 8, 1024, 4096
	if m.added > young && m.added%2 == 0 {
		return
	}
	for i := range batch {
		among := len(m.examples)
		if i%2 == 0 {
			among = min(among, lately)
		}
		m.learn(now, m.examples[(m.added-1-random.IntN(among))%remembered])
	}
	const rate, warmUp = 0.003, 64 // the first few examples must not undo the prior
	m.optimiser.step(m.weights, rate*min(float64(m.added)/warmUp, 1))
}

// learn adds the gradient of an example's log-likelihood.
func (m *model) learn(now cluster.Millis, x *example) {
	if x.leftAt == cluster.Forever && now > x.latest {
		m.boundOf(x).score(x, true)
	}
	known := now
	if !x.started {
		known = min(now, x.leftAt)
	}
	passed, left := math.Log2(seconds(known-x.at)/x.plannedSec), math.Log2(seconds(x.leftAt-x.at)/x.plannedSec)
	count, startsInLast := 0, false
	for count < bins && edges[count] <= passed && !startsInLast {
		startsInLast = x.started && left <= edges[count]
		count++
	}
	if count == 0 {
		return
	}
	var input [inputs]float64
	var slope [bins + 1]float64
	hazards := m.hazards(x, &input, count)
	if startsInLast {
		slope[count-1] = 1
	}
	for b := range count {
		slope[b] -= hazards[b]
		slope[bins] += slope[b]
	}
	network.Backward(m.weights, input[:], slope[:], m.optimiser.gradient)
}

// settle notes that an example's request has left the queue.
func (m *model) settle(x *example, now cluster.Millis, started bool) {
	x.leftAt, x.started = now, started
	if started || now > x.latest {
		m.boundOf(x).score(x, now > x.latest)
	}
}

func (m *model) boundOf(x *example) *bound {
	if x.isLater {
		return &m.bounds[1]
	}
	return &m.bounds[0]
}

// A bound chooses the quantile that nine in ten really meet: it rises with each miss, and falls with each hit.
// Source: Gibbs and Candès, Adaptive conformal inference under distribution shift, NeurIPS 2021.
type bound struct {
	shift  float64 // in the log odds of the share
	scored float64
}

const coverage = 0.9

func (b *bound) share() float64 { return logistic(math.Log(coverage/(1-coverage)) + b.shift) }

func (b *bound) score(x *example, missed bool) {
	// It moves quickly at first, since a young model is too sure of itself.
	const firstRate, lastRate, halfWay, least, most = 0.1, 0.01, 300, -1, 2.5
	if x.scored {
		return
	}
	x.scored = true
	b.scored++
	rate := lastRate + (firstRate-lastRate)*halfWay/(halfWay+b.scored)
	b.shift -= rate * (1 - coverage)
	if missed {
		b.shift += rate
	}
	b.shift = numeric.Clamp(b.shift, least, most)
}

// adam is the optimiser of Kingma and Ba, ICLR 2015. It climbs.
type adam struct {
	gradient, mean, square []float64
	steps                  float64
}

func newAdam(size int) adam {
	return adam{gradient: make([]float64, size), mean: make([]float64, size), square: make([]float64, size)}
}

func (a *adam) step(weights []float64, rate float64) {
	// The floor is large, so that a bin which few reach moves no faster than its evidence.
	const meanDecay, squareDecay, floor = 0.9, 0.999, 0.05
	a.steps++
	unbias := 1 / (1 - math.Pow(squareDecay, a.steps))
	for i, g := range a.gradient {
		g += 1e-30 // keeps the sums of a weight that is never used out of the slow, subnormal numbers
		a.mean[i] += (1 - meanDecay) * (g - a.mean[i])
		a.square[i] += (1 - squareDecay) * (g*g - a.square[i])
		weights[i] += rate * a.mean[i] / (math.Sqrt(a.square[i]*unbias) + floor)
	}
	clear(a.gradient)
}
