// Package rollout learns the threshold rule by Algorithm 3 of Feldman et al.: it samples states,
// estimates by roll-outs what admitting gains in them, and fits the thresholds to those gains
// by the cross-entropy method.
package rollout

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/train/setup"
)

// The shares of the budget, where several searches compete. The rest refines the winner.
const (
	trialShare = 0.5
	raceShare  = 0.12
)

// A stage is some rounds of the algorithm, over which the reach of a round narrows.
type stage struct {
	rounds             int
	fromReach, toReach float64
}

var (
	roughStage = stage{7, 0.45, 0.25}
	fineStage  = stage{8, 0.25, 0.08}
)

// Train returns the rule, or the latest so far once ctx is done.
func Train(ctx context.Context, s *workload.Scenario, o setup.Options) *policy.Threshold {
	l := newLab(ctx, s, o)
	// The room worth keeping grows as the logarithm of the size, as in trunk reservation under overload.
	growth := math.Log1p(float64(s.Cluster.Nodes())) / math.Log1p(float64(l.nodes()))
	ranks := candidateRanks(l.nodes())
	if o.Rank > 0 {
		ranks = []int{min(max(int(math.Round(float64(o.Rank)/growth)), 1), l.nodes())}
	}
	var searches []*search
	for _, rank := range ranks {
		for _, thresholds := range l.firstThresholds() {
			searches = append(searches, newSearch(l, rank, thresholds))
		}
	}
	for _, search := range searches {
		search.run(ctx, roughStage, trialShare*o.Budget/float64(len(searches)))
	}
	best := searches[0]
	if len(searches) > 1 {
		best = race(ctx, searches, raceShare*o.Budget)
	}
	best.run(ctx, fineStage, o.Budget-l.spent)

	rank := cmp.Or(o.Rank, min(int(math.Round(float64(best.rank)*growth)), policy.MaxRank))
	rule := &policy.Threshold{Placement: o.Placement, Rank: rank, Types: []policy.TypeThreshold{}}
	for i, below := range best.thresholds {
		if below != always {
			rule.Types = append(rule.Types, policy.TypeThreshold{Name: s.Types[i].Name(), Below: below})
		}
	}
	return rule
}

// firstThresholds returns where searches start: at admit-all. On a few nodes revenue has several
// peaks, so there they also start by refusing what the linear program mostly leaves out.
func (l *lab) firstThresholds() [][]float64 {
	const fewNodes = 4
	open := slices.Repeat([]float64{always}, len(l.scenario.Types))
	strict := slices.Clone(open)
	for i, share := range l.bound.Share {
		if share < 0.75 && l.scenario.Types[i].ArrivalsPerHour > 0 {
			strict[i] = 0
		}
	}
	if l.nodes() > fewNodes || slices.Equal(strict, open) {
		return [][]float64{open}
	}
	return [][]float64{open, strict}
}

// candidateRanks returns up to three ranks, from 1 to about the root of the nodes.
func candidateRanks(nodes int) []int {
	root := math.Sqrt(float64(nodes))
	return slices.Compact([]int{1, min(max(int(math.Round(math.Sqrt(root))), 2), nodes), min(max(int(math.Round(root)), 3), nodes)})
}

// race returns the search whose rule earns most on common random numbers, or the first once ctx is done.
func race(ctx context.Context, searches []*search, events float64) *search {
	l := searches[0].lab
	totals := make([]float64, len(searches))
	for end := l.spent + events; l.spent < end && ctx.Err() == nil; {
		var runs []*rollOut
		for _, seed := range l.seeds(2) {
			for _, s := range searches {
				runs = append(runs, s.newRollOut(seed, int(seed%chains), s.thresholds, 2*l.hold))
			}
		}
		l.runAll(ctx, runs)
		for k, r := range runs {
			totals[k%len(searches)] += r.revenue
		}
	}
	if ctx.Err() != nil {
		return searches[0]
	}
	return searches[slices.Index(totals, slices.Max(totals))]
}
