package queue

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
	"github.com/usher/usher/internal/admission/core/trust"
)

// Next takes from the line a request whose outcome is final at now, if there is one. If the verdict
// is Admitted, the driver must seat it and call Started before it calls Next again. Any other
// verdict drops a request whose patience has ended. The decision holds until the line next decides.
func (l *Line) Next(now cluster.Millis) (ticket int64, d *engine.Decision, ok bool) {
	if l.Len() == 0 {
		return 0, nil, false
	}
	l.finder.askHeadroom(l.engine.Policy())
	e := l.drop(now)
	if e == nil {
		e = l.serveHolder(now)
	}
	nothingNew := l.calm && l.arrived && len(l.groups.all) <= groupsInView
	if e == nil && l.discipline != FCFS && !nothingNew {
		e = l.fillGap(now)
	}
	if e == nil {
		l.calm, l.arrived = true, false
		l.groups.rotate(now)
		l.following.resumeAt = l.pauseEnd(now)
		return 0, nil, false
	}
	l.Leave(e.ticket)
	return e.ticket, &l.decision, true
}

func (l *Line) drop(now cluster.Millis) *entry {
	for l.timers.next() <= now {
		e := l.timers[0]
		l.calm = false
		l.timers.cancel(e)
		if e.request.Patience >= cluster.Forever {
			continue // the policy has held it back for long enough
		}
		l.decision, l.cause = engine.Decision{Request: e.request, Verdict: engine.NoRoom}, outOfPatience
		if e.wasRefused() {
			l.decision.Verdict = engine.Refused
		}
		return e
	}
	return nil
}

// admits decides for a request that fits.
func (l *Line) admits(now cluster.Millis, e *entry) bool {
	l.seat(now, e.request, now-e.arrival, &l.decision)
	if l.decision.Verdict == engine.Refused && e.keptOutPromised && l.keepsRoomForAPromise() {
		l.decision.Verdict = engine.Admitted
	}
	if l.decision.Verdict == engine.Refused {
		e.group.refusedAt, e.group.forAPromise = now, l.keepsRoomForAPromise()
		if e.group.forAPromise && e.timer == noTimer {
			l.timers.set(e, e.arrival+PromiseHoldBack)
		}
	}
	return l.decision.Verdict == engine.Admitted
}

// serveHolder returns the holder of the reservation if it can start.
// Otherwise it sees to it that somebody has a reservation, and that it is up to date.
func (l *Line) serveHolder(now cluster.Millis) *entry {
	res := &l.reservation
	if l.discipline == FCFS {
		if e := l.oldest(); l.finder.fits(e.request, nil) && l.admits(now, e) {
			return e
		}
		return nil
	}
	if l.following.on {
		l.catchUp(now)
	}
	if l.nodes.changed(l.engine.Fleet()) {
		res.outdated, l.calm = true, false
	}
	// Each try that fails rules a group out, so this ends.
	for {
		if res.holder == nil {
			if res.holder = l.nextHolder(now); res.holder == nil {
				return nil
			}
			l.following.heldSince = now
		}
		e := res.holder
		if l.finder.fits(e.request, nil) {
			l.calm = false
			if res.cancel(); l.admits(now, e) {
				return e
			}
			if !l.mayHold(now, e) {
				continue
			}
			return nil // the policy's placement found no seats where there are some
		}
		if l.review(now) {
			return nil
		}
		e.group.hopelessIn, l.calm = l.nodes.epoch, false
		res.cancel()
	}
}

// nextHolder picks by claim, but every few turns by age, which bounds every wait.
func (l *Line) nextHolder(now cluster.Millis) *entry {
	byAge := (l.turns+1)%l.discipline.turnOfTheOldest() == 0
	var best ranked
	if e := l.oldest(); byAge && l.mayHold(now, e) {
		best.entry = e
	} else {
		for _, g := range l.groups.inView() {
			candidate := ranked{entry: g.oldest()}
			if !byAge {
				candidate.rank = l.claim(now, candidate.entry)
			}
			if candidate.precedes(best) && l.mayHold(now, candidate.entry) {
				best = candidate
			}
		}
	}
	if best.entry != nil {
		l.turns++
	}
	return best.entry
}

// mayHold keeps room from being cleared for one that the open nodes cannot hold,
// or that the policy has lately refused.
func (l *Line) mayHold(now cluster.Millis, e *entry) bool {
	if e.group.hopelessIn == l.nodes.epoch {
		return false
	}
	lapsed := !e.group.forAPromise && now >= e.group.refusedAt+HoldBack
	return !e.wasRefused() || lapsed || !l.isJudged(e.request, now-e.arrival, e.group.forAPromise)
}

// fillGap returns the best of those who can start without delaying the holder.
func (l *Line) fillGap(now cluster.Millis) *entry {
	l.offers, l.misfits = l.offers[:0], l.misfits[:0]
	for _, g := range l.groups.inView() {
		if e := l.offer(now, g); e != nil {
			l.offers = append(l.offers, ranked{e, l.claim(now, e)})
		}
	}
	slices.SortFunc(l.offers, func(a, b ranked) int {
		if a.precedes(b) {
			return -1
		}
		return 1
	})
	for _, offer := range l.offers {
		if l.admits(now, offer.entry) {
			return offer.entry
		}
	}
	return nil
}

// offer returns the member of g that should be next to start, if any can.
func (l *Line) offer(now cluster.Millis, g *group) *entry {
	res, longest := &l.reservation, undeclared
	if !l.hasRoom(g.shape) {
		return nil
	}
	if res.binds() && !l.finder.fits(g.shape, res) {
		l.noteKeptOut(g.shape)
		longest = trust.Stretched(res.startAt-now, 1/l.stretch(now, g.shape, nearlyAll))
	}
	return g.firstWithin(longest)
}

// hasRoom reports whether r fits. It spares the search where this look has found no room for less.
func (l *Line) hasRoom(r *cluster.Request) bool {
	const mostMisfits = 8
	for _, m := range l.misfits {
		if r.Count >= m.Count && (m.Selector == nil || m.Selector == r.Selector) && r.Demand.Covers(m.Demand) {
			return false
		}
	}
	fits := l.finder.fits(r, nil)
	if !fits && len(l.misfits) < mostMisfits {
		l.misfits = append(l.misfits, r)
	}
	return fits
}
