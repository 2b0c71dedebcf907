package auto

import (
	"reflect"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/order"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/forecast"
	"github.com/usher/usher/internal/admission/learn/tuning"
	"github.com/usher/usher/internal/numeric"
)

// Learner is `auto` without training: it admits all at first, watches the demand, and says when
// to retrain. It is never shown a lifetime in advance. Its methods are quick, and for one goroutine.
type Learner struct {
	placement place.Rule
	seed      numeric.Seed
	history   forecast.History
	events    []workload.Event
	waiting   map[int64]waitingArrival // by ticket
	present   present
	keeper    *terms.Keeper // nil without terms

	live      plan
	replaced  bool // by SetLive, with a rule that no Finish has confirmed
	knobs     *knobs
	basis     basis
	trainings int
	underWay  bool

	// Where the queue's order is what it learns: the tuner, and where its last round ended.
	tuner *tuning.Tuner
	tuned order.Order

	// What calls for the next training; see Due.
	scarce, recalled   bool
	resumed            bool // it goes on with a rule from before a restart, and has not trained since
	routineAt          cluster.Millis
	notBefore, retryAt cluster.Millis
	watch              watch
	departure          string
	patience           cluster.Millis
	eventAt, lead      cluster.Millis
	awaited            *workload.Event

	credit      int // simulated events that training may still spend
	paidUntil   cluster.Millis
	inTraceTime bool
}

// NewLearner returns a learner that starts from what the types say of the demand, if anything.
func NewLearner(types []workload.Type, placement place.Rule, seed numeric.Seed) *Learner {
	l := &Learner{
		placement: placement, seed: seed.Named("tuning"), live: fixed(policy.AdmitAll{Placement: placement}),
		basis: basis{at: -cluster.Forever}, watch: watch{lookedAt: -cluster.Forever},
		routineAt: -cluster.Forever, notBefore: -cluster.Forever, retryAt: -cluster.Forever, eventAt: cluster.Forever,
		patience: firstPatience, lead: firstLead, credit: mostCredit, waiting: map[int64]waitingArrival{},
	}
	l.history.Assume(types, l.seed.Named("prior"))
	return l
}

// Live returns the rule that the learner takes to be deciding.
func (l *Learner) Live() policy.Rule { return l.live[0].rule }

// SetLive says which rule decides now, and so is the one to beat. Any other rule than the
// learner's own ends the plan that it was following, and may be out of date, so it is soon put to the test.
func (l *Learner) SetLive(rule policy.Rule) {
	if stored, admitsAll := rule.(*policy.AdmitAll); admitsAll {
		rule = *stored // as plans hold it
	}
	if !reflect.DeepEqual(rule, l.live[0].rule) {
		l.live, l.replaced = fixed(rule), true
	}
}

// Resume is SetLive for a rule that was learned before a restart. A restart is no reason to replace it, so it is
// next put to the test a while after the history has been recalled, and only once the cluster is busy.
func (l *Learner) Resume(rule policy.Rule) {
	l.SetLive(rule)
	l.replaced, l.resumed = false, true
}

// SetEvents replaces the known events, past and coming.
func (l *Learner) SetEvents(events []workload.Event) {
	l.events = slices.Clone(events)
	l.awaitEvents(l.watch.lookedAt)
}

// Recall sets the demand from before the first arrival, in place of any recalled earlier.
// The learner keeps past, which the caller must not change afterwards.
func (l *Learner) Recall(now cluster.Millis, past forecast.Past) {
	l.history.Recall(now, past)
	if l.resumed && l.routineAt == -cluster.Forever {
		l.routineAt = now + restAfterRestart
	} else {
		l.recalled = true
	}
	if l.TunesOrder() {
		l.recallJobs(past)
	}
}

// Notify implements scheduler.Listener. It is how the learner sees the demand.
func (l *Learner) Notify(e *scheduler.Event) {
	if l.TunesOrder() {
		l.tuner.Notify(e)
	}
	switch {
	case e.Kind == scheduler.Ended:
		l.watch.count(l.history.Departed(e.At, e.Allocation).Type, 0, 0, 1)
	case e.Kind == scheduler.Evicted:
		l.watch.count(l.history.Evicted(e.At, e.Allocation).Type, 0, -1, 0)
		l.scarce = true
	case e.Kind == scheduler.Resized || e.Kind == scheduler.Moved:
	case e.Kind == scheduler.Adopted || e.Set > 0:
		l.running(e)
	case e.AtArrival && (!e.Unasked || e.Recorded()):
		l.arrived(e)
	default:
		l.answered(e)
	}
}

