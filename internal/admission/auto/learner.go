package auto

import (
	"context"
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/admission/engine"
	"github.com/usher/usher/internal/admission/forecast"
	"github.com/usher/usher/internal/admission/place"
	"github.com/usher/usher/internal/admission/policy"
	"github.com/usher/usher/internal/admission/workload"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/parallel"
)

const (
	// Capacity is scarce once a request has found no room, or the cluster has been this full.
	scarceFullness = 0.9
	// No request is refused while more than this share of the cluster is free.
	maxFreeShare = 0.5
	minArrivals  = 100 // before the first tuning

	// Tunings are a fifth of the history's age apart, within these bounds.
	minInterval, maxInterval = cluster.Minute, 3 * cluster.Day
	// Each arrival pays for some simulated events, so tuning costs no more than linear time.
	firstCredit, creditPerArrival = 12_000_000, 120
	minBudget, maxBudget          = 1_000_000, 4_000_000
	eventsPerRecord               = 2 // what reading the history costs
)

// Learner is `auto` without training: it admits all at first, watches the demand, and retunes
// at points set by the time and the requests so far. It is never shown a lifetime in advance.
type Learner struct {
	types     []workload.Type
	placement place.Rule
	seed      numeric.Seed
	history   forecast.History

	current policy.Policy
	knobs   knobs
	tunings int
	scarce  bool
	credit  int // simulated events that tuning may still spend
	nextAt  cluster.Millis
}

// NewLearner returns a learner that starts from what the types say of the demand, if anything.
func NewLearner(types []workload.Type, placement place.Rule, seed numeric.Seed) *Learner {
	return &Learner{
		types: types, placement: placement, seed: seed.Named("tuning"),
		current: policy.AdmitAll{Placement: placement}, credit: firstCredit, nextAt: -cluster.Forever,
	}
}

// Policy returns the policy to decide by now.
func (l *Learner) Policy() policy.Policy { return l.current }

// Arrived records a decision that has been applied.
func (l *Learner) Arrived(now cluster.Millis, d *engine.Decision, lease engine.Lease) {
	if l.history.Len() == 0 {
		l.history.Assume(now, l.types, l.seed.Named("prior"))
	}
	// What could never run tells nothing of the load, and would be costly to simulate.
	if d.Verdict != engine.TooLarge {
		l.history.Arrived(now, d.Request, lease)
	}
	l.scarce = l.scarce || d.Verdict == engine.NoRoom
	l.credit = min(l.credit+creditPerArrival, firstCredit)
}

// Departed records the end of a lease.
func (l *Learner) Departed(now cluster.Millis, lease engine.Lease) { l.history.Departed(now, lease) }

// Retune tunes the policy if that is due, and reports whether it did.
func (l *Learner) Retune(ctx context.Context, now cluster.Millis, e *engine.Engine) bool {
	l.scarce = l.scarce || e.Fleet().Fullness() >= scarceFullness
	if !l.scarce || now < l.nextAt || l.credit < minBudget || l.history.Len() < minArrivals {
		return false
	}
	outlook := l.history.Outlook(now)
	l.nextAt = now + min(max(outlook.Age/5, minInterval), maxInterval)
	l.current = l.tune(ctx, outlook, e)
	// Once it admits all again, it waits for a new sign of scarcity.
	_, admitsAll := l.current.(policy.AdmitAll)
	l.scarce = !admitsAll
	return true
}

func (l *Learner) tune(ctx context.Context, o *forecast.Outlook, e *engine.Engine) policy.Policy {
	budget := min(l.credit, maxBudget)
	l.credit -= eventsPerRecord * l.history.Len()
	admitAll, spec := policy.AdmitAll{Placement: l.placement}, e.Fleet().Spec()
	// Looking further ahead than the history is long rests on guessed tails; but a young
	// cluster is still filling with long requests, and a short look would miss that.
	limit := max(o.Age, 3*cluster.Day)
	classes := o.Classes(limit)
	p := newProfile(spec, l.placement, classes)
	if p == nil || !p.hasChoice() {
		return admitAll
	}
	p.base.MaxFreeShare = maxFreeShare
	_, p.base.StayPerDeclaredHour = o.Lifetimes.PerDeclaredHour()
	p.declares = slices.ContainsFunc(classes, func(c forecast.Class) bool { return c.Request.DeclaredLifetime > 0 })
	if l.tunings == 0 {
		l.knobs = p.priorKnobs()
	}
	l.tunings++

	futures := drawFutures(o, e, classes, limit, budget, l.seed.Child(l.tunings))
	eventsPerTrial := 0
	for _, f := range futures {
		eventsPerTrial += f.events()
	}
	score := func(factory policy.Factory) scores {
		l.credit -= eventsPerTrial
		revenues := make(scores, len(futures))
		parallel.For(len(futures), func(i int) {
			if ctx.Err() == nil {
				revenues[i] = futures[i].revenue(factory())
			}
		})
		return revenues
	}
	search := climb{
		profile: p, trials: max(budget/eventsPerTrial-2, 2),
		score: func(k knobs) scores { return score(p.reserve(k, futures[0].spec.Nodes()).New) },
	}
	var best scores
	l.knobs, best = search.from(ctx, l.knobs)
	// Futures beyond the number that the history is long only repeat it, and add no evidence.
	independent := max(float64(o.Span())/float64(futures[0].to-futures[0].from), minFutures)
	if !best.beats(score(admitAll.New), 1.5*math.Sqrt(max(float64(len(futures))/independent, 1))) {
		return admitAll
	}
	return p.reserve(l.knobs, spec.Nodes()).New()
}
