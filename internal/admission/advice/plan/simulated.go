package plan

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/auto"
	"github.com/usher/usher/internal/admission/learn/train/setup"
	"github.com/usher/usher/internal/admission/replay/sim"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/numeric"
)

// simulated is a scenario's demand. Training, the search and the result each have their own seeds.
type simulated struct {
	Options
	// trial is the same for every cluster, so that a seed gives all of them the same requests.
	trial                 sim.Trial
	searchRuns, freshRuns int
}

func newSimulated(m *market, options Options) (*simulated, error) {
	const mostSearchRuns, freshPerSearch, fewestFreshRuns, mostOverBudget = 4, 5, 6, 8
	if err := sim.Check(m.scenario, sim.Options{MaxEvents: 1e18}); err != nil {
		return nil, err
	}
	events := runEvents(options.Budget, len(m.shapes))
	m.shrink(shortestTrial(m.scenario).Events() / events)
	model := m.model(m.present)
	trial := shortestTrial(model)
	if trial.Events() < events {
		trial.Span = max(trial.Span, sim.NewTrial(model, events/mostSearchRuns).Span)
	}
	if allowed := max(mostOverBudget*events, runEvents(DefaultBudget, 1)); !(trial.Events() <= allowed) {
		return nil, fault.Usage(fmt.Sprintf("one run of this demand takes %.2g events, and the present cluster is too small to scale it down", trial.Events()),
			fmt.Sprintf("start from counts nearer to what the demand needs, or give --budget %.0e", 2*options.Budget*trial.Events()/events/mostOverBudget))
	}
	runs := max(int(events/trial.Events()+0.5), 1)
	return &simulated{options, trial, runs, max(freshPerSearch*runs, fewestFreshRuns)}, nil
}

// shortestTrial is long enough to hold whole days or weeks, where a promise is for those.
// A longer window is judged as the long run.
func shortestTrial(s *workload.Scenario) sim.Trial {
	trial := sim.NewTrial(s, 0)
	for _, p := range s.Terms.Promises {
		window := map[workload.Window]cluster.Millis{workload.PerDay: cluster.Day, workload.PerWeek: 7 * cluster.Day}[p.Window]
		trial.Span = max(trial.Span, workload.WholeCycles(s.Types, 2*window))
	}
	return trial
}

func (*simulated) lessons() int { return 4 }

// learn trains on a small budget, which may be on fewer nodes than s has. So it also offers the
// rule with more and with less room kept, to be compared in full size.
func (d *simulated) learn(ctx context.Context, s *workload.Scenario) ([]*course, error) {
	const budgetShare = 0.1
	fitting := *s
	fitting.Types = slices.Clone(s.Types)
	arrives := false
	for i := range fitting.Types {
		t := &fitting.Types[i]
		if !slices.ContainsFunc(s.Cluster.Pools, func(p cluster.Pool) bool { return p.Accepts(&t.Request) }) {
			t.ArrivalsPerHour = 0
		}
		arrives = arrives || t.ArrivalsPerHour > 0
	}
	if !arrives {
		return nil, nil
	}
	rule := auto.Train(ctx, terms.MarkedUp(&fitting), setup.Options{Placement: d.Placement, Seed: d.Seed.Named("training"), Budget: budgetShare * d.Budget})
	if rule == nil {
		return nil, nil
	}
	return []*course{{first: rule}, {first: keeping(rule, 0.4)}, {first: keeping(rule, 2)}}, nil
}

// keeping returns a copy of rule that keeps factor times the free share.
func keeping(rule *policy.Reserve, factor float64) *policy.Reserve {
	scaled := *rule
	scaled.Tiers, scaled.Types = slices.Clone(rule.Tiers), maps.Clone(rule.Types)
	for i := range scaled.Tiers {
		scaled.Tiers[i].Keep.FreeShare *= factor
	}
	for name, own := range rule.Types {
		if own.Keep != nil {
			own.Keep = new(*own.Keep)
			own.Keep.FreeShare *= factor
			scaled.Types[name] = own
		}
	}
	return &scaled
}

func (d *simulated) runs(fresh bool) int {
	if fresh {
		return d.freshRuns
	}
	return d.searchRuns
}

func (d *simulated) run(ctx context.Context, s *workload.Scenario, c *course, fresh bool, i int) *outcome {
	trial, seed := d.trial, d.Seed.Named("search")
	if trial.Scenario = s; fresh {
		seed = d.Seed.Named("evaluation")
	}
	return (&drive{
		scenario: s, course: c, calendar: terms.Undated, patient: d.waits(),
		stream: trial.Stream(seed.Child(i)),
		from:   trial.Settled(), to: trial.Settled() + trial.Span, periods: 1,
	}).run(ctx)
}

func (*simulated) estimate(series []float64, factor float64) Estimate {
	return estimateOf(numeric.MeanInterval(series).Scaled(factor))
}

func (d *simulated) waits() bool { return sim.HasPatience(d.trial.Scenario.Types) }
