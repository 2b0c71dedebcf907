package queue

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// MaxReservations bounds the reservations of all partitions together.
const MaxReservations = 64

// serveHolders returns a holder of a reservation that can start, or its evictorOf. Otherwise it sees to it that every
// reservation that may be given has been, and that all are up to date.
func (q *Queue) serveHolders(now cluster.Millis) *Entry {
	if q.Follows {
		q.catchUp(now)
	}
	if q.nodeChanges != q.Fleet.NodeChanges() {
		q.nodeChanges, q.epoch = q.Fleet.NodeChanges(), q.epoch+1
		q.outdate()
	}
	if q.rules.Reranks {
		q.rerank(now)
	}
	// Each holder that is dropped rules its group out, so this ends.
	for i := 0; ; {
		if i == len(q.reservations) {
			i = q.addHolder(now)
			if i < 0 {
				return nil
			}
		}
		res := q.reservations[i]
		e, wasDue := res.holder, res.planned && res.startAt <= now
		switch {
		case !q.withinBounds(e):
		case q.canStart(now, res, wasDue):
			if evictor := q.evictorOf(now, e); evictor != nil {
				return evictor
			}
			if q.admits(now, e) {
				return e
			}
			if q.mayHold(now, e) {
				q.release(res)
				return nil // the policy's placement found no seats where there are some
			}
		case !q.review(now, res):
			e.group.hopelessIn = q.epoch
		case !wasDue && res.planned && res.startAt <= now && len(q.reservations) > 1:
			continue // now that it is due, it may pass those who are not
		default:
			i++
			continue
		}
		q.release(res)
		i = 0
	}
}

// evictorOf returns a request that starts before an evictable holder, since it might else evict that one at once, or nil.
// The holders before it must be up to date, or the request could take room that one of a higher tier can have now.
func (q *Queue) evictorOf(now cluster.Millis, holder *Entry) *Entry {
	if !holder.Request.Evictable || q.Follows {
		return nil
	}
	return q.fillGap(now, false)
}

// canStart reports whether a holder has room that delays no other. One that is due but finds none is late, as when
// something has overrun. It then need not wait for those who are due after it, who would be waiting for it in turn.
func (q *Queue) canStart(now cluster.Millis, res *reservation, isDue bool) bool {
	r := res.holder.Request
	q.late = nil
	if !q.fits(now, r) {
		return false
	}
	if q.clears(now, r, q.clearanceNow(now, r, res)) {
		return true
	}
	if !isDue || len(q.reservations) == 1 {
		return false
	}
	q.late = res
	if q.clears(now, r, q.clearanceNow(now, r, res)) {
		q.outdateBut(res)
		return true
	}
	return false
}

func (q *Queue) outdate() { q.outdateBut(nil) }

func (q *Queue) outdateBut(kept *reservation) {
	q.calm = false
	for _, res := range q.reservations {
		res.outdated = res.outdated || res != kept
	}
}

// addHolder gives the next reservation, by rank but every few turns by age. It returns its place, or -1.
func (q *Queue) addHolder(now cluster.Millis) int {
	byAge := q.rules.OldestEvery > 0 && (q.turns+1)%q.rules.OldestEvery == 0
	for _, t := range q.tiersInView() {
		if q.isFull(t.level) {
			break
		}
		if e := q.nextHolder(now, t, byAge); e != nil {
			q.turns++
			return q.hold(now, e, byAge)
		}
	}
	return -1
}

// isFull reports whether it is plain that a tier can have no more reservations.
func (q *Queue) isFull(level int32) bool {
	most := MaxReservations
	if len(q.Fleet.Spec().Pools) == 1 {
		most = q.depth
	}
	return len(q.reservations) >= most && q.reservations[most-1].level() >= level
}

