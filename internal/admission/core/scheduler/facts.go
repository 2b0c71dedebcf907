package scheduler

import (
	"cmp"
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

// SetDead notes whether a closed node has failed. What is still booked on a dead one keeps its claim on the headroom.
func (s *Scheduler) SetDead(id place.NodeID, dead bool) {
	s.state.Fleet.SetDead(id, dead)
	s.updateHeadroom()
}

// Evacuate moves what runs on a closed node to wherever there is room, and leaves there what fits nowhere.
// No policy is asked, and it may take the headroom and room that is reserved; selectors and spreads still hold.
// What cannot be evicted goes first, then the higher tiers, and then the largest, which are the hardest to seat.
func (s *Scheduler) Evacuate(now cluster.Millis, from place.NodeID) {
	fleet := s.state.Fleet
	var displaced []place.AllocationID
	for id, a := range fleet.Allocations() {
		if slices.ContainsFunc(a.Seats, func(seat place.Seat) bool { return seat.Node == from }) {
			displaced = append(displaced, id)
		}
	}
	capacity := fleet.Pool(from).Capacity
	slices.SortStableFunc(displaced, func(x, y place.AllocationID) int {
		a, b := fleet.Lookup(x), fleet.Lookup(y)
		if a.Request.Evictable != b.Request.Evictable {
			if a.Request.Evictable {
				return 1
			}
			return -1
		}
		return cmp.Or(cmp.Compare(b.Request.PriorityTier, a.Request.PriorityTier),
			cmp.Compare(b.Request.Demand.LargestShare(capacity), a.Request.Demand.LargestShare(capacity)),
			cmp.Compare(a.Start, b.Start))
	})
	s.Pause()
	defer s.Resume(now)
	s.state.Now = now
	for _, id := range displaced {
		a := fleet.Lookup(id)
		if seats := s.seatsAwayFrom(from, a); seats != nil {
			s.Move(now, id, a.Request, seats)
		}
	}
}

// seatsAwayFrom returns an allocation's seats with others in place of those on a node, or nil if there is no room.
func (s *Scheduler) seatsAwayFrom(from place.NodeID, a place.Allocation) []place.Seat {
	var staying, leaving []place.Seat
	for _, seat := range a.Seats {
		if seat.Node == from {
			leaving = append(leaving, seat)
		} else {
			staying = append(staying, seat)
		}
	}
	fleet, method := s.state.Fleet, s.method
	method.Previous, method.Filter, method.Beside = s.state.LastNode, nil, staying
	fleet.Vacate(a.Request, leaving) // or its own spread group would keep it out of its rack
	found, short := fleet.Seats(nil, withCount(a.Request, len(leaving)), &method)
	fleet.Occupy(a.Request, leaving)
	s.state.LastNode = method.Previous
	if short.Missing > 0 {
		return nil
	}
	seats := slices.Clone(a.Seats)
	for i := range seats {
		if seats[i].Node == from {
			seats[i], found = found[0], found[1:]
		}
	}
	return seats
}
