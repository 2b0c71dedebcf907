// Package plan finds the most profitable number and mix of nodes for a fixed demand, with
// admission and capacity chosen together. A linear program gives the start; simulation or replay
// on common random numbers does the rest.
package plan

import (
	"cmp"
	"context"
	"slices"

	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay/sim"
	"github.com/usher/usher/internal/numeric"
)

// DefaultBudget is about the events that a plan simulates, whatever the size of the cluster.
const DefaultBudget = 300_000_000

// Problem is what to plan for.
type Problem struct {
	// Scenario has the present cluster, the offers, the terms and, without a Trace, the demand.
	Scenario *workload.Scenario
	Trace    *workload.Trace
	// Load multiplies the demand; 0 means 1.
	Load float64
	// CostPerHour, if set, is that of each shape that has none of its own.
	CostPerHour *float64
}

// Options steers Make. Its zero value gives the defaults.
type Options struct {
	Placement place.Rule
	Seed      numeric.Seed
	Budget    float64 // in simulated events
	// Progress, if set, is told what is under way, from any goroutine.
	Progress func(status string)
}

// A planner holds what has been learned and measured so far. Its mixes are those of the model.
type planner struct {
	Options
	market *market
	demand demand
	// anchors are the clusters for which a policy was learned. Any other takes that of the nearest.
	anchors []trial
	seen    map[trialKey]*outcome
	// tables has the optimal policy by mix. It is nil where the demand cannot have one.
	tables  map[string]*course
	stage   string
	failure error // the first in learning
}

// Make plans. Its result does not depend on the number of cores.
func Make(ctx context.Context, problem Problem, options Options) (*Result, error) {
	options.Budget, problem.Load = cmp.Or(options.Budget, DefaultBudget), cmp.Or(problem.Load, 1)
	m, err := newMarket(problem)
	if err != nil {
		return nil, err
	}
	p := &planner{Options: options, market: m, seen: map[trialKey]*outcome{}}
	result := &Result{Goal: m.goal, Priced: m.priced, Load: problem.Load}
	if problem.Trace == nil {
		if p.demand, err = newSimulated(m, options); !sim.HasPatience(m.scenario.Types) {
			p.tables = map[string]*course{}
		}
	} else {
		replay := newReplayed(m, problem, options)
		p.demand, result.Trace = replay, replay.used()
	}
	if err != nil {
		return nil, err
	}
	result.Scale = m.scale

	p.tune(ctx, m.present)
	present := p.confirmed(ctx, p.usherOn(ctx, m.present)[0], (*outcome).net, m.present)
	best, plain := m.present, m.present
	if m.goal != NoGoal {
		best, plain = p.choose(ctx, present, result)
	}
	p.stage = "pricing one more node"
	result.Present, result.PresentAdmitAll = p.describe(ctx, present), p.describe(ctx, trial{m.present, baseline})
	result.OneMore = p.oneMore(ctx, present)
	result.Fewer = p.fewer(ctx)
	result.Curve = p.curve(ctx, best, plain)
	if err := cmp.Or(ctx.Err(), p.failure); err != nil {
		return nil, err
	}
	return result, nil
}

// choose finds the best plans for usher and for admit-all, and returns their mixes.
func (p *planner) choose(ctx context.Context, present trial, result *Result) (ushers, admitAlls mix) {
	m := p.market
	starts := m.starts()
	p.stage = "searching under admit-all"
	plain := p.best(ctx, starts, admitAllOn)

	p.tune(ctx, starts[0])
	p.stage = "searching"
	best := p.climb(ctx, append(starts, plain.mix), p.usherOn, nil)
	p.tune(ctx, best.mix)
	p.stage = "searching"
	best = p.best(ctx, []mix{best.mix}, p.usherOn)

	p.stage = "checking on fresh runs"
	best = p.confirmed(ctx, best, m.objectives, plain.mix)
	// If the present cluster does better on fresh runs than what the search found, it is the best plan.
	if slices.Equal(m.allowed(m.present), m.present) {
		if p.beats(ctx, present, best, m.objectives) {
			best = present
		}
		if unchanged := (trial{m.present, baseline}); p.beats(ctx, unchanged, plain, m.objectives) {
			plain = unchanged
		}
	}
	result.Best, result.BestAdmitAll = new(p.describe(ctx, best)), new(p.describe(ctx, plain))
	fresh := p.measure(ctx, true, best, present, trial{m.present, baseline}, plain)
	over := func(other *outcome) Estimate {
		return p.demand.estimate(minus(m.objectives(fresh[0]), m.objectives(other)), 1)
	}
	result.Gain = &Gain{OverPresent: over(fresh[1]), OverPresentAdmitAll: over(fresh[2]), OverBestAdmitAll: over(fresh[3])}
	return best.mix, plain.mix
}

func (p *planner) report(detail string) {
	if p.Progress != nil {
		p.Progress(p.stage + ", " + detail)
	}
}