// nextHolder returns the oldest or the highest in rank of those in a tier who may have a reservation, or nil.
func (q *Queue) nextHolder(now cluster.Millis, t *tier, byAge bool) *Entry {
	var best ranked
	consider := func(e *Entry) {
		candidate := ranked{entry: e, standing: q.standingOf(e.group)}
		if !byAge {
			candidate.rank = q.Discipline.Rank(now, e, q)
		}
		if candidate.precedes(best) && q.hasTurn(e.group) && q.mayHold(now, e) && q.withinBounds(e) {
			best = candidate
		}
	}
	if byAge { // the oldest may be out of view
		oldest := q.oldest
		for oldest != nil && oldest.reservation != nil {
			oldest = oldest.newer
		}
		if oldest != nil && oldest.group.tier == t {
			consider(oldest)
		}
		if best.entry != nil && best.standing == 0 {
			return best.entry
		}
	}
	for _, g := range t.inView() {
		if e := g.oldest(); e != nil {
			consider(e)
		}
	}
	return best.entry
}

// hasTurn reports whether a group's partition has a reservation left for it. There is none while a holder that
// competes with it waits for its own room to be planned, or else a wide one would be passed for good.
func (q *Queue) hasTurn(g *group) bool {
	given := 0
	for _, res := range q.reservations {
		if res.level() < g.tier.level {
			break
		}
		if !res.planned && q.compete(g, res.holder.group) {
			return false
		}
		if q.partitionOf(res.holder.group).pools == q.partitionOf(g).pools {
			given++
		}
	}
	return given < q.depth
}

// compete reports whether two groups may want the same nodes.
func (q *Queue) compete(a, b *group) bool { return q.partitionOf(a).overlaps(q.partitionOf(b)) }

// rerank hands each reservation that was given by rank to the best of its tier and partition.
func (q *Queue) rerank(now cluster.Millis) {
	if q.reranked == (moment{now, q.joined}) {
		return
	}
	q.reranked = moment{now, q.joined}
	for i := 0; i < len(q.reservations); {
		res := q.reservations[i]
		better := q.challenger(now, res)
		if better == nil {
			i++
			continue
		}
		q.release(res)
		if q.hold(now, better, false) == i { // or else the next has moved up
			i++
		}
	}
}

func (q *Queue) challenger(now cluster.Millis, res *reservation) *Entry {
	if res.byAge {
		return nil
	}
	held := res.holder.group
	best, pools := ranked{res.holder, q.standingOf(held), q.Discipline.Rank(now, res.holder, q)}, q.partitionOf(held).pools
	for _, g := range held.tier.inView() {
		e := g.oldest()
		if e == nil {
			continue
		}
		candidate := ranked{e, q.standingOf(g), q.Discipline.Rank(now, e, q)}
		if candidate.standing != best.standing && candidate.standing/borrows == best.standing/borrows {
			continue // standings by share change often, and room that is cleared for one and then for another lies idle
		}
		if candidate.precedes(best) && q.partitionOf(g).pools == pools && q.mayHold(now, e) && q.withinBounds(e) {
			best = candidate
		}
	}
	if best.entry == res.holder {
		return nil
	}
	return best.entry
}

// hold gives e a reservation, which is yet to be planned, and returns its place among them.
func (q *Queue) hold(now cluster.Millis, e *Entry, byAge bool) int {
	if len(q.reservations) == MaxReservations {
		q.release(q.reservations[MaxReservations-1]) // which is of a lower tier
	}
	var res *reservation
	if last := len(q.unusedReservations) - 1; last >= 0 {
		res, q.unusedReservations = q.unusedReservations[last], q.unusedReservations[:last]
	} else {
		res = &reservation{fleet: q.Fleet}
	}
	res.holder, res.byAge, res.heldSince, res.outdated = e, byAge, now, true
	e.reservation, q.claimsKnown = res, false
	e.group.set(e.slot, vacant)
	q.pledge(e, 1)
	place := len(q.reservations)
	for place > 0 && q.reservations[place-1].level() < res.level() {
		place--
	}
	q.reservations = slices.Insert(q.reservations, place, res)
	return place
}

// release ends a reservation. Its holder waits on like any other.
func (q *Queue) release(res *reservation) {
	e, i := res.holder, slices.Index(q.reservations, res)
	q.reservations, q.unusedReservations = slices.Delete(q.reservations, i, i+1), append(q.unusedReservations, res)
	q.pledge(e, -1)
	e.group.set(e.slot, e.declared)
	e.reservation, res.holder, res.planned, res.firmFor = nil, nil, false, 0
	q.calm, q.claimsKnown, q.late, q.reservationChanges = false, false, nil, q.reservationChanges+1
}
