package auto

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/workload"
)

const (
	// Capacity is scarce once a request has found no room, or the cluster has been this full.
	scarceFullness = 0.9
	// Routine trainings are a fifth of the history's age apart, within these bounds.
	minInterval, maxInterval = cluster.Minute, 3 * cluster.Day
	// Demand that departs from the model is answered this soon after a training, and half as soon
	// each time in a row, since some demand is never as forecast.
	firstPatience = 2 * cluster.Hour
	resizedShare  = 0.05 // of any resource, for the cluster to count as another
	// A history of fewer arrivals must double its age first, which leaves credit for better ones.
	fewArrivals      = 5000
	retryAfter       = 15 * cluster.Minute
	restAfterRestart = 15 * cluster.Minute
	firstLead        = 3 * cluster.Day // of a training before an event, until the lifetimes are known

	// Each arrival pays for some simulated events, so a backtest costs no more than linear time.
	// Real time pays as well, since a live cluster may be quiet.
	mostCredit, creditPerArrival, creditPerMilli = 16_000_000, 120, 20
	// Routine trainings leave this much, for when something changes.
	savedCredit                        = 4_000_000
	minBudget, promptBudget, maxBudget = 1_000_000, 2_000_000, 4_000_000
	budgetPerRecord                    = 400 // more would only learn a short history by heart
	eventsPerRecord                    = 2   // what reading the history costs
)

// A basis is what the latest training started from.
type basis struct {
	at       cluster.Millis
	capacity cluster.Vector
	events   []workload.Event
}

// Due returns a training if one is called for, and none is under way. A training may be no more
// than the next step of a plan that an earlier one made.
func (l *Learner) Due(now cluster.Millis, s *scheduler.Scheduler) *Training {
	if l.TunesOrder() {
		if l.underWay || now < l.retryAt || l.resumed && now < l.routineAt || !l.tuner.IsDue() {
			return nil
		}
		return l.beginRound(now, s, "Requests have had to wait")
	}
	fullness := s.Fleet().Fullness()
	l.scarce = l.scarce || fullness >= scarceFullness || l.resumed && !l.live.admitsAll() && fullness >= 1-maxFreeShare
	if !l.inTraceTime {
		l.credit = min(l.credit+creditPerMilli*int(min(max(now-l.paidUntil, 0), cluster.Day)), mostCredit)
		l.paidUntil = now
	}
	if now >= l.watch.lookedAt+lookEvery {
		l.departure = l.watch.look(now)
	}
	if l.underWay || now < l.retryAt {
		return nil
	}
	if l.replaced {
		l.replaced, l.scarce, l.routineAt, l.basis.events = false, l.scarce || !l.live.admitsAll(), -cluster.Forever, nil
		l.awaitEvents(now)
	}
	if l.awaited != nil && l.awaited.To <= now {
		l.awaitEvents(now)
	}
	if rest := l.live.at(now); len(rest) < len(l.live) {
		l.underWay = true
		return &Training{planned: rest}
	}
	if now < l.notBefore || !l.hasSeenEnough() {
		return nil
	}
	switch {
	case now >= l.eventAt:
		// An event is never kept waiting for credit, and pays about what its trainings take.
		training := l.begin(now, s, l.eventCause(now), promptBudget)
		l.credit += training.budget / 2
		if l.awaited != nil {
			training.eventEnd = l.awaited.To
		}
		return training
	case !l.scarce:
	case (now >= l.routineAt || l.recalled) && l.credit-savedCredit >= minBudget:
		l.patience = firstPatience
		return l.begin(now, s, cmp.Or(l.departure, l.routineCause(now, fullness)), min(l.credit-savedCredit, maxBudget))
	case l.credit < promptBudget || l.basis.capacity == nil:
	case isResized(l.basis.capacity, s.Fleet().TotalCapacity()):
		return l.begin(now, s, "The cluster's capacity has changed", max(min(l.credit-savedCredit, maxBudget), promptBudget))
	case l.departure != "" && now >= l.basis.at+l.patience:
		l.patience = min(2*l.patience, maxInterval)
		return l.begin(now, s, l.departure, max(min(l.credit-savedCredit, maxBudget), promptBudget))
	}
	return nil
}

func (l *Learner) routineCause(now cluster.Millis, fullness float64) string {
	switch {
	case l.watch.model != nil:
		return "The last training was " + (now - l.basis.at).InWords() + " ago"
	case !l.live.admitsAll():
		return "The live policy dates from before a restart"
	case fullness < 1-maxFreeShare:
		return "Requests have found no room"
	default:
		return "Capacity is scarce"
	}
}

func isResized(was, is cluster.Vector) bool {
	for j := range min(len(was), len(is)) {
		if math.Abs(float64(is[j]-was[j])) > resizedShare*float64(was[j]) {
			return true
		}
	}
	return false
}

// awaitEvents works out when the events next call for a training: at once if one has been withdrawn,
// and else a lead ahead of each, and again nearer to it, when the state that it will meet is known.
func (l *Learner) awaitEvents(now cluster.Millis) {
	l.eventAt, l.awaited = cluster.Forever, nil
	known := make(map[workload.Event]bool, len(l.basis.events))
	for _, event := range l.basis.events {
		known[event] = true
	}
	for i, event := range l.events {
		at, trainedAhead := event.From-l.lead, event.From-l.basis.at
		if known[event] && trainedAhead < l.lead*3/2 {
			at = event.From - l.lead/3
		}
		if ready := known[event] && trainedAhead < l.lead/2; !ready && event.To > now && at < l.eventAt {
			l.eventAt, l.awaited = at, &l.events[i]
		}
	}
	if !l.live.admitsAll() && slices.ContainsFunc(l.basis.events, func(event workload.Event) bool {
		return event.To > now && event.From < l.basis.at+2*l.lead+maxInterval && !slices.Contains(l.events, event)
	}) {
		l.eventAt, l.awaited = -cluster.Forever, nil
	}
}

func (l *Learner) eventCause(now cluster.Millis) string {
	if l.awaited == nil {
		return "An announced event was changed or withdrawn"
	}
	what := fmt.Sprintf("%.3g times the %s", l.awaited.Factor, cmp.Or(l.awaited.Type, "usual")) + " arrivals"
	if now >= l.awaited.From {
		return what + " are announced for now"
	}
	return what + " are announced in " + (l.awaited.From - now).InWords()
}
