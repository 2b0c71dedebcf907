package queue

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// Next returns a request whose outcome is final at now, or nil. If it is admitted, the Judge has just found its seats.
// Any other verdict drops a request whose patience has ended. It must Leave before the next call.
func (q *Queue) Next(now cluster.Millis) (*Entry, cluster.Verdict) {
	q.passWindows(now)
	if q.length == 0 {
		return nil, 0
	}
	if e := q.expired(now); e != nil && (e.wasRefused() || !q.withinBounds(e)) {
		return e, cluster.Refused
	} else if e != nil {
		return e, cluster.NoRoom
	}
	q.claimsKnown = false
	switch {
	case q.slurm != nil:
		return q.slurm.next(now), cluster.Admitted
	case q.rules.Strict:
		return q.serveFirst(now), cluster.Admitted
	}
	q.survey(now)
	e := q.serveHolders(now)
	nothingNew := q.calm && q.arrived && q.allInView()
	if e == nil && !nothingNew {
		e = q.fillGap(now, true)
	}
	if e == nil {
		q.calm, q.arrived = true, false
		for _, t := range q.tiersInView() {
			t.rotate(now)
		}
		q.following.resumeAt, q.servedAt = q.pauseEnd(now), now
	}
	return e, cluster.Admitted
}

// expired returns a request whose patience has ended.
func (q *Queue) expired(now cluster.Millis) *Entry {
	for q.timers.NextAt() <= now {
		e := q.timers.TakeNext()
		q.calm = false
		if e.Request.Patience < cluster.Forever { // or else the policy has held it back for long enough
			return e
		}
	}
	return nil
}

func (q *Queue) allInView() bool {
	return !slices.ContainsFunc(q.tiersInView(), func(t *tier) bool { return len(t.all) > groupsInView })
}

// serveFirst returns the first in the queue if it can start.
func (q *Queue) serveFirst(now cluster.Millis) *Entry {
	if e := q.first(); e != nil && q.fits(now, e.Request) && q.admits(now, e) {
		return e
	}
	return nil
}

// first returns the oldest of the highest tier, but for those that wait for a quota, or nil.
func (q *Queue) first() (first *Entry) {
	if q.oldest.group.tier == q.tiers[0] && q.withinBounds(q.oldest) {
		return q.oldest
	}
	for i := 0; i < len(q.tiers) && first == nil; i++ {
		for _, g := range q.tiers[i].all {
			if e := g.oldest(); (first == nil || e.number < first.number) && q.withinBounds(e) {
				first = e
			}
		}
	}
	return first
}

// Of two ranked entries of one tier, one that is not evictable goes first, then the lower standing, then the higher rank,
// and then the first to come.
type ranked struct {
	entry    *Entry
	standing int
	rank     float64
}

func (a ranked) precedes(b ranked) bool {
	if b.entry != nil && a.entry.Request.Evictable != b.entry.Request.Evictable {
		return b.entry.Request.Evictable
	}
	if b.entry == nil || a.standing != b.standing {
		return b.entry == nil || a.standing < b.standing
	}
	return a.rank > b.rank || a.rank == b.rank && a.entry.number < b.entry.number
}

// fillGap returns the best of those who can start without delaying a holder.
func (q *Queue) fillGap(now cluster.Millis, evictableToo bool) *Entry {
	q.misfits = q.misfits[:0]
	for _, t := range q.tiersInView() {
		q.candidates = q.candidates[:0]
		for _, g := range t.inView() {
			if g.shape.Evictable && !evictableToo {
				continue
			}
			if e := q.candidateOf(now, g); e != nil {
				q.candidates = append(q.candidates, ranked{e, q.standingOf(g), q.Discipline.GapRank(now, e, q)})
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
	}
	return nil
}

// candidateOf returns the oldest member of g that can start, if any can.
func (q *Queue) candidateOf(now cluster.Millis, g *group) *Entry {
	if g.least[1] == vacant || q.shares.HasBounds() && !q.withinBounds(g.oldest()) || !q.hasRoom(now, g.shape) {
		return nil
	}
	for e := g.oldest(); e != nil; {
		q.attend(e)
		c := q.clearanceNow(now, e.Request, nil)
		if q.clears(now, g.shape, c) {
			return e
		}
		q.NoteKeptOut(g.shape)
		// Only one that is brief enough to keep clear of more can do better.
		e = g.firstWithin(min(cluster.Millis(float64(e.declared)*c.slack)+1, e.declared-1))
	}
	return nil
}

func (q *Queue) fits(now cluster.Millis, r *cluster.Request) bool {
	return q.fitsInSum(r) && q.hasRoomUnder(r, nil) || q.Judge.FitsByEvicting(now, r, nil)
}

// hasRoomUnder is Fleet.HasRoom, without its search where one node stands for a whole machine.
func (q *Queue) hasRoomUnder(r *cluster.Request, filter place.Filter) bool {
	if q.Fleet.Len() == 1 && r.Count == 1 && place.IsPlain(r) {
		return q.Fleet.Fits(0, r) && (filter == nil || filter.Allows(0, r, 1) == 1)
	}
	return q.Fleet.HasRoom(r, filter)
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
