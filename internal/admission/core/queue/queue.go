// Package queue keeps the requests that wait for room, and says who starts next. Only the scheduler drives it.
//
// A few waiting requests, the holders, have a reservation: the room that each will have once some running requests,
// the leavers, have ended. The others fill the gaps that delay no holder. A Discipline ranks them for both, within
// the site's rules: priority tiers first, then quotas and shares.
package queue

import (
	"cmp"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lifetime"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/share"
	"github.com/usher/usher/internal/admission/core/timers"
)

// MaxWaiting is the length of a full queue.
const MaxWaiting = 1_000_000

// Config is what a Queue works with.
type Config struct {
	Fleet      *place.Fleet
	Discipline Discipline
	Judge      Judge
	// Predictor predicts lifetimes, and corrects the declared ones. It may be nil.
	Predictor *lifetime.Predictor
	// Follows is true where another scheduler runs what is started here. SeatsIgnored adds that it picks its own nodes.
	Follows, SeatsIgnored bool
}

// Judge is what the queue asks of the scheduler.
type Judge interface {
	// Judge decides for a waiting request that has room, and says whether a refusal is to keep a promise.
	Judge(now cluster.Millis, e *Entry) (verdict cluster.Verdict, forAPromise bool)
	// FitsByEvicting reports whether evictions would make room for r under a filter, which may be nil.
	FitsByEvicting(now cluster.Millis, r *cluster.Request, filter place.Filter) bool
	// IsPromised reports whether r's type or customer has a promise.
	IsPromised(r *cluster.Request) bool
}

// Queue is the requests that wait for one fleet. It is not safe for concurrent use.
type Queue struct {
	Config
	// Headroom is what must stay free of the whole cluster, whoever waits. It is nil where nothing must.
	Headroom cluster.Vector
	rules    Rules

	oldest, newest *Entry
	length         int
	joined         int64
	unused         []*Entry
	timers         timers.Queue[*Entry]
	outlooks       outlooks

	tiers           []*tier // of those who wait, the highest first
	idleTier        *tier   // to use again
	lowestTier      int32   // of all requests so far, and 0 at most
	claims          []*group
	claimsKnown     bool
	overdrawnClaims overdrawnClaims
	partitions      partitions

	// The site's rules.
	depth       int
	windows     []*window   // that have yet to end, the soonest to end first
	shares      *share.Book // nil where no rule needs it
	firstInLine map[*share.Account]*firstInLine

	reservations       []*reservation // the highest tier first, and then as they were given
	unusedReservations []*reservation
	turns              int // reservations given so far
	reservationChanges int
	ends               ends
	following          following
	slurm              *slurmQueue // nil but under that discipline
	// When the standings and the holders were last worked out, and when Next last had nothing more.
	surveyed, reranked moment
	servedAt           cluster.Millis
	// A request that found no room to reserve tries again only in a later epoch.
	epoch, nodeChanges int
	// calm is true from when Next has found nothing until a gap may have opened; arrived, where
	// an arrival has come since, which by itself opens none.
	calm, arrived bool

	judged *Entry       // while the Judge decides for it
	late   *reservation // one that may pass those which are due after it

	// Scratch space.
	clearance, planned clearance // for a start now, and for one in a plan
	misfits            []*cluster.Request
	candidates         []ranked
}

// Entry is a waiting request. It is valid until it leaves the queue.
type Entry struct {
	Request *cluster.Request
	Ticket  int64
	Arrival cluster.Millis

	number       int64          // in order of joining
	declared     cluster.Millis // its lifetime as its group sorts it
	older, newer *Entry
	group        *group       // nil for one that waits outside the queue
	slot         int          // in the group
	reservation  *reservation // nil unless it holds one
	timer        timers.Timer[*Entry]
	// keptOutPromised is whether a reservation for it has kept out a request of a promised party.
	keptOutPromised bool
	// work is how long it is expected to take the whole cluster, and ahead that of all who waited when it came.
	work, ahead cluster.Millis
	// Under the model of Slurm, its priority is the sum of these.
	priority, siteFactor float64
}

// ClusterShare returns the largest share of any resource of the cluster that it asks for, which is above 0.
func (e *Entry) ClusterShare() float64 { return e.group.share }

// IsQueued reports whether it has joined a queue.
func (e *Entry) IsQueued() bool { return e.group != nil }

// New returns an empty queue. Requests may be running already.
func New(c Config) *Queue {
	q := &Queue{Config: c, rules: c.Discipline.Rules(), depth: 1, clearance: clearance{fleet: c.Fleet}, planned: clearance{fleet: c.Fleet}}
	q.SetOrder(nil)
	if settings, isSlurm := c.Discipline.(*Slurm); isSlurm {
		q.slurm = newSlurmQueue(q, settings)
	}
	return q
}

// Len returns how many wait.
func (q *Queue) Len() int { return q.length }

// GroupsInView returns how many kinds of request an event looks at, which says what one costs.
func (q *Queue) GroupsInView() (groups int) {
	for _, t := range q.tiersInView() {
		groups += len(t.inView())
	}
	return groups
}

// Entries yields those who wait, oldest first.
func (q *Queue) Entries(yield func(*Entry) bool) {
	for e := q.oldest; e != nil && yield(e); {
		e = e.newer
	}
}

