package queue

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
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
func (l *Line) review(now cluster.Millis) bool {
	res := &l.reservation
	switch {
	case !res.planned || res.outdated:
		return l.plan(now, cluster.Forever)
	case now >= res.reviewAt:
		res.firmFor = min(2*res.firmFor, cluster.Forever/4)
		return l.plan(now, cluster.Forever)
	case res.declared && res.departures > (res.cost-cheapPlan)/leaversPerDeparture && res.departures > 0:
		if l.discipline == EASY {
			return l.plan(now, cluster.Forever)
		}
		if now < res.startAt {
			l.plan(now, res.startAt)
		}
	}
	return true
}

// plan lets running requests end, soonest first, until the holder fits. If it does not
// by latest, the reservation stays as it was.
func (l *Line) plan(now, latest cluster.Millis) bool {
	res, f, r := &l.reservation, &l.finder, l.reservation.holder.request
	res.vacated, res.leavers = res.vacated[:0], res.leavers[:0]
	missing, startAt, declared := f.takeFree(r, nil), now, true
	// EASY takes declared lifetimes at their word, so one that overruns is always about to end.
	takenAtItsWord := func(lease engine.Lease) bool {
		return l.discipline == EASY && l.engine.Lookup(lease).Request.DeclaredLifetime > 0
	}
	for lease, at := range l.ends.soonestFirst(now, takenAtItsWord) {
		if at > latest || missing == 0 && at > startAt && !f.eatsHeadroom(r) {
			break
		}
		running := l.engine.Lookup(lease)
		if l.mayNeverEnd(now, running) {
			continue
		}
		res.leavers, startAt = append(res.leavers, lease), max(startAt, at)
		for b := range batchesOf(running.Seats, running.Request.Demand) {
			if len(f.headroom) > 0 || f.fleet.Pool(b.seat.Node).Accepts(r) {
				f.remove(b)
				res.vacated, declared = append(res.vacated, b), declared && running.Request.DeclaredLifetime > 0
				missing -= f.takeOn(b.seat.Node, r, missing)
			}
		}
	}
	res.departures, res.cost = 0, len(res.leavers)
	found := missing == 0 && !f.eatsHeadroom(r)
	if found {
		l.adopt(startAt, declared)
	}
	f.giveBack()
	for _, b := range res.vacated {
		f.add(b)
	}
	return found
}

func (l *Line) adopt(startAt cluster.Millis, declared bool) {
	res := &l.reservation
	res.keepRoom(&l.finder)
	res.plans, l.calm = res.plans+1, false
	for _, lease := range res.leavers {
		res.markLeaver(lease, res.plans)
	}
	if res.firmFor = max(res.firmFor, leastFirm); !declared {
		res.firmFor = max(res.firmFor, cluster.Millis(firmLifetimes*l.habits.meanMillis))
	}
	res.planned, res.outdated, res.declared = true, false, declared
	res.startAt, res.reviewAt = startAt, min(startAt+res.firmFor, cluster.Forever)
}
