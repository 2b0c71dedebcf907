package auto

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/order"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/learn/forecast"
	"github.com/usher/usher/internal/admission/learn/tuning"
	"github.com/usher/usher/internal/numeric"
)

// No request is refused while more than this share of the cluster is free.
const maxFreeShare = 0.5

// Training is one turn of the loop. It has its own copy of all that it needs.
type Training struct {
	// Pace, if set, runs each short piece of the work, and may rest after it.
	Pace func(piece func())

	// planned, if set, is the rest of the live plan, whose next step is due. Nothing below is then set.
	planned plan

	// round, if set, tunes the queue's order. Of the rest, only cause and placement are then set.
	round     *tuning.Round
	liveOrder order.Order

	cause     string
	eventEnd  cluster.Millis // of the event that is the cause, or else -Forever
	live      plan
	snapshot  *forecast.Snapshot
	present   *present
	placement place.Rule
	terms     heeded
	knobs     *knobs // where the last tuning ended, if there was one
	budget    int    // in simulated events
	seed      numeric.Seed
}

// Outcome is what a Training found.
type Outcome struct {
	// Rule is nil unless it beat the live one in simulation, alone or as a step of a plan.
	Rule policy.Rule
	// Why says what changed and what the simulation showed, in one sentence.
	Why string
	Err error
	// Planned is true where Rule is no more than the next step of the live plan.
	Planned bool

	plan  plan // starts with Rule
	round *tuning.Result
	model *model
	knobs *knobs
	age   cluster.Millis // of the history
	lead  cluster.Millis // how long before an event to train for it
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
	if t.planned != nil {
		return Outcome{Rule: t.planned[0].rule, Why: t.planned[0].why, Planned: true, plan: t.planned}
	}
	if t.round != nil {
		return t.tuneOrder(ctx, workers)
	}
	outcome = t.tune(ctx, t.snapshot.Outlook(t.present.spec.Capacity()), crew{workers, t.Pace})
	if outcome.Why = t.cause + "; " + outcome.Why + "."; outcome.plan != nil {
		outcome.Rule = outcome.plan[0].rule
	}
	return outcome
}

// tune looks for a better plan than the live one.
func (t *Training) tune(ctx context.Context, o *forecast.Outlook, workers crew) Outcome {
	// Looking further ahead than the history is long rests on guessed tails; but a young
	// cluster is still filling with long requests, and a short look would miss that.
	limit := max(o.Age, 3*cluster.Day)
	recent := o.Classes(limit)
	demand := bulkOf(recent, t.present.spec)
	horizon := min(staysAhead*demand.stay, limit)
	outcome := Outcome{model: newModel(o, recent, t.present.spec.Capacity()), knobs: t.knobs, age: o.Age, lead: max(min(demand.stay*3/2, horizon/2), cluster.Hour)}
	p := t.profile(o, recent, max(horizon, cluster.Day))
	if p == nil {
		outcome.Why = "nothing that fits pays, so the live policy stays"
		return outcome
	}
	if p.schedule != nil {
		horizon = max(horizon, cluster.Day)
	}
	if t.forEvent() {
		// A longer look would only bury the event's effect in noise.
		horizon = min(horizon, max(t.eventEnd-o.Now, 0)+demand.stay*3/2)
	}
	s, nodes := t.newStage(o, demand, horizon), t.present.spec.Nodes()
	s.evicts = p.base.Eviction != nil
	candidate := t.admitAll()
	if p.hasChoice() {
		best := t.search(ctx, p, s.heats(ctx, t.budget, workers, t.seed.Named("tuning"), &outcome.spent), s.spec.Nodes())
		outcome.knobs, candidate = &best, p.plan(best, nodes).at(o.Now)
	}
	// The winner of many heats is flattered by them, so the final is on fresh futures.
	winner, gain := t.final(candidate, s, s.heats(ctx, t.budget, workers, t.seed.Named("final"), &outcome.spent))
	switch outcome.plan = winner; {
	case winner == nil:
		outcome.Why = "nothing beat the live policy in simulation"
		if !t.live.admitsAll() {
			outcome.knobs = t.knobs // the search followed noise
		}
	case winner.admitsAll():
		outcome.Why = "in simulation, admitting all earns " + gain("the live policy")
	default:
		outcome.Why = "in simulation, the new policy earns " + gain("the live one")
		p.explain(winner, o.Now, gain("the policy before it"))
	}
	return outcome
}

