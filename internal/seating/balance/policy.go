package balance

import (
	"math"
	"slices"

	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/seating/loadindex"
)

const (
	policyInputs = 8
	maxPolicies  = 1000
	maxWeight    = 20
)

var (
	Sharpness  = 20.0
	PolicyRate = 0.3
	SharpRate  = 0.3
	Depth      = 1.0
)

var scorer = numeric.Network{Inputs: policyInputs, Hidden: 3, Outputs: 1}

// policy holds one origin's weights: the scorer's and, last, the logarithm of its sharpness over the prior's.
// A host's probability is the softmax of
//
//	score = ln room − sharpness × excess + scorer(inputs)
type policy []float64

func (b *Balancer) policy(origin string) policy {
	p := b.policies[origin]
	if p == nil {
		p = append(scorer.Start(numeric.Seed(0).Named(origin)), 0)
		if len(b.policies) < maxPolicies {
			b.policies[origin] = p
		}
	}
	return p
}

// features are what a policy sees of an option.
type features struct {
	closed bool    // it is not to be drawn
	excess float64 // the logarithm of its expected time over the water level, or 0 if it is below
	room   float64 // for unseen jobs, before it reaches the water level
	inputs [policyInputs]float64
}

// farExcess closes the options that are so much slower than the best that trying them would cost too much.
const farExcess = 0.6

// describe fills in the options' features.
func describe(options []option, job Job, profile *loadindex.Profile, rivalsPerSec float64) {
	spare := slices.ContainsFunc(options, func(o option) bool { return !o.taken })
	costs, depths := make([]float64, len(options)), make([]float64, len(options))
	least, rivals := math.Inf(1), 0.0
	for i := range options {
		o := &options[i]
		costs[i], depths[i] = math.Log(o.seconds), Depth*max(o.host.Cores, o.situation.Tasks+1)
		if job.Batch && spare && o.taken {
			costs[i] = math.Inf(1)
		}
		least = min(least, costs[i])
		rivals += rivalsPerSec * (min(o.ageSec, 60) + o.host.sendSec) / float64(len(options))
	}
	level := waterLevel(costs, depths, least, rivals)
	for i := range options {
		o := &options[i]
		o.excess, o.room = max(0, costs[i]-level), 0.3+max(0, level-costs[i])*depths[i]
		// A job waits behind one of the sender's own only where that is quickest, never by chance.
		o.closed = o.excess > farExcess || spare && o.taken && costs[i] > least
		if o.closed {
			continue
		}
		perCore, away := (o.situation.Tasks+profile.Threads)/o.host.Cores, 1.0
		if o.host.Name == job.Origin {
			away = 0
		}
		crowding := &o.situation.Crowding
		o.inputs = [policyInputs]float64{
			min(2, 3*(costs[i]-least)), o.ageSec / (o.ageSec + 2), 2 * o.sendSec / o.seconds, away, min(2, perCore),
			min(2, 2*profile.Shares[loadindex.CPU]*crowding[loadindex.CPU]),
			min(2, 2*(profile.Shares[loadindex.Disk]*crowding[loadindex.Disk]+profile.Shares[loadindex.Network]*crowding[loadindex.Network])),
			min(2, float64(o.jobs)/o.host.Cores),
		}
	}
}

// waterLevel returns the cost that the best hosts will have risen to, once the jobs that no report shows yet
// have spread over them. Below that level a lead is an illusion, since every origin sees it and goes there.
// A host's depth is the number of jobs that raise its cost by 1.
func waterLevel(costs, depths []float64, least, jobs float64) float64 {
	if jobs <= 0 {
		return least
	}
	for level := math.MaxFloat64; ; {
		volume, depth := jobs, 0.0
		for i, cost := range costs {
			if cost <= level {
				volume, depth = volume+(cost-least)*depths[i], depth+depths[i]
			}
		}
		next := least + volume/depth
		if next >= level {
			return level
		}
		level = next
	}
}

func (p policy) sharpness() float64 { return Sharpness * math.Exp(p[len(p)-1]) }

func (p policy) probabilities(options []option) []float64 {
	scores, sharpness := make([]float64, len(options)), p.sharpness()
	for i := range options {
		if o := &options[i]; !o.closed {
			scorer.Forward(p[:len(p)-1], o.inputs[:], scores[i:])
			scores[i] += math.Log(o.room) - sharpness*o.excess
		}
	}
	return softmax(scores, options)
}

// softmax turns the scores of the open options into probabilities, in place.
func softmax(scores []float64, options []option) []float64 {
	top, sum := math.Inf(-1), 0.0
	for i, score := range scores {
		if !options[i].closed {
			top = max(top, score)
		}
	}
	for i, score := range scores {
		scores[i] = 0
		if !options[i].closed {
			scores[i] = math.Exp(score - top)
			sum += scores[i]
		}
	}
	for i := range scores {
		scores[i] /= sum
	}
	return scores
}

// gradient back-propagates the error of §III.B, 1 − p for the host that was picked and −p for the others.
// The result is the derivative of ln p[picked] by each weight.
func (p policy) gradient(options []option, probabilities []float64, picked int) []float64 {
	gradient, last, sharpness := make([]float64, len(p)), len(p)-1, p.sharpness()
	for i := range options {
		miss := -probabilities[i]
		if i == picked {
			miss++
		}
		if o := &options[i]; !o.closed {
			scorer.Backward(p[:last], o.inputs[:], []float64{miss}, gradient[:last])
			gradient[last] -= miss * sharpness * o.excess
		}
	}
	return gradient
}

// reinforce makes a decision likelier for positive credit, and less likely for negative.
func (p policy) reinforce(gradient []float64, credit float64) {
	last := len(p) - 1
	for i, slope := range gradient[:last] {
		p[i] = numeric.Clamp(p[i]+PolicyRate*credit*slope, -maxWeight, maxWeight)
	}
	p[last] = numeric.Clamp(p[last]+SharpRate*credit*gradient[last], -1.5, 1.5)
}
