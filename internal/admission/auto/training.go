package auto

import (
	"context"
	"fmt"
	"math"

	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/admission/forecast"
	"github.com/usher/usher/internal/admission/place"
	"github.com/usher/usher/internal/admission/policy"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/parallel"
)

// Training is one turn of the loop. It has its own copy of all that it needs.
type Training struct {
	cause     string
	live      plan
	snapshot  *forecast.Snapshot
	present   *present
	placement place.Rule
	knobs     *knobs // where the last tuning ended, if there was one
	budget    int    // in simulated events
	seed      numeric.Seed
}

// Outcome is what a Training found.
type Outcome struct {
	// Rule is nil unless it beat the live one in simulation.
	Rule policy.Rule
	// Why says what changed and what the simulation showed, in one sentence.
	Why string
	Err error

	plan  plan // starts with Rule
	knobs *knobs
	age   cluster.Millis // of the history
	spent int            // simulated events
}

// Run trains on that many goroutines, which do not change the outcome. It may run on any goroutine.
func (t *Training) Run(ctx context.Context, workers int) (outcome Outcome) {
	defer func() {
		if cause := recover(); cause != nil {
			outcome = Outcome{Err: fmt.Errorf("training failed: %v", cause)}
		}
		if err := ctx.Err(); err != nil {
			outcome = Outcome{Err: err}
		}
	}()
	o := t.snapshot.Outlook()
	outcome = Outcome{knobs: t.knobs, age: o.Age}
	verdict := t.tune(ctx, o, workers, &outcome)
	outcome.Why = t.cause + "; " + verdict + "."
	if outcome.plan != nil {
		outcome.Rule = outcome.plan[0].rule
	}
	return outcome
}

// tune looks for a better plan than the live one, and says how that went.
func (t *Training) tune(ctx context.Context, o *forecast.Outlook, workers int, outcome *Outcome) string {
	// Looking further ahead than the history is long rests on guessed tails; but a young
	// cluster is still filling with long requests, and a short look would miss that.
	limit := max(o.Age, 3*cluster.Day)
	classes := o.Classes(limit)
	p := t.profile(o, classes)
	if p == nil {
		return "nothing that fits pays, so the live policy stays"
	}
	s := newStage(o, t.present, classes, limit, t.budget, !t.live.scales(), t.seed.Named("sample"))
	nodes, admitAll := t.present.spec.Nodes(), fixed(policy.AdmitAll{Placement: t.placement})
	tuning := s.heats(ctx, t.budget, workers, t.seed.Named("tuning"), &outcome.spent)
	candidate := admitAll
	if p.hasChoice() {
		start := p.priorKnobs()
		if t.knobs != nil {
			start = *t.knobs
		}
		search := climb{
			profile: p, trials: max(t.budget/tuning.events-4, 2),
			score: func(k knobs) scores { return tuning.score(fixed(p.reserve(k, s.spec.Nodes()))) },
		}
		best, _ := search.from(ctx, start)
		outcome.knobs, candidate = &best, fixed(p.reserve(best, nodes))
	}

	check := s.heats(ctx, t.budget, workers, t.seed.Named("check"), &outcome.spent)
	plain, earned := check.score(admitAll), check.score(candidate.scaled(nodes, s.spec.Nodes()))
	// Futures beyond the number that the history is long only repeat it, and add no evidence.
	independent := max(float64(o.Span())/float64(s.horizon), minFutures)
	repeats := math.Sqrt(max(float64(len(plain))/independent, 1))
	if !earned.beats(plain, 1.5*repeats) {
		candidate, earned = admitAll, plain
	}
	live := plain
	if !t.live.admitsAll() || t.live[0].rule != admitAll[0].rule {
		live = check.score(t.live.scaled(nodes, s.spec.Nodes()))
	}
	if !earned.beats(live, 0) {
		return "nothing beat the live policy in simulation"
	}
	outcome.plan = candidate
	if candidate.admitsAll() {
		return fmt.Sprintf("in simulation, admitting all earns %s than the live policy", earned.over(live))
	}
	return fmt.Sprintf("in simulation, the new policy earns %s than the live one", earned.over(live))
}

func (t *Training) profile(o *forecast.Outlook, classes []forecast.Class) *profile {
	p := newProfile(t.present.spec, t.placement, classes)
	if p == nil {
		return nil
	}
	p.base.MaxFreeShare = maxFreeShare
	_, p.base.StayPerDeclaredHour = o.Lifetimes.PerDeclaredHour()
	for _, c := range classes {
		p.declares = p.declares || c.Request.DeclaredLifetime > 0
	}
	return p
}

// heats are futures on which plans compete.
type heats struct {
	events int // of one plan on all the futures
	score  func(plan) scores
}

// heats draws as many futures as the budget allows, and adds what replaying them costs to spent.
func (s *stage) heats(ctx context.Context, budget, workers int, seed numeric.Seed, spent *int) heats {
	first := s.draw(loads[0], seed.Child(0).Random())
	futures := make([]*future, min(max(budget/(trialsPerTuning*first.events()), minFutures), maxFutures))
	futures[0] = first
	parallel.On(workers, len(futures)-1, func(i int) {
		futures[i+1] = s.draw(loads[(i+1)%len(loads)], seed.Child(i+1).Random())
	})
	events := 0
	for _, f := range futures {
		events += f.events()
	}
	return heats{events, func(p plan) scores {
		*spent += events
		revenues := make(scores, len(futures))
		parallel.On(workers, len(futures), func(i int) {
			if ctx.Err() == nil {
				revenues[i] = futures[i].revenue(p)
			}
		})
		return revenues
	}}
}
