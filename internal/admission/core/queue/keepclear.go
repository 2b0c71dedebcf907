package queue

import (
	"fmt"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// KeepClear says how a request that starts now must keep clear of the reservation: by being placed under filter,
// unless that is nil. If it is barred, it may not start at all.
func (q *Queue) KeepClear(now cluster.Millis, r *cluster.Request) (filter place.Filter, barred bool) {
	res := &q.reservation
	if !q.reservationBinds(r) || q.endsBeforeReservation(now, r) {
		return nil, false
	}
	return res, q.couldSpoil(now, r) || !res.sparesInAll(r)
}

// reservationBinds reports whether r must heed the reservation. Room is not kept for an evictable
// request against one that could evict it as soon as it had started.
func (q *Queue) reservationBinds(r *cluster.Request) bool {
	if !q.reservation.binds() {
		return false
	}
	holder := q.reservation.holder.Request
	return !holder.Evictable || r.Evictable || q.Follows || holder.PriorityTier > r.PriorityTier
}

// Spares reports whether r on those seats would take nothing that is reserved.
func (q *Queue) Spares(r *cluster.Request, seats []place.Seat) bool {
	return q.reservation.spares(r, seats)
}

// BarsGrowth reports whether an allocation, were it to need demand instead, would take room that is reserved.
func (q *Queue) BarsGrowth(id place.AllocationID, demand cluster.Vector) bool {
	res := &q.reservation
	if !q.reservationBinds(q.Fleet.Lookup(id).Request) || res.isLeaver(id) {
		return false // the holder starts only once a leaver has gone
	}
	a := q.Fleet.Lookup(id)
	growth := cluster.Request{Count: len(a.Seats), Demand: make(cluster.Vector, len(demand))}
	for j, amount := range demand {
		growth.Demand[j] = max(amount-a.Request.Demand[j], 0)
	}
	return !res.spares(&growth, a.Seats)
}

// Holder returns the request that has the reservation, or nil.
func (q *Queue) Holder() *Entry { return q.reservation.holder }

// WhyWaiting says what keeps a request waiting, where that is its place in the queue. Otherwise it returns "".
func (q *Queue) WhyWaiting(now cluster.Millis, e *Entry) string {
	res := &q.reservation
	if q.rules.Strict && e != q.oldest {
		return "the first to come is served first"
	}
	if e != res.holder || !res.binds() {
		return ""
	}
	why := "room is being cleared for it on " + q.Fleet.Name(res.nodes[0])
	if len(res.nodes) > 1 {
		why = fmt.Sprintf("room is being cleared for it on %d nodes, the first %s", len(res.nodes), q.Fleet.Name(res.nodes[0]))
	}
	if res.declared && res.startAt > now {
		why += fmt.Sprintf("; by the declared lifetimes it starts within %d min", (res.startAt-now+cluster.Minute-1)/cluster.Minute)
	}
	return why
}
