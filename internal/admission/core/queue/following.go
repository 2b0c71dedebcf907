package queue

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// Under another scheduler, much of what runs never ends, and room cleared behind it would lie idle for good.
// So a queue that follows one waits for what was there first to end by itself, and keeps room only
// against those that came later. A request still starts once those two generations have ended.

const (
	// replanEvery spaces out the fresh tries at a reservation for those that had no hope of one.
	replanEvery = 2 * cluster.Second
	// A scheduler that ignores the seats may fill the room that is being cleared. Once a reservation is
	// pauseAfter old, nothing that could spoil it starts for pauseFor in every pauseEvery.
	pauseAfter, pauseFor, pauseEvery = 5 * cluster.Second, 2 * cluster.Minute, 10 * cluster.Minute
)

type following struct {
	// roomMoved is true if something has ended or moved since replannedAt.
	roomMoved   bool
	replannedAt cluster.Millis
	resumeAt    cluster.Millis // the end of the pause that is under way, or 0
}

// mayNeverEnd reports whether the holder's plan must do without the end of a running request.
func (q *Queue) mayNeverEnd(now cluster.Millis, holder *Entry, running place.Allocation) bool {
	return q.Follows && running.Start <= holder.Arrival && running.Start+running.Request.DeclaredLifetime <= now
}

// catchUp allows for the time that has passed.
func (q *Queue) catchUp(now cluster.Millis) {
	f := &q.following
	if f.resumeAt > 0 && now >= f.resumeAt {
		q.calm = false
	}
	if f.roomMoved && now >= f.replannedAt+replanEvery {
		f.roomMoved, f.replannedAt = false, now
		q.epoch++
	}
}

// pauseEnd returns when the pause that is under way ends, or 0.
func (q *Queue) pauseEnd(now cluster.Millis) cluster.Millis {
	if !q.SeatsIgnored || len(q.reservations) == 0 || !q.reservations[0].planned {
		return 0
	}
	age := now - q.reservations[0].heldSince - pauseAfter
	if age < 0 || age%pauseEvery >= pauseFor {
		return 0
	}
	return now - age%pauseEvery + pauseFor
}

// couldSpoil reports whether r must wait out a pause, since it could be put in the first holder's way.
func (q *Queue) couldSpoil(now cluster.Millis, r *cluster.Request, c *clearance) bool {
	if q.pauseEnd(now) == 0 || !slices.Contains(c.crossed, q.reservations[0]) {
		return false
	}
	for k := range r.SetCount() {
		set := r.Set(k)
		for _, id := range q.reservations[0].nodes {
			if q.Fleet.Fits(id, set) && c.Allows(id, set, set.Count) < set.Count {
				return true
			}
		}
	}
	return false
}
