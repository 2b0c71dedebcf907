// Package queue lets requests wait for room instead of being rejected.
//
// A Line says who starts next, and its driver seats them. The driver handles one event at a time,
// and at one instant WakeAt first, then departures, then arrivals:
//
//	arrival:   Decide, then Join if it waits, or Engine.Restore and Started if it is admitted
//	departure: Ended, then Engine.Release
//
// After each of them, at WakeAt, and after Leave, Resized or a change of nodes or policy, it calls
// Next until that has nothing more. To go on after a restart, it restores what runs and calls
// Join for each waiting request in order of arrival.
package queue

import (
	"cmp"
	"container/list"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
)

// MaxWaiting is the length of a full line, at which Decide lets no more wait.
const MaxWaiting = 1_000_000

// Line is the requests that wait for one engine. It is not safe for concurrent use.
type Line struct {
	engine     *engine.Engine
	discipline Discipline

	byTicket map[int64]*entry
	byAge    list.List // of *entry
	joined   int64
	groups   groups
	timers   timers
	habits   habits

	reservation reservation
	turns       int // reservations given so far
	ends        ends
	nodes       nodeWatch
	finder      finder
	following   following

	// calm is true from when Next has found nothing until a gap may have opened; arrived, where
	// an arrival has come since, which by itself opens none.
	calm, arrived bool

	decision engine.Decision    // backs Next's
	cause    cause              // of the latest decision
	misfits  []*cluster.Request // scratch
	offers   []ranked           // scratch
}

// An entry is a waiting request.
type entry struct {
	request *cluster.Request
	ticket  int64
	arrival cluster.Millis
	number  int64 // in order of joining
	// keptOutPromised is whether a reservation for it has kept out a request of a promised party.
	keptOutPromised bool

	group   *group
	slot    int // in the group
	age     *list.Element
	timerAt cluster.Millis
	timer   int // the place among the timers, or noTimer
}

// New returns an empty line for e, on which requests may be running already.
func New(e *engine.Engine, discipline Discipline) *Line {
	return &Line{engine: e, discipline: discipline, byTicket: map[int64]*entry{}, finder: finder{fleet: e.Fleet()}}
}

// Len returns how many wait.
func (l *Line) Len() int { return len(l.byTicket) }

// Decide answers a new arrival into d, and changes nothing. If r waits, d says why it cannot
// start now; otherwise d is final. With nobody waiting and no patience, it is Engine.Decide.
func (l *Line) Decide(now cluster.Millis, r *cluster.Request, d *engine.Decision) (waits bool) {
	l.finder.askHeadroom(l.engine.Policy())
	l.seat(now, r, 0, d)
	if l.discipline == FCFS && l.Len() > 0 && d.Verdict == engine.Admitted {
		d.Verdict, d.Seats, l.cause = engine.NoRoom, nil, othersFirst
	}
	if r.Patience == 0 || d.Verdict == engine.Admitted || d.Verdict == engine.TooLarge {
		return false
	}
	return l.Len() < MaxWaiting && !l.finder.barredByHeadroom(r)
}

// seat is Engine.Decide for a request that has waited so long, with the reservation respected.
func (l *Line) seat(now cluster.Millis, r *cluster.Request, waited cluster.Millis, d *engine.Decision) {
	l.engine.DecideSince(now-waited, now, r, d)
	l.cause = byEngine
	if d.Verdict == engine.Refused && !l.refusalBinds(r, waited) && l.finder.fitsInSum(r) {
		d.Verdict = engine.Admitted
	}
	res := &l.reservation
	if d.Verdict != engine.Admitted || !res.binds() || l.endsBeforeReservation(now, r) {
		return
	}
	paused := l.couldSpoil(now, r)
	if !paused && l.finder.leavesAlone(res, r, d.Seats) {
		return
	}
	if !paused && l.finder.fits(r, res) {
		d.Seats = l.finder.seats()
	} else {
		d.Verdict, d.Seats, l.cause = engine.NoRoom, nil, roomKept
		l.noteKeptOut(r)
	}
}

// Join puts r at the back of the line, under a ticket that no other waiting request has.
// It may start until arrival + r.Patience, and Next drops it after that.
func (l *Line) Join(arrival cluster.Millis, r *cluster.Request, ticket int64) {
	l.ends.follow(l.engine, func(r *cluster.Request) cluster.Millis { return l.believedLifetime(arrival, r) })
	l.joined, l.arrived = l.joined+1, true
	e := &entry{request: r, ticket: ticket, arrival: arrival, number: l.joined, timer: noTimer}
	l.byTicket[ticket], e.age = e, l.byAge.PushBack(e)
	l.groupFor(r).add(e)
	if r.Patience < cluster.Forever {
		l.timers.set(e, arrival+r.Patience+1)
	} else if l.discipline != Slowdown {
		l.timers.set(e, arrival+HoldBack)
	}
}

// Leave takes a request out of the line, and reports whether it was there.
func (l *Line) Leave(ticket int64) bool {
	e := l.byTicket[ticket]
	if e == nil {
		return false
	}
	l.calm = false
	delete(l.byTicket, ticket)
	l.byAge.Remove(e.age)
	l.timers.cancel(e)
	l.groups.remove(e)
	if l.reservation.holder == e {
		l.reservation.cancel()
	}
	return true
}

// Started notes a lease that Engine.Restore or Engine.Apply has just given.
func (l *Line) Started(lease engine.Lease) {
	running := l.engine.Lookup(lease)
	l.arrived = true
	l.ends.add(lease, running.Start+l.believedLifetime(running.Start, running.Request))
	if res := &l.reservation; res.binds() {
		res.started(l.engine.Fleet(), lease, running, l.endsBeforeReservation(running.Start, running.Request))
	}
}

// Ended notes a lease that is about to be released. Only so does the line learn a lifetime.
func (l *Line) Ended(now cluster.Millis, lease engine.Lease) {
	running := l.engine.Lookup(lease)
	l.calm = false
	l.ends.remove(lease)
	l.following.roomMoved = true
	l.habits.noteLifetime(now - running.Start)
	if l.discipline == Slowdown {
		l.habits.learn(running.Request, now-running.Start)
	}
	if running.Request.DeclaredLifetime >= cluster.Forever {
		l.nodes.epoch++
	}
	if l.reservation.binds() {
		l.reservation.ended(l.engine.Fleet(), lease, running)
	}
}

// Resized notes that Engine.Resize has changed a running request.
func (l *Line) Resized() { l.reservation.outdated, l.following.roomMoved, l.calm = true, true, false }

// WakeAt returns when Next must be called if nothing happens before, or cluster.Forever.
// It holds once Next has had nothing more.
func (l *Line) WakeAt() cluster.Millis {
	at := l.timers.next()
	if l.reservation.binds() {
		at = min(at, l.reservation.reviewAt, cmp.Or(l.following.resumeAt, cluster.Forever))
	}
	if l.groups.unseen > 0 && l.Len() > 0 && l.discipline != FCFS {
		at = min(at, l.groups.turnAt)
	}
	return at
}

func (l *Line) oldest() *entry { return l.byAge.Front().Value.(*entry) }
