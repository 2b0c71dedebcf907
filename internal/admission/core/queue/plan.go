package queue

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

const (
	// A plan that went through more than cheapPlan leavers is redone only after
	// a departure for every leaversPerDeparture of them.
	cheapPlan, leaversPerDeparture = 256, 16
	// A reservation is first firm for leastFirm, or where its start is a guess, for
	// firmLifetimes mean lifetimes: about what it takes a busy node to empty.
	leastFirm, firmLifetimes = cluster.Minute, 8
)

// review plans the holder's room, or brings the plan up to date, and reports whether there is one.
//
// A plan's start only moves earlier. Once it has passed, the plan stays firm for a time, and is
// then made afresh, since what is in the way may never end. That time doubles with each fresh
// plan, so it comes to outlast whatever does end, however wrong the declared lifetimes are.
func (q *Queue) review(now cluster.Millis) bool {
	res := &q.reservation
	switch {
	case !res.planned || res.outdated:
		return q.plan(now, cluster.Forever, nil)
	case now >= res.reviewAt:
		res.firmFor = min(2*res.firmFor, cluster.Forever/4)
		return q.plan(now, cluster.Forever, nil)
	case res.declared && res.departures > (res.cost-cheapPlan)/leaversPerDeparture && res.departures > 0:
		if q.rules.Baseline {
			return q.plan(now, cluster.Forever, nil)
		}
		if now < res.startAt {
			q.plan(now, res.startAt, nil)
		}
	}
	return true
}

// plan lets running requests end, soonest first, until the holder fits. If it does not
// by latest, the reservation stays as it was.
func (q *Queue) plan(now, latest cluster.Millis, filter place.Filter) bool {
	res, r := &q.reservation, q.reservation.holder.Request
	placement := q.Fleet.Place(r, place.Anywhere(filter))
	defer placement.Undo()
	res.leavers = res.leavers[:0]
	startAt, declared := now, true
	// To a baseline, a request that overruns its declaration is always about to end.
	takenAtItsWord := func(id place.AllocationID) bool {
		return q.rules.Baseline && q.Fleet.Lookup(id).Request.DeclaredLifetime > 0
	}
	for id, at := range q.ends.soonestFirst(now, takenAtItsWord) {
		if at > latest || placement.Missing == 0 && at > startAt && !q.eatsHeadroom(r) {
			break
		}
		leaver := q.Fleet.Lookup(id)
		if q.mayNeverEnd(now, leaver) {
			continue
		}
		res.leavers, startAt = append(res.leavers, id), max(startAt, at)
		for b := range place.Batches(leaver.Request, leaver.Seats) {
			if q.Headroom != nil || q.Fleet.Pool(b.Node).Accepts(r) || r.SharesSpreadGroup(leaver.Request) {
				placement.Without(b)
				declared = declared && q.declaredLifetime(leaver.Request) > 0
			}
		}
	}
	res.departures, res.cost = 0, len(res.leavers)
	if placement.Missing > 0 || q.eatsHeadroom(r) {
		return false
	}
	q.reserve(placement, startAt, declared)
	return true
}

// reserve keeps the room of a placement. The fleet must be as it will be when the holder has started.
func (q *Queue) reserve(placement *place.Placement, startAt cluster.Millis, declared bool) {
	res := &q.reservation
	res.keepRoom(placement.Batches())
	res.spareInAll = res.spareInAll[:0]
	for j := range q.Headroom {
		res.spareInAll = append(res.spareInAll, q.usable(j))
	}
	res.plans, q.calm = res.plans+1, false
	for _, id := range res.leavers {
		res.markLeaver(id, res.plans)
	}
	res.firmFor = max(res.firmFor, leastFirm)
	if !declared {
		res.firmFor = max(res.firmFor, cluster.Millis(firmLifetimes*q.habits.meanMillis))
	}
	res.planned, res.outdated, res.declared = true, false, declared
	res.startAt, res.reviewAt = startAt, min(startAt+res.firmFor, cluster.Forever)
}
