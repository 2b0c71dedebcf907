package approx

import (
	"context"
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay/sim"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/parallel"
)

// Shares of the budget. What is left goes to choosing among the iterates.
const (
	learningShare   = 0.6
	stretchingShare = 0.2 // only where the real cluster is much larger
)

// A candidate gives one iterate as a rule, for a cluster larger than the one it was learnt on.
type candidate func(stretch) policy.Rule

// A stretch says how many times as many nodes there are, and how many times as much free room
// is then worth keeping.
type stretch struct{ nodes, room float64 }

// fullness returns the fullness of the larger cluster that corresponds to one of the smaller.
func (s stretch) fullness(share float64) float64 { return 1 - (1-share)*s.room/s.nodes }

// stretches are the two ways to grow a rule. The room that absorbs chance grows with the
// root of the cluster's size, and the room that the mean load leaves grows in proportion.
func stretches(nodes float64) []stretch {
	return []stretch{{nodes, math.Sqrt(nodes)}, {nodes, nodes}}
}

// choose spends what is left of the budget on picking a candidate, and then its stretch.
// Where there is no time for that, the last candidate stands.
func (p *problem) choose(ctx context.Context, candidates []candidate) policy.Rule {
	const leastScale, mostScale = 2, 6 // of the cluster on which stretches are compared
	slices.Reverse(candidates)
	var rules []policy.Rule
	for _, c := range candidates {
		rules = append(rules, c(stretch{1, 1}))
	}
	if p.scale < leastScale {
		return candidates[p.race(ctx, p.scenario, rules, p.Budget, p.Seed.Named("iterates"))](stretches(p.scale)[0])
	}
	best := candidates[p.race(ctx, p.scenario, rules, (1-stretchingShare)*p.Budget, p.Seed.Named("iterates"))]

	scale := min(p.scale, mostScale)
	larger := p.scenario.WithNodes(int(scale * float64(p.scenario.Cluster.Nodes()))).Coarsened(cluster.FromHours(p.stayHours / 8))
	rules = nil
	for _, s := range stretches(scale) {
		rules = append(rules, best(s))
	}
	return best(stretches(p.scale)[p.race(ctx, larger, rules, p.Budget, p.Seed.Named("stretches"))])
}

// race returns the index of the rule that earns most, or of the first among equals. All meet
// the same requests, and the worse half drops out after each stage. It ends when the events
// spent in training reach until.
func (p *problem) race(ctx context.Context, s *workload.Scenario, rules []policy.Rule, until float64, seed numeric.Seed) int {
	field, earned := make([]int, len(rules)), make([]float64, len(rules))
	for i := range field {
		field[i] = i
	}
	for stages := math.Ceil(math.Log2(float64(len(field)))); len(field) > 1 && ctx.Err() == nil; stages-- {
		left := until - float64(p.spent.Load())
		each := left / stages / float64(len(field))
		// Runs are long, to waste little on warming up, but enough to keep the cores busy.
		runs := (walkers + len(field) - 1) / len(field)
		trial := sim.NewTrial(s, each/float64(runs))
		if runs = max(min(runs, int(each/trial.Events()+0.01)), 1); trial.Events()*float64(runs*len(field)) > 1.01*left {
			break
		}
		revenues := make([]float64, runs*len(field))
		parallel.For(len(revenues), func(k int) {
			revenues[k] = trial.Revenue(ctx, rules[field[k/runs]].New(), seed.Child(int(stages)).Child(k%runs))
			p.spend(trial.Events())
		})
		if ctx.Err() != nil {
			break
		}
		for k, revenue := range revenues {
			earned[field[k/runs]] += revenue * trial.Span.Hours()
		}
		sortFalling(field, func(i int) float64 { return earned[i] })
		field = field[:(len(field)+1)/2]
	}
	return field[0]
}
