package queue

import "github.com/usher/usher/internal/admission/core/cluster"

// The longest that a request that waits for ever may be kept out: by the policy, and for the sake of a promise.
const (
	HoldBack        = cluster.Hour
	PromiseHoldBack = cluster.Day
)

// wideShare is the share of the cluster from which a request counts as wide.
const wideShare = 0.25

// While room is cleared for a reservation, others are kept out, promised parties among them. So to refuse
// a waiting request for a promise can cost that party more than to admit it. Three rules prevent that:
//
//   - A holder whose reservation has kept out a promised party takes the room that was cleared.
//   - A wide request that waits for ever is not held back, since its room would only be cleared again later.
//   - A request that a promise has refused gets no reservation for as long as that refusal binds it.

// Overrules reports whether r, which has waited so long, starts although it has been refused. None may use the headroom.
func (q *Queue) Overrules(r *cluster.Request, waited cluster.Millis, forAPromise bool) bool {
	binds := q.refusalBinds(r, waited, forAPromise) && (!forAPromise || q.yieldsToPromises(r))
	return !binds && q.fitsInSum(r)
}

// refusalBinds reports whether a refusal still holds for a request that has waited so long.
func (q *Queue) refusalBinds(r *cluster.Request, waited cluster.Millis, forAPromise bool) bool {
	switch {
	case forAPromise:
		return r.Patience < cluster.Forever || waited < PromiseHoldBack
	case q.rules.OverrulesPolicy || r.PriorityTier > q.lowestTier:
		return r.Patience == 0
	default:
		return r.Patience < cluster.Forever || waited < HoldBack
	}
}

// yieldsToPromises reports whether r must leave the room that is kept for a promise. That room may
// grow to all of a small cluster, so one that waits for ever need leave no more than a quarter.
func (q *Queue) yieldsToPromises(r *cluster.Request) bool {
	return r.Patience < cluster.Forever || r.ClusterShare(q.Fleet.TotalCapacity()) < wideShare && !q.leavesAQuarter(r)
}

// NoteKeptOut notes that r would fit, were it not for what KeepClear has just told it to keep clear of.
func (q *Queue) NoteKeptOut(r *cluster.Request) {
	if c := &q.clearance; c.reason == Reserved && c.holder != nil && !c.holder.keptOutPromised && q.Judge.IsPromised(r) {
		c.holder.keptOutPromised = true
	}
}

// admits has a request that fits judged, and remembers a refusal.
func (q *Queue) admits(now cluster.Millis, e *Entry) bool {
	q.attend(e)
	q.judged = e
	verdict, forAPromise := q.Judge.Judge(now, e)
	q.judged = nil
	if verdict != cluster.Refused || forAPromise && e.keptOutPromised {
		return verdict == cluster.Admitted || verdict == cluster.Refused
	}
	e.group.refusedAt, e.group.forAPromise = now, forAPromise
	if forAPromise && !e.timer.IsSet() {
		q.timers.Set(&e.timer, e.Arrival+PromiseHoldBack)
	}
	return false
}

// wasRefused reports whether a request like e has been refused while e waited.
func (e *Entry) wasRefused() bool { return e.group.refusedAt >= e.Arrival }

// mayHold keeps room from being cleared for one that the open nodes cannot hold,
// or that the policy has lately refused.
func (q *Queue) mayHold(now cluster.Millis, e *Entry) bool {
	g := e.group
	if g.hopelessIn == q.epoch {
		return false
	}
	lapsed := !g.forAPromise && now >= g.refusedAt+HoldBack
	return !e.wasRefused() || lapsed || !q.refusalBinds(e.Request, now-e.Arrival, g.forAPromise)
}
