package approx

import (
	"context"
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/train/setup"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/parallel"
)

// The methods that a tree can be fitted to.
const (
	BasisTeacher       = "basis"
	AggregationTeacher = "aggregation"
)

// Tree is Algorithm 2 of Feldman et al.: while each teacher learns, it fits decision trees to
// that teacher's decisions. It returns the tree that earns most.
func Tree(ctx context.Context, s *workload.Scenario, o setup.Options, teachers []string) policy.Rule {
	p := newProblem(s, o)
	var candidates []candidate
	for _, teacher := range teachers {
		c := &classifier{problem: p, teacher: teacher, learner: newLeastSquares(p)}
		if teacher == AggregationTeacher {
			c.learner = newAggregation(p)
		}
		c.attributes = attributesOf(c.valuer().Measures)
		trees := p.learn(ctx, c, learningShare*o.Budget/float64(len(teachers)))
		if len(candidates) > 0 {
			trees = trees[1:] // both start from the tree that admits all
		}
		// The first teacher's last tree stays last, to stand if there is no time to choose.
		if candidates = slices.Concat(trees, candidates); ctx.Err() != nil {
			break
		}
	}
	return p.choose(ctx, candidates)
}

// A classifier is a learner whose rules are trees.
type classifier struct {
	learner
	problem    *problem
	teacher    string
	attributes []attribute
	// seen has, by walker and type, the decisions of the round in progress, and
	// examples has those of the last whole one.
	seen     [walkers][]sample
	examples [][]numeric.Example
}

// An attribute is what a tree may ask about; see policy.Branch.
type attribute struct {
	measure policy.Measure
	at      int // its place in a reading
	taken   bool
}

// attributesOf lists first the measures that make the plainest questions, as ties go to those.
func attributesOf(measures []policy.Measure) []attribute {
	var attributes []attribute
	for _, wanted := range []policy.MeasureKind{policy.Fullness, policy.Free, policy.Slots, policy.NodeUsage, policy.Running} {
		for at, m := range measures {
			if kind, _ := m.Parts(); kind == wanted {
				attributes = append(attributes, attribute{m, at, false})
				if kind == policy.Slots {
					attributes = append(attributes, attribute{m, at, true})
				}
			}
		}
	}
	return attributes
}

// A sample keeps evenly spaced examples from a stream of unknown length.
type sample struct {
	examples   []numeric.Example
	seen, gaps int // one is kept in every 2^gaps
}

func (c *classifier) observe(walker int, v *policy.Valuer, s *step) {
	const mostExamples = 4000 // of one walker in one round, over all types
	c.learner.observe(walker, v, s)
	if c.seen[walker] == nil {
		c.seen[walker] = make([]sample, len(c.problem.arriving))
	}
	for _, o := range s.arrivals {
		kept := &c.seen[walker][o.stream]
		if kept.seen++; kept.seen%(1<<kept.gaps) != 0 {
			continue
		}
		values := make([]float64, len(c.attributes))
		for k, a := range c.attributes {
			if values[k] = o.after[a.at]; a.taken {
				values[k] = s.probed[a.at] - o.after[a.at]
			}
		}
		kept.examples = append(kept.examples, numeric.Example{Attributes: values, Gain: o.surplus})
		if n := len(kept.examples); n > max(mostExamples/len(c.problem.arriving), 50) {
			for k := range n / 2 {
				kept.examples[k] = kept.examples[2*k+1]
			}
			kept.examples, kept.gaps = kept.examples[:n/2], kept.gaps+1
		}
	}
}

func (c *classifier) update(memory float64) {
	c.learner.update(memory)
	c.examples = make([][]numeric.Example, len(c.problem.arriving))
	for k, samples := range c.seen {
		for i := range samples {
			c.examples[i] = append(c.examples[i], samples[i].examples...)
		}
		c.seen[k] = nil
	}
}

func (c *classifier) snapshot() candidate {
	const (
		depth = 3
		// A leaf must be worth this share of the revenue on offer, by the teacher's values.
		leafShare = 1e-4
	)
	p, offered := c.problem, 0.0
	for _, t := range p.arriving {
		offered += t.Offered() * t.Request.RevenuePerHour()
	}
	trees := make([]*numeric.Tree, len(c.examples))
	parallel.For(len(trees), func(i int) {
		examplesPerArrivalAnHour := float64(len(c.examples[i])) / p.arriving[i].ArrivalsPerHour
		trees[i] = numeric.FitTree(c.examples[i], depth, leafShare*offered*examplesPerArrivalAnHour)
	})
	return func(s stretch) policy.Rule {
		rule := &policy.Tree{Teacher: c.teacher, Types: map[string]*policy.Branch{}}
		for i, tree := range trees {
			if tree.Below != nil || !tree.Yes {
				rule.Types[p.arriving[i].Name()] = c.branch(tree, s)
			}
		}
		rule.Frame = p.frame(rule.Measures())
		return rule
	}
}

func (c *classifier) branch(t *numeric.Tree, s stretch) *policy.Branch {
	if t.Below == nil {
		return &policy.Branch{Refuse: !t.Yes}
	}
	a := c.attributes[t.Attribute]
	return &policy.Branch{
		Measure: a.measure, Taken: a.taken, AtMost: a.stretched(t.Threshold, s),
		Then: c.branch(t.Below, s), Else: c.branch(t.Above, s),
	}
}

// stretched returns a threshold for a larger cluster, as a short number.
func (a attribute) stretched(atMost float64, s stretch) float64 {
	switch kind, _ := a.measure.Parts(); {
	case a.taken:
		return atMost
	case kind == policy.Running: // between two whole numbers, the boundary is half-way
		return math.Floor((atMost + 0.5) * s.nodes)
	case kind == policy.Slots:
		return math.Floor((atMost + 0.5) * s.room)
	case kind == policy.Free:
		atMost *= s.room
	case kind == policy.Fullness && s.room != s.nodes:
		atMost = s.fullness(atMost)
	}
	// Rounding must not drop the value that was seen to the other side.
	if atMost > rounded(atMost) {
		atMost *= 1.0001
	}
	return rounded(atMost)
}
