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

// review plans a holder's room, or brings the plan up to date, and reports whether it should keep its reservation.
//
// A plan's start only moves earlier. Once it has passed, the plan stays firm for a time, and is
// then made afresh, since what is in the way may never end. That time doubles with each fresh
// plan, so it comes to outlast whatever does end, however wrong the declared lifetimes are.
// Under a learned order, all that holds only once the holder is overdue. Until then its plan follows the predictions.
func (q *Queue) review(now cluster.Millis, res *reservation) bool {
	if res.planned && !res.outdated && !res.couldMove && now < res.startAt && q.isSimple() {
		return true
	}
	switch {
	case res.outdated || !res.planned && res.triedIn != q.reservationChanges:
		return q.planAfresh(now, res)
	case !res.planned:
	case q.isFluid(now, res):
		if now >= res.reviewAt && len(res.leavers) == 0 && len(q.tiers) > 1 {
			// It waits for a higher tier and not for room, so a fresh plan would fall due again at once.
			res.firmFor = min(2*res.firmFor, cluster.Forever/4)
		}
		if now >= res.reviewAt || res.isWorthPlanning() {
			return q.planAfresh(now, res)
		}
	case now >= res.reviewAt:
		res.firmFor = min(2*res.firmFor, cluster.Forever/4)
		return q.planAfresh(now, res)
	case res.declared && res.isWorthPlanning():
		if q.rules.Baseline && (len(q.reservations) == 1 || now >= res.startAt) {
			return q.planAfresh(now, res)
		}
		if now < res.startAt {
			q.plan(now, res, planning{latest: res.startAt})
		}
	}
	return true
}

func (res *reservation) isWorthPlanning() bool {
	return res.departures > max((res.cost-cheapPlan)/leaversPerDeparture, 0)
}

// planAfresh leaves a reservation unplanned where only other reservations are in its way.
// It then keeps its turn, and is planned once they have changed.
func (q *Queue) planAfresh(now cluster.Millis, res *reservation) bool {
	if q.plan(now, res, planning{latest: cluster.Forever}) {
		return true
	}
	q.calm = q.calm && !res.planned
	res.planned, res.outdated, res.triedIn, q.claimsKnown = false, false, q.reservationChanges, false
	return len(q.reservations) > 1 && q.plan(now, res, planning{latest: cluster.Forever, alone: true})
}

// planning is the search for one holder's room. Running requests are let end, soonest first, until it fits.
// What it must keep clear of changes only when a reservation or a maintenance comes into reach or ends.
// Each such time begins a stage, which places the holder anew.
type planning struct {
	latest cluster.Millis
	only   place.Filter // may be nil
	alone  bool         // it only asks whether there would be room without the other reservations

	res          *reservation
	now, startAt cluster.Millis
	limit        cluster.Millis // of the holder's lifetime
	placement    *place.Placement
	barred       bool // in this stage
	stageEnd     cluster.Millis
	vacated      int // of the leavers, those that are off the fleet from one stage to the next
	declared     bool
}

// plan reports whether the holder has room by the latest time. If not, the reservation stays as it was.
func (q *Queue) plan(now cluster.Millis, res *reservation, p planning) bool {
	r := res.holder.Request
	p.res, p.now, p.declared, p.limit = res, now, true, q.limitOf(now, r)
	res.leavers = res.leavers[:0]
	q.beginStage(&p, now)
	// To a baseline, a request that overruns its declaration is always about to end.
	takenAtItsWord := func(id place.AllocationID) bool {
		return q.rules.Baseline && q.Fleet.Lookup(id).Request.DeclaredLifetime > 0
	}
	for id, at := range q.ends.soonestFirst(now, takenAtItsWord) {
		q.passStages(&p, min(at, p.latest))
		if at > p.latest || at > p.startAt && q.isFound(&p) {
			break
		}
		if leaver := q.Fleet.Lookup(id); !q.mayNeverEnd(now, res.holder, leaver) {
			res.leavers, p.startAt = append(res.leavers, id), max(p.startAt, at)
			q.supposeEnded(&p, leaver)
		}
	}
	q.passStages(&p, min(p.latest, cluster.Forever-1))
	found := q.isFound(&p)
	res.departures, res.cost, res.couldMove = 0, len(res.leavers), false
	if found && !p.alone {
		q.reserve(&p)
	}
	p.placement.Undo()
	for _, id := range res.leavers[:p.vacated] {
		leaver := q.Fleet.Lookup(id)
		q.Fleet.Occupy(leaver.Request, leaver.Seats)
	}
	return found
}