func (t *Training) admitAll() plan { return fixed(policy.AdmitAll{Placement: t.placement}) }

// search climbs from where the last training ended.
func (t *Training) search(ctx context.Context, p *profile, h heats, nodes int) knobs {
	const finalists = 3
	var goal aim
	if p.base.Eviction != nil && len(t.terms.eviction.Penalties) == 0 {
		goal.plain = h.play(t.admitAll())
	}
	c := climb{
		profile: p, trials: max(t.budget/h.events-finalists-1, 2), steady: []knob{foresight, balance, alignment, sizeExponent, penalty, grouping},
		score: func(k knobs) scores { return goal.score(h.play(p.plan(k, nodes))) },
	}
	start := p.priorKnobs()
	if t.knobs != nil {
		// How far the last forecast was worth following says little of this one.
		prior := start[foresight]
		start = *t.knobs
		start[foresight] = prior
		// The days around an event are no guide to the usual levels.
		if t.forEvent() && !t.live.admitsAll() {
			c.only = []knob{foresight}
		}
	}
	return c.from(ctx, start)
}

// final returns the plan to go live, if any, and how much more it earns than the live one.
func (t *Training) final(candidate plan, s *stage, h heats) (winner plan, gain func(over string) string) {
	play := func(p plan) results { return h.play(p.scaled(t.present.spec.Nodes(), s.spec.Nodes())) }
	plain, earned := play(t.admitAll()), play(candidate)
	var goal aim
	if s.evicts && len(t.terms.eviction.Penalties) == 0 {
		goal.plain = plain
	}
	// Futures beyond the number that the history is long only repeat it, and add no evidence.
	independent := max(float64(s.outlook.Span())/float64(s.horizon), minFutures)
	evidence := 1.5 * math.Sqrt(max(float64(len(plain.revenues))/independent, 1))
	if goal.plain.revenues != nil {
		evidence = 0 // admit-all is not the safe choice where it evicts
	}
	if !goal.score(earned).beats(goal.score(plain), evidence) {
		candidate, earned = t.admitAll(), plain
	}
	live := play(t.live)
	if !goal.score(earned).beats(goal.score(live), 0) {
		return nil, nil
	}
	return candidate, func(name string) string { return earned.over(live, name) }
}

func (t *Training) forEvent() bool { return t.eventEnd > -cluster.Forever }

// profile ranks the demand that is forecast until horizon.
func (t *Training) profile(o *forecast.Outlook, recent []forecast.Class, horizon cluster.Millis) *profile {
	classes, growthOf, declares := slices.Clone(recent), map[*cluster.Name]float64{}, false
	for i := range classes {
		r := classes[i].Request
		if _, known := growthOf[r.Type]; !known {
			growthOf[r.Type] = o.Growth(r.Type, o.Now, o.Now+horizon)
		}
		classes[i].Offered *= growthOf[r.Type]
		declares = declares || r.DeclaredLifetime > 0
	}
	p := newProfile(t.present.spec, t.placement, classes, t.terms.promises)
	if p == nil {
		return nil
	}
	p.base.MaxFreeShare, p.declares = maxFreeShare, declares
	_, p.base.StayPerDeclaredHour = o.Lifetimes.PerDeclaredHour()
	if p.cheapPressure > 0 {
		p.schedule = newSchedule(p, newTide(p, o, t.present, horizon))
	}
	return p
}