// arrived counts a request when it comes, however long it then waits. Counted when they start,
// the requests of a backlog would look like a demand that just fills the cluster.
func (l *Learner) arrived(e *scheduler.Event) {
	l.scarce = l.scarce || e.Verdict == cluster.NoRoom || l.resumed && e.Verdict == cluster.Refused
	l.credit = min(l.credit+creditPerArrival, mostCredit)
	if e.Verdict == cluster.TooLarge {
		return // it tells nothing of the load, and would be costly to simulate
	}
	r, started := l.priced(e.Believed()), 0
	number := l.history.Arrived(e.At, r, e.Allocation)
	switch e.Kind {
	case scheduler.Started:
		started = 1
	case scheduler.Queued:
		l.waiting[e.Ticket] = waitingArrival{r, number}
	default:
	}
	l.watch.count(r.Type, 1, started, 0)
}

// A waitingArrival is as the history has it.
type waitingArrival struct {
	request *cluster.Request
	number  int
}

// answered follows the end of a wait. One that began before a restart was recalled with the history.
func (l *Learner) answered(e *scheduler.Event) {
	arrival, counted := l.waiting[e.Ticket]
	delete(l.waiting, e.Ticket)
	switch {
	case e.Kind != scheduler.Started:
	case counted:
		l.history.Started(e.At, arrival.number, arrival.request, e.Allocation)
		l.watch.count(arrival.request.Type, 0, 1, 0)
	default:
		l.running(e)
	}
}

// running notes an allocation that is no arrival of its own.
func (l *Learner) running(e *scheduler.Event) {
	l.history.Resume(e.Start, e.Request, e.Allocation)
	l.watch.count(e.Request.Type, 0, 1, 0)
}

// Prospect copies the history, and returns the function that fits it, for any goroutine.
func (l *Learner) Prospect(now cluster.Millis) func() *forecast.Prospect {
	return l.history.Snapshot(now, l.events).Prospect
}

// Force returns a training, unless one is under way or too little has been seen.
func (l *Learner) Force(now cluster.Millis, s *scheduler.Scheduler) *Training {
	if l.underWay || !l.hasSeenEnough() {
		return nil
	}
	if l.TunesOrder() {
		return l.beginRound(now, s, "An operator asked")
	}
	l.credit += maxBudget
	return l.begin(now, s, "An operator asked", maxBudget)
}

func (l *Learner) hasSeenEnough() bool {
	const minArrivals = 100
	return l.history.Len() >= minArrivals && l.history.Seen() > 0
}

func (l *Learner) begin(now cluster.Millis, s *scheduler.Scheduler, cause string, budget int) *Training {
	l.underWay, l.recalled, l.resumed = true, false, false
	l.trainings++
	l.credit -= eventsPerRecord * l.history.Len()
	l.basis = basis{now, slices.Clone(s.Fleet().TotalCapacity()), l.events}
	l.present.copyFrom(s)
	return &Training{
		cause: cause, live: l.live, snapshot: l.history.Snapshot(now, l.events), present: &l.present,
		placement: l.placement, terms: l.terms(), knobs: l.knobs, seed: l.seed.Child(l.trainings),
		budget: min(budget, max(budgetPerRecord*l.history.Len(), minBudget/2)), eventEnd: -cluster.Forever,
	}
}

// Finish takes a training's outcome, and its rule, if any, as live. Call it after every Run.
func (l *Learner) Finish(now cluster.Millis, o Outcome) {
	l.underWay = false
	if o.Rule != nil {
		l.live, l.replaced = o.plan, false
	}
	switch {
	case o.Err != nil:
		l.retryAt, l.routineAt, l.basis.events = now+retryAfter, now, nil
	case o.round != nil:
		l.tuner.Finish(o.round)
		l.tuned = o.round.Order
	case o.model != nil:
		l.credit -= o.spent
		l.knobs, l.lead, l.departure = o.knobs, o.lead, ""
		interval := o.age / 5
		if l.history.Len() < fewArrivals {
			interval = o.age
		}
		l.notBefore, l.routineAt = l.basis.at+minInterval, l.basis.at+min(max(interval, minInterval), maxInterval)
		l.watch.restart(now, o.model)
		// Once it admits all again, it waits for a new sign of scarcity.
		l.scarce = !l.live.admitsAll()
	}
	l.awaitEvents(now)
}