// HoldsBack reports whether a new request must wait even if it has room.
func (q *Queue) HoldsBack(r *cluster.Request) bool {
	if q.length == 0 || !q.rules.Strict && q.slurm == nil {
		return false
	}
	if q.slurm != nil && r.Patience > 0 {
		return true // it starts at once if its priority is the highest
	}
	first := q.first()
	return first != nil && first.Request.PriorityTier >= r.PriorityTier
}

// Join puts r at the back of the queue. It may start until arrival + r.Patience, and Next drops it after that.
func (q *Queue) Join(arrival cluster.Millis, r *cluster.Request, ticket int64) *Entry {
	q.followEnds(arrival)
	q.joined, q.length, q.arrived = q.joined+1, q.length+1, true
	var e *Entry
	if last := len(q.unused) - 1; last >= 0 {
		e, q.unused = q.unused[last], q.unused[:last]
	} else {
		e = new(Entry)
	}
	*e = Entry{Request: r, Ticket: ticket, Arrival: arrival, number: q.joined, older: q.newest}
	e.timer.Position, e.timer.Owner = e.number, e
	e.declared = min(cmp.Or(q.declaredLifetime(r), undeclared), undeclared)
	if q.newest == nil {
		q.oldest = e
	} else {
		q.newest.newer = e
	}
	q.newest = e
	q.groupFor(r).add(e)
	q.addWork(e)
	q.lowestTier, q.claimsKnown = min(q.lowestTier, r.PriorityTier), false
	q.withinBounds(e)
	q.slurm.noteJoined(e)
	if r.Patience < cluster.Forever {
		q.timers.Set(&e.timer, arrival+r.Patience+1)
	} else if !q.rules.OverrulesPolicy {
		q.timers.Set(&e.timer, arrival+HoldBack)
	}
	return e
}

// Leave takes a request out of the queue.
func (q *Queue) Leave(e *Entry) {
	q.calm, q.length = false, q.length-1
	q.outlooks.backlog -= e.work
	if a := e.group.account; a != nil {
		a.Backlog = max(a.Backlog-e.work, 0)
	}
	if e.older == nil {
		q.oldest = e.newer
	} else {
		e.older.newer = e.newer
	}
	if e.newer == nil {
		q.newest = e.older
	} else {
		e.newer.older = e.older
	}
	q.timers.Clear(&e.timer)
	if e.reservation != nil {
		q.release(e.reservation)
	}
	q.slurm.noteLeft(e)
	q.leaveLine(e)
	q.leaveGroup(e)
	q.claimsKnown = false
	q.unused = append(q.unused, e)
}

// Started notes an allocation that has just been made.
func (q *Queue) Started(id place.AllocationID, r *cluster.Request, seats []place.Seat, start cluster.Millis) {
	q.arrived, q.lowestTier, q.claimsKnown = true, min(q.lowestTier, r.PriorityTier), false
	if q.ends.following {
		q.ends.add(id, start+q.believedLifetime(start, r))
	}
	for _, res := range q.reservations {
		if res.planned {
			res.started(id, r, seats, q.lifetimeBeside(start, r, res) <= res.startAt-start, q.binds(res, r))
			if q.plansByPrediction() {
				res.departures++ // it may stay beyond the start, so that is worked out again
			}
		}
	}
	if len(q.firstInLine) > 0 {
		q.notePass(r)
	}
	q.slurm.noteStarted(start, r, seats)
}

// Ended notes an allocation that is about to be released.
func (q *Queue) Ended(id place.AllocationID, r *cluster.Request, seats []place.Seat, lifetime cluster.Millis) {
	q.Learn(r, lifetime)
	q.Left(id, r, seats)
}

// Left is Ended for an allocation that tells nothing of lifetimes, since it was evicted.
func (q *Queue) Left(id place.AllocationID, r *cluster.Request, seats []place.Seat) {
	q.calm, q.following.roomMoved, q.claimsKnown = false, true, false
	q.ends.remove(id)
	if r.DeclaredLifetime >= cluster.Forever {
		q.epoch++
	}
	for _, res := range q.reservations {
		if res.planned {
			res.ended(id, r, seats)
			res.couldMove = res.couldMove || !res.isLeaver(id) || q.ends.byID[id].at >= res.startAt
		}
	}
}

// Changed notes that an allocation has been moved or resized.
func (q *Queue) Changed() {
	q.following.roomMoved = true
	q.outdate()
}

// WakeAt returns when Next must be called if nothing happens before, or cluster.Forever.
// It holds once Next has had nothing more.
func (q *Queue) WakeAt() cluster.Millis {
	if q.length == 0 {
		return cluster.Forever
	}
	at := q.timers.NextAt()
	if len(q.windows) > 0 {
		at = min(at, q.windows[0].To)
	}
	if q.slurm != nil {
		return min(at, q.slurm.backfillAt)
	}
	for _, res := range q.reservations {
		if res.planned {
			at = min(at, res.reviewAt, cmp.Or(q.following.resumeAt, cluster.Forever))
		}
		if res.planned && res.startAt > q.servedAt && len(q.reservations) > 1 {
			at = min(at, res.startAt) // from then on it may pass the others
		}
	}
	for _, t := range q.tiersInView() {
		if t.unseen > 0 {
			at = min(at, t.turnAt)
		}
	}
	return at
}
