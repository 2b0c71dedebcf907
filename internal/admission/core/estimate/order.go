package estimate

import (
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/queue"
)

// Prior is an order to start from.
type Prior uint8

// The priors.
const (
	OldestFirst Prior = iota
	BriefestFirst
	DearestFirst
)

// PriorFor returns the prior that is most like a discipline, which may be nil.
func PriorFor(d queue.Discipline) Prior {
	switch {
	case d == nil || d == queue.Revenue:
		return DearestFirst
	case d.Rules().Baseline:
		return OldestFirst
	default:
		return BriefestFirst
	}
}

// The traits that an order may go by, besides the wait and the customer. Each is a logarithm.
const (
	byShare = iota
	byMedian
	byLong
	byDeclared
	byWorth
	traitCount
)

type traits [traitCount]float64

func traitsOf(k *kind) (t traits) {
	t[byShare], t[byMedian], t[byLong] = math.Log(k.share), math.Log1p(k.median), math.Log1p(k.long)
	t[byDeclared] = t[byLong]
	if declared := k.request.DeclaredLifetime; declared > 0 {
		t[byDeclared] = math.Log1p(seconds(declared))
	}
	const free = 1e-6
	if price := k.request.RevenuePerHour(); price > free {
		t[byWorth] = math.Log(price / k.share)
	}
	return t
}

// An order scores a waiting request, within its priority tier:
//
//	score = byWait × ln(1 + wait [s]) + weights · traits + a term for its customer
//
// It is fitted to who starts, out of a few who wait, by stochastic gradient on the Plackett-Luce likelihood.
// So it is the order in effect: those who often fill gaps score as if they ranked higher.
type order struct {
	byWait  float64
	weights traits
	parties [256]float64
}

func newOrder(prior Prior) order {
	o := order{byWait: 1}
	switch prior {
	case BriefestFirst:
		o.weights[byLong] = -0.5
	case DearestFirst:
		o.weights[byWorth] = 20
	default:
		o.byWait = 2
	}
	return o
}

// standing returns the part of a score that does not grow with the wait.
func (o *order) standing(k *kind) float64 {
	sum := o.parties[k.party]
	for i, trait := range k.traits {
		sum += o.weights[i] * trait
	}
	return sum
}

// learnOrder takes in that w has started while others still wait.
func (e *Estimator) learnOrder(now cluster.Millis, w *waiter) {
	const mostRivals = 4
	var among [1 + mostRivals]*waiter
	rivals := append(among[:0], w)
	for range min(len(e.waiting), mostRivals) {
		if other := e.waiting[e.random.IntN(len(e.waiting))]; other.request.PriorityTier == w.request.PriorityTier {
			rivals = append(rivals, other)
		}
	}
	var logWaits, chances [1 + mostRivals]float64
	o, best, sum := &e.order, math.Inf(-1), 0.0
	for i, rival := range rivals {
		e.refresh(now, rival.kind)
		logWaits[i] = math.Log1p(seconds(max(now-rival.arrival, 0)))
		chances[i] = o.byWait*logWaits[i] + o.standing(rival.kind)
		best = max(best, chances[i])
	}
	for i := range rivals {
		chances[i] = math.Exp(chances[i] - best)
		sum += chances[i]
	}
	// A customer's term moves faster, and fades, since fair share changes from day to day.
	const rate, partyRate, fade, leastByWait = 0.005, 0.05, 0.002, 0.05
	for i, rival := range rivals[1:] {
		surprise := chances[1+i] / sum
		o.byWait = max(o.byWait+rate*surprise*(logWaits[0]-logWaits[1+i]), leastByWait)
		for j := range o.weights {
			o.weights[j] += rate * surprise * (w.kind.traits[j] - rival.kind.traits[j])
		}
		o.parties[w.kind.party] += partyRate*surprise - fade*o.parties[w.kind.party]
		o.parties[rival.kind.party] -= partyRate*surprise + fade*o.parties[rival.kind.party]
	}
}
