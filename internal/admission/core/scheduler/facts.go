package scheduler

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// Record is Submit for a new request that is known to run on those seats, whether or not it fits, and whatever
// the policy would say. It counts as an arrival.
func (s *Scheduler) Record(now cluster.Millis, r *cluster.Request, ticket int64, seats []place.Seat) {
	s.decision.set(r, cluster.Admitted, recorded)
	s.decision.seats = append(s.decision.seats, seats...)
	s.state.Now = now
	s.conclude(now, now, ticket, true)
	if s.queue != nil {
		s.queue.Changed() // it may have taken room that was reserved
	}
	s.settle(now)
}

// Recorded reports whether an event is the arrival of a request that Record was told of.
func (e *Event) Recorded() bool {
	return e.Unasked && e.AtArrival && e.scheduler.decision.cause == recorded
}

// Relocate takes another's word that an allocation now runs as r on those nodes, whether or not it fits.
// Copies that stay where they were, at the same size, keep their devices.
func (s *Scheduler) Relocate(now cluster.Millis, id place.AllocationID, r *cluster.Request, nodes []place.NodeID) {
	fleet, before := s.state.Fleet, s.vacate(now, id)
	seats := make([]place.Seat, len(nodes))
	var staying []place.Seat
	var movers []int
	var targets []place.NodeID
	for i, node := range nodes {
		if i < len(before.Seats) && before.Seats[i].Node == node && slices.Equal(r.Demand, before.Request.Demand) {
			seats[i], staying = before.Seats[i], append(staying, before.Seats[i])
		} else {
			movers, targets = append(movers, i), append(targets, node)
		}
	}
	fleet.Occupy(r, staying)
	for k, seat := range fleet.SeatsOn(withCount(r, len(targets)), targets) {
		seats[movers[k]] = seat
	}
	fleet.Vacate(r, staying)
	s.replace(Moved, now, before, r, seats)
}

func withCount(r *cluster.Request, copies int) *cluster.Request {
	some := *r
	some.Count = copies
	return &some
}
