package auto

import (
	"context"
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/forecast"
	"github.com/usher/usher/internal/admission/learn/train/setup"
	"github.com/usher/usher/internal/admission/replay/sim"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/parallel"
)

// DefaultBudget is the simulated events that Train may spend.
const DefaultBudget = 240_000_000

// Training's cost does not grow with the cluster: it finds the levels on at most smallNodes,
// adjusts them on at most largeNodes, and scales them from there.
const (
	smallNodes = 100
	largeNodes = 800
)

// Train tunes a policy to a scenario by simulation. It returns nil where admit-all is as good.
// Once ctx is done it returns the best so far.
func Train(ctx context.Context, s *workload.Scenario, opts setup.Options) *policy.Reserve {
	p := newProfile(s.Cluster, opts.Placement, classesOf(s), s.Terms.Promises)
	if p == nil || !p.hasChoice() {
		return nil
	}
	p.declares, p.base.StayPerDeclaredHour = workload.Declares(s.Types), stayPerDeclaredHour(s.Types)
	t := &trainer{Options: opts, scenario: setup.WithoutBrief(s, s.Stay())}
	const climbRuns = 4
	small, large := t.trial(smallNodes, 0.002), t.trial(largeNodes, 0.009)
	nodes, twoSizes := small.Scenario.Cluster.Nodes(), 2*large.Scenario.Cluster.Nodes() > 3*small.Scenario.Cluster.Nodes()
	admitAll := policy.AdmitAll{Placement: opts.Placement}
	if t.losesNothing(ctx, large, admitAll) {
		return nil
	}

	seed := t.nextSeed()
	var goal aim
	setsPenalty := p.base.Eviction != nil && len(s.Terms.Eviction.Penalties) == 0
	if setsPenalty {
		goal.plain = t.results(ctx, small, admitAll.New, seed, climbRuns)
	}
	search := climb{profile: p, trials: int(0.15 * t.Budget / (climbRuns * small.Events())), score: func(k knobs) scores {
		return goal.score(t.results(ctx, small, p.reserve(k, nodes).New, seed, climbRuns))
	}}
	k := search.from(ctx, p.priorKnobs())
	best := withTypeLevels(p.reserve(k, nodes), s.Types)

	steps := []float64{2.5, 2, 1.6, 1.5}
	if twoSizes {
		steps = steps[:2]
	}
	for i, step := range steps {
		if i == 2 { // the main levels have settled
			best = p.withMiddle(best, s.Cluster)
		}
		best = t.polish(ctx, small, best, append(fineLevers(best, small.Scenario), middleLevers(best, small.Scenario)...), step, 0.19)
	}
	best = withoutIdleMiddle(best)
	final := small
	if twoSizes {
		best, nodes, final = resized(best, nodes, large.Scenario.Cluster.Nodes()), large.Scenario.Cluster.Nodes(), large
		for _, step := range []float64{2, 1.6} {
			best = t.polish(ctx, large, best, coarseLevers(best, large.Scenario), step, 0.19)
		}
	}

	seed = t.nextSeed()
	runs := max(int(0.045*t.Budget/final.Events())&^1, 4)
	tuned, plain := t.results(ctx, final, best.New, seed, runs), t.results(ctx, final, admitAll.New, seed, runs)
	if setsPenalty {
		goal.plain = plain
	}
	if ctx.Err() == nil && !goal.score(tuned).beats(goal.score(plain), 1.5) {
		return nil
	}
	return resized(best, nodes, s.Cluster.Nodes())
}

func classesOf(s *workload.Scenario) []forecast.Class {
	var classes []forecast.Class
	for i := range s.Types {
		if t := &s.Types[i]; t.Offered() > 0 {
			classes = append(classes, forecast.Class{
				Request: &t.Request, Offered: t.Offered(), StayHours: t.Lifetime.Stay().Hours(), MeanHours: t.Lifetime.Mean.Hours(),
			})
		}
	}
	return classes
}

// stayPerDeclaredHour is half the share of their declared lifetimes that requests run. Where none
// declares, it is 0: a frozen policy should not act on what it was never tuned for.
func stayPerDeclaredHour(types []workload.Type) float64 {
	var ran, declared float64
	for i := range types {
		if t := &types[i]; t.Overstatement > 0 {
			ran, declared = ran+t.Offered(), declared+t.Offered()*t.Overstatement
		}
	}
	if declared == 0 {
		return 0
	}
	return ran / declared / 2
}

type trainer struct {
	setup.Options
	scenario *workload.Scenario
	seeds    int
	spent    float64
}

func (t *trainer) nextSeed() numeric.Seed {
	t.seeds++
	return t.Seed.Child(t.seeds)
}

// trial returns runs that cost about a share of the budget, on as many nodes as that allows.
func (t *trainer) trial(nodes int, share float64) (trial sim.Trial) {
	setup.Shrunk(t.scenario, nodes, func(s *workload.Scenario) bool {
		s.Terms.HeadroomNodes = min(scaledHeadroom(s.Terms.HeadroomNodes, float64(s.Cluster.Nodes())/float64(t.scenario.Cluster.Nodes())), s.Cluster.Nodes()-1)
		trial = sim.NewTrial(s, share*t.Budget)
		return trial.Events() <= 1.2*share*t.Budget
	})
	return trial
}

// losesNothing reports whether p rejects and evicts so little revenue that no policy could earn noticeably more.
func (t *trainer) losesNothing(ctx context.Context, trial sim.Trial, p policy.Policy) bool {
	const runs, noticeableShare = 2, 0.0005
	seed := t.nextSeed()
	lostShares := t.run(trial, runs, func(run int) float64 {
		var lost, offered float64
		tally, _ := trial.Tally(ctx, p, seed.Child(run))
		for i, row := range tally.ByType {
			kind := &trial.Scenario.Types[i]
			each := kind.Request.RevenuePerHour() * kind.Lifetime.Mean.Hours()
			lost, offered = lost+each*float64(row.Rejected()+row.Evicted), offered+each*float64(row.Answered())
		}
		return lost / max(offered, math.SmallestNonzeroFloat64)
	})
	return slices.Max(lostShares) < noticeableShare
}

// results runs one policy on the first children of seed.
func (t *trainer) results(ctx context.Context, trial sim.Trial, factory policy.Factory, seed numeric.Seed, runs int) results {
	evictions := make(scores, runs)
	return results{t.run(trial, runs, func(i int) float64 {
		tally, penalties := trial.Tally(ctx, factory(), seed.Child(i))
		evictions[i] = float64(tally.Evicted())
		return trial.PerNodeHour(tally.Revenue(tally.To) - penalties)
	}), evictions}
}

func (t *trainer) run(trial sim.Trial, runs int, revenue func(i int) float64) scores {
	revenues := make(scores, runs)
	parallel.For(runs, func(i int) {
		revenues[i] = revenue(i)
		t.ReportSpent(t.spent + float64(i)*trial.Events())
	})
	t.spent += float64(runs) * trial.Events()
	return revenues
}
