package queue

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lifetime"
	"github.com/usher/usher/internal/admission/core/place"
)

// Next returns a request whose outcome is final at now, or nil. If it is admitted, the Judge has just found its seats.
// Any other verdict drops a request whose patience has ended. It must Leave before the next call.
func (q *Queue) Next(now cluster.Millis) (*Entry, cluster.Verdict) {
	if q.length == 0 {
		return nil, 0
	}
	if e := q.expired(now); e != nil && e.wasRefused() {
		return e, cluster.Refused
	} else if e != nil {
		return e, cluster.NoRoom
	}
	e := q.serveHolder(now)
	nothingNew := q.calm && q.arrived && len(q.groups.all) <= groupsInView
	if e == nil && !q.rules.Strict && !nothingNew {
		e = q.fillGap(now)
	}
	if e == nil {
		q.calm, q.arrived = true, false
		q.groups.rotate(now)
		q.following.resumeAt = q.pauseEnd(now)
	}
	return e, cluster.Admitted
}

// expired returns a request whose patience has ended.
func (q *Queue) expired(now cluster.Millis) *Entry {
	for q.timers.next() <= now {
		e := q.timers[0]
		q.calm = false
		q.timers.cancel(e)
		if e.Request.Patience < cluster.Forever { // or else the policy has held it back for long enough
			return e
		}
	}
	return nil
}

// serveHolder returns the holder of the reservation if it can start.
// Otherwise it sees to it that somebody has a reservation, and that it is up to date.
func (q *Queue) serveHolder(now cluster.Millis) *Entry {
	res := &q.reservation
	if q.rules.Strict {
		if q.fits(now, q.oldest.Request) && q.admits(now, q.oldest) {
			return q.oldest
		}
		return nil
	}
	if q.Follows {
		q.catchUp(now)
	}
	if q.nodeChanges != q.Fleet.NodeChanges() {
		q.nodeChanges, q.epoch = q.Fleet.NodeChanges(), q.epoch+1
		res.outdated, q.calm = true, false
	}
	if q.rules.Reranks && res.holder != nil && !res.byAge {
		if best := q.best(now, false); best != nil && best != res.holder {
			res.cancel()
			res.holder, q.calm = best, false
		}
	}
	// Each try that fails rules a group out, so this ends.
	for {
		if res.holder == nil {
			res.holder = q.nextHolder(now)
			if res.holder == nil {
				return nil
			}
			q.following.heldSince = now
		}
		e := res.holder
		if q.fits(now, e.Request) {
			q.calm = false
			res.cancel()
			if q.admits(now, e) {
				return e
			}
			if !q.mayHold(now, e) {
				continue
			}
			return nil // the policy's placement found no seats where there are some
		}
		if q.review(now) {
			return nil
		}
		e.group.hopelessIn, q.calm = q.epoch, false
		res.cancel()
	}
}

// A ranked entry goes before those of lower rank, and of equals the first to come does.
type ranked struct {
	entry *Entry
	rank  float64
}

func (a ranked) precedes(b ranked) bool {
	return b.entry == nil || a.rank > b.rank || a.rank == b.rank && a.entry.number < b.entry.number
}

// nextHolder picks by rank, but every few turns by age.
func (q *Queue) nextHolder(now cluster.Millis) *Entry {
	byAge := q.rules.OldestEvery > 0 && (q.turns+1)%q.rules.OldestEvery == 0
	best := q.best(now, byAge)
	if best != nil {
		q.turns, q.reservation.byAge = q.turns+1, byAge
	}
	return best
}

// best returns the oldest or the highest in rank of those who may hold a reservation, or nil.
func (q *Queue) best(now cluster.Millis, byAge bool) *Entry {
	var best ranked
	if byAge && q.mayHold(now, q.oldest) {
		best.entry = q.oldest
	} else {
		for _, g := range q.groups.inView() {
			candidate := ranked{entry: g.oldest()}
			if !byAge {
				candidate.rank = q.Discipline.Rank(now, candidate.entry, q)
			}
			if candidate.precedes(best) && q.mayHold(now, candidate.entry) {
				best = candidate
			}
		}
	}
	return best.entry
}

// fillGap returns the best of those who can start without delaying the holder.
func (q *Queue) fillGap(now cluster.Millis) *Entry {
	q.candidates, q.misfits = q.candidates[:0], q.misfits[:0]
	for _, g := range q.groups.inView() {
		if e := q.candidateOf(now, g); e != nil {
			q.candidates = append(q.candidates, ranked{e, q.Discipline.GapRank(now, e, q)})
		}
	}
	slices.SortFunc(q.candidates, func(a, b ranked) int {
		if a.precedes(b) {
			return -1
		}
		return 1
	})
	for _, c := range q.candidates {
		if q.admits(now, c.entry) {
			return c.entry
		}
	}
	return nil
}

// candidateOf returns the member of g that should be next to start, if any can.
func (q *Queue) candidateOf(now cluster.Millis, g *group) *Entry {
	res, longest := &q.reservation, undeclared
	if !q.hasRoom(now, g.shape) {
		return nil
	}
	if q.reservationBinds(g.shape) && (!res.sparesInAll(g.shape) || !q.Fleet.HasRoom(g.shape, res) && !q.Judge.FitsByEvicting(now, g.shape, res)) {
		q.NoteKeptOut(g.shape)
		longest = lifetime.Stretched(res.startAt-now, 1/q.stretch(now, g.shape, nearlyAll))
	}
	return g.firstWithin(longest)
}

func (q *Queue) fits(now cluster.Millis, r *cluster.Request) bool {
	return q.fitsInSum(r) && q.Fleet.HasRoom(r, nil) || q.Judge.FitsByEvicting(now, r, nil)
}

// hasRoom is fits, but spares the search where this look has found no room for less.
func (q *Queue) hasRoom(now cluster.Millis, r *cluster.Request) bool {
	const mostMisfits = 8
	for _, m := range q.misfits {
		if m.Evictable && !r.Evictable {
			continue // r may evict, which m could not
		}
		if r.Count >= m.Count && (m.Selector == nil || m.Selector == r.Selector) && r.Sets == nil && r.Demand.Covers(m.Demand) {
			return false
		}
	}
	fits := q.fits(now, r)
	if !fits && len(q.misfits) < mostMisfits && place.IsPlain(r) {
		q.misfits = append(q.misfits, r)
	}
	return fits
}
