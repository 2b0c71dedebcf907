package balance

import (
	"math"

	"github.com/usher/usher/internal/numeric"
)

const (
	policyInputs = 8
	maxPolicies  = 1000
	maxWeight    = 20
)

const (
	priorSharpness = 40 // a host that costs 2.5% more is e times less likely
	scorerRate     = 0.5
	sharpnessRate  = 0.3
	fade           = 5e-5 // of the weights at each update, so that noise does not build up in them
)

var scorer = numeric.Network{Inputs: policyInputs, Hidden: 3, Outputs: 1}

// policy holds one origin's weights: the scorer's and, last, the logarithm of its sharpness over the prior's.
// A host's probability is the softmax of
//
//	score = ln room − sharpness × excess + gain × scorer(inputs)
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

func (p policy) sharpness() float64 { return priorSharpness * math.Exp(p[len(p)-1]) }

func (p policy) probabilities(options []option) []float64 {
	scores, sharpness := make([]float64, len(options)), p.sharpness()
	for i := range options {
		if o := &options[i]; !o.closed {
			scorer.Forward(p[:len(p)-1], o.inputs[:], scores[i:])
			scores[i] = o.gain*scores[i] + math.Log(o.room) - sharpness*o.excess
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
			scorer.Backward(p[:last], o.inputs[:], []float64{miss * o.gain}, gradient[:last])
			gradient[last] -= miss * sharpness * o.excess
		}
	}
	return gradient
}

// reinforce makes a decision likelier for positive credit, and less likely for negative.
func (p policy) reinforce(gradient []float64, credit float64) {
	last := len(p) - 1
	for i, slope := range gradient[:last] {
		p[i] = numeric.Clamp(p[i]*(1-fade)+scorerRate*credit*slope, -maxWeight, maxWeight)
	}
	p[last] = numeric.Clamp(p[last]*(1-fade)+sharpnessRate*credit*gradient[last], -1.5, 1.5)
}
