package auto

import (
	"slices"

	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/admission/engine"
	"github.com/usher/usher/internal/admission/forecast"
	"github.com/usher/usher/internal/admission/place"
	"github.com/usher/usher/internal/admission/policy"
	"github.com/usher/usher/internal/admission/rates"
	"github.com/usher/usher/internal/admission/workload"
	"github.com/usher/usher/internal/numeric"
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

// Learner is `auto` without training: it admits all at first, watches the demand, and says when
// to retrain. It is never shown a lifetime in advance. Its methods are quick, and for one goroutine.
type Learner struct {
	placement place.Rule
	seed      numeric.Seed
	history   forecast.History
	events    []rates.Event
	present   present

	live      plan
	knobs     *knobs
	trainings int
	underWay  bool
	scarce    bool
	credit    int // simulated events that training may still spend
	nextAt    cluster.Millis
}

// NewLearner returns a learner that starts from what the types say of the demand, if anything.
func NewLearner(types []workload.Type, placement place.Rule, seed numeric.Seed) *Learner {
	l := &Learner{
		placement: placement, seed: seed.Named("tuning"),
		live: fixed(policy.AdmitAll{Placement: placement}), credit: firstCredit, nextAt: -cluster.Forever,
	}
	l.history.Assume(types, l.seed.Named("prior"))
	return l
}

// Policy returns a fresh instance of the live policy.
func (l *Learner) Policy() policy.Policy { return l.live[0].rule.New() }

// SetLive says which rule decides now, and so is the one to beat.
func (l *Learner) SetLive(rule policy.Rule) { l.live = fixed(rule) }

// SetEvents replaces the known events, past and coming.
func (l *Learner) SetEvents(events []rates.Event) { l.events = slices.Clone(events) }

// Resume records a request that was already running when the learner started.
func (l *Learner) Resume(start cluster.Millis, r *cluster.Request, lease engine.Lease) {
	l.history.Resume(start, r, lease)
}

// Recall sets the demand from before the first arrival, in place of any recalled earlier.
// The learner keeps past, which the caller must not change afterwards.
func (l *Learner) Recall(now cluster.Millis, past forecast.Past) {
	l.history.Recall(now, past)
	l.nextAt = -cluster.Forever
}

// Arrived records a decision that has been applied.
func (l *Learner) Arrived(now cluster.Millis, d *engine.Decision, lease engine.Lease) {
	// What could never run tells nothing of the load, and would be costly to simulate.
	if d.Verdict != engine.TooLarge {
		l.history.Arrived(now, d.Request, lease)
	}
	l.scarce = l.scarce || d.Verdict == engine.NoRoom
	l.credit = min(l.credit+creditPerArrival, firstCredit)
}

// Departed records the end of a lease.
func (l *Learner) Departed(now cluster.Millis, lease engine.Lease) { l.history.Departed(now, lease) }

// Prospect copies the history, and returns the function that fits it, for any goroutine.
func (l *Learner) Prospect(now cluster.Millis) func() *forecast.Prospect {
	return l.history.Snapshot(now, l.events).Prospect
}

// Due returns a training if one is called for, and none is under way.
func (l *Learner) Due(now cluster.Millis, e *engine.Engine) *Training {
	l.scarce = l.scarce || e.Fleet().Fullness() >= scarceFullness
	if !l.scarce || now < l.nextAt || l.credit < minBudget {
		return nil
	}
	return l.begin(now, e, "Capacity is scarce", min(l.credit, maxBudget))
}

// Force returns a training, unless one is under way or too little has been seen.
func (l *Learner) Force(now cluster.Millis, e *engine.Engine) *Training {
	return l.begin(now, e, "An operator asked", maxBudget)
}

func (l *Learner) begin(now cluster.Millis, e *engine.Engine, cause string, budget int) *Training {
	if l.underWay || l.history.Len() < minArrivals || l.history.Seen() == 0 {
		return nil
	}
	l.underWay = true
	l.trainings++
	l.credit -= eventsPerRecord * l.history.Len()
	l.present.copyFrom(e)
	return &Training{
		cause: cause, live: l.live, snapshot: l.history.Snapshot(now, l.events), present: &l.present,
		placement: l.placement, knobs: l.knobs, budget: budget, seed: l.seed.Child(l.trainings),
	}
}

// Finish takes a training's outcome, and its rule, if any, as live. Call it after every Run.
func (l *Learner) Finish(now cluster.Millis, o Outcome) {
	l.underWay = false
	l.credit -= o.spent
	l.nextAt = now + min(max(o.age/5, minInterval), maxInterval)
	if o.Err != nil {
		return
	}
	if l.knobs = o.knobs; o.Rule != nil {
		l.live = o.plan
	}
	// Once it admits all again, it waits for a new sign of scarcity.
	l.scarce = !l.live.admitsAll()
}
