package queue

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
)

// Under another scheduler, much of what runs never ends, and room cleared behind it would lie idle for good.
// So a line that follows one waits for what was there first to end by itself, and keeps room only
// against those that came later. A request still starts once those two generations have ended.

const (
	// replanEvery spaces out the fresh tries at a reservation for those that had no hope of one.
	replanEvery = 2 * cluster.Second
	// A scheduler that ignores the seats may fill the room that is being cleared. Once a reservation is
	// pauseAfter old, nothing that could spoil it starts for pauseFor in every pauseEvery.
	pauseAfter, pauseFor, pauseEvery = 5 * cluster.Second, 2 * cluster.Minute, 10 * cluster.Minute
)

type following struct {
	on, seatsIgnored bool
	// roomMoved is true if something has ended or moved since replannedAt.
	roomMoved   bool
	replannedAt cluster.Millis
	heldSince   cluster.Millis // by the holder of the reservation
	resumeAt    cluster.Millis // the end of the pause that is under way, or 0
}

// Follow tells the line that another scheduler runs what it admits, and whether on the seats that it gives.
func (l *Line) Follow(seatsHeeded bool) {
	l.following = following{on: true, seatsIgnored: !seatsHeeded}
}

// mayNeverEnd reports whether the holder's plan must do without the end of a running request.
func (l *Line) mayNeverEnd(now cluster.Millis, running engine.Running) bool {
	return l.following.on && running.Start <= l.reservation.holder.arrival && running.Start+running.Request.DeclaredLifetime <= now
}

// catchUp allows for the time that has passed.
func (l *Line) catchUp(now cluster.Millis) {
	f := &l.following
	if f.resumeAt > 0 && now >= f.resumeAt {
		l.calm = false
	}
	if f.roomMoved && now >= f.replannedAt+replanEvery {
		f.roomMoved, f.replannedAt = false, now
		l.nodes.epoch++
	}
}

// pauseEnd returns when the pause that is under way ends, or 0.
func (l *Line) pauseEnd(now cluster.Millis) cluster.Millis {
	age := now - l.following.heldSince - pauseAfter
	if !l.following.seatsIgnored || !l.reservation.binds() || age < 0 || age%pauseEvery >= pauseFor {
		return 0
	}
	return now - age%pauseEvery + pauseFor
}

// couldSpoil reports whether r must wait out a pause, since it could be put in the holder's way.
func (l *Line) couldSpoil(now cluster.Millis, r *cluster.Request) bool {
	if l.pauseEnd(now) == 0 {
		return false
	}
	res, fleet := &l.reservation, l.engine.Fleet()
	for _, id := range res.nodes {
		if fleet.Fits(id, r) && res.copiesSpared(fleet, id, r.Demand, r.Count) < r.Count {
			return true
		}
	}
	return false
}