func (q *Queue) supposeEnded(p *planning, leaver place.Allocation) {
	r := p.res.holder.Request
	for b := range place.Batches(leaver.Request, leaver.Seats) {
		if q.Headroom != nil || q.Fleet.Pool(b.Node).Accepts(r) || r.SharesSpreadGroup(leaver.Request) {
			p.placement.Without(b)
			p.declared = p.declared && q.declaredLifetime(leaver.Request) > 0
		}
	}
}

// isFound reports whether the holder fits, and leaves the headroom.
func (q *Queue) isFound(p *planning) bool {
	if p.placement.Missing > 0 || p.barred {
		return false
	}
	for j := range q.Headroom {
		if p.res.holder.Request.Demand[j] > 0 && q.usable(j) < q.planned.heldInAll(p.startAt, nil, j) {
			return false
		}
	}
	return true
}

// passStages goes on to each stage that begins by then, until the holder fits.
func (q *Queue) passStages(p *planning, until cluster.Millis) {
	for p.stageEnd <= until && !q.isFound(p) {
		p.placement.Undo()
		for _, id := range p.res.leavers[p.vacated:] {
			leaver := q.Fleet.Lookup(id)
			q.Fleet.Vacate(leaver.Request, leaver.Seats)
		}
		p.vacated = len(p.res.leavers)
		q.beginStage(p, p.stageEnd)
	}
}

func (q *Queue) beginStage(p *planning, at cluster.Millis) {
	c, r := &q.planned, p.res.holder.Request
	c.clear(p.now)
	c.also, p.startAt, p.stageEnd = p.only, at, cluster.Forever
	changesAt := func(t cluster.Millis) {
		if t > at {
			p.stageEnd = min(p.stageEnd, t)
		}
	}
	for _, other := range q.reservations {
		if other == p.res || p.alone || other.outdated || !q.binds(other, r) {
			continue
		}
		c.heeded = append(c.heeded, other)
		inReachAt := other.startAt - max(q.lifetimeBeside(p.now, r, other), p.limit) + 1
		if other.runsAt(p.now, at) {
			c.underWay = append(c.underWay, other)
		} else if inReachAt <= at && at < other.startAt {
			c.crossed = append(c.crossed, other)
		}
		changesAt(inReachAt)
		changesAt(other.startAt)
		changesAt(other.endAt(p.now))
	}
	c.addWindows(q.windows, at, p.limit)
	for _, w := range q.windows {
		changesAt(w.closesAt(p.limit))
		changesAt(w.To)
	}
	if c.isEmpty() {
		p.barred, p.placement = false, q.Fleet.Place(r, place.Anywhere(nil))
	} else {
		p.barred, p.placement = c.barsInAll(r), q.Fleet.Place(r, place.Anywhere(c))
	}
}

// reserve keeps the room that has been found. The fleet is as it will be when the holder has started.
func (q *Queue) reserve(p *planning) {
	res := p.res
	res.keepRoom(p.placement.Batches())
	res.spareInAll = res.spareInAll[:0]
	for j := range q.Headroom {
		res.spareInAll = append(res.spareInAll, q.usable(j))
	}
	res.plans, q.calm, q.claimsKnown = res.plans+1, false, q.claimsKnown && res.planned
	for _, id := range res.leavers {
		res.markLeaver(id, res.plans)
	}
	res.firmFor = max(res.firmFor, leastFirm)
	if !p.declared {
		res.firmFor = max(res.firmFor, cluster.Millis(firmLifetimes*q.MeanLifetimeMillis()))
	}
	res.planned, res.outdated, res.declared, res.lifetime = true, false, p.declared, p.limit
	res.startAt, res.reviewAt = p.startAt, min(p.startAt+res.firmFor, cluster.Forever)
	for _, other := range q.reservations {
		other.outdated = other.outdated || other.level() < res.level() && q.compete(res.holder.group, other.holder.group)
	}
}

// isSimple reports whether a plan has no nodes to choose, nothing to keep clear of, and only declared lifetimes to go by.
// Then it comes out the same, however early a leaver before the last has ended.
func (q *Queue) isSimple() bool {
	return q.Fleet.Len() == 1 && q.depth == 1 && len(q.reservations) == 1 && len(q.windows) == 0 && q.ends.assumed == 0 && !q.rules.Predicts
}
