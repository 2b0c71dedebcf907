package scheduler

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// SetDead notes whether a closed node has failed. What is still booked on a dead one keeps its claim on the headroom.
func (s *Scheduler) SetDead(id place.NodeID, dead bool) {
	s.state.Fleet.SetDead(id, dead)
	s.updateHeadroom()
}

// Evacuate moves what runs on a closed node to wherever there is room, and leaves there what fits nowhere.
// No policy is asked, and it may take the headroom and room that is reserved; selectors and spreads still hold.
// What is not evictable evicts where it finds no room.
func (s *Scheduler) Evacuate(now cluster.Millis, from place.NodeID) {
	s.Pause()
	defer s.Resume(now)
	s.state.Now = now
	evicted := map[place.AllocationID]bool{} // one with a copy on the node may be evicted for another copy's room
	for _, id := range s.displacedFrom(from) {
		if evicted[id] {
			continue
		}
		a := s.state.Fleet.Lookup(id)
		seats := s.seatsAwayFrom(from, a)
		if seats == nil {
			continue
		}
		for _, victim := range s.decision.victims {
			evicted[victim] = true
		}
		s.evictVictims(now, Evictor{Request: a.Request, Allocation: id})
		s.Move(now, id, a.Request, seats)
	}
}

// displacedFrom returns what runs on a node: first what cannot be evicted, then the higher tiers,
// and then the largest, which are the hardest to seat.
func (s *Scheduler) displacedFrom(from place.NodeID) (displaced []place.AllocationID) {
	fleet := s.state.Fleet
	for id, a := range fleet.Allocations() {
		if slices.ContainsFunc(a.Seats, func(seat place.Seat) bool { return seat.Node == from }) {
			displaced = append(displaced, id)
		}
	}
	capacity := fleet.Pool(from).Capacity
	slices.SortStableFunc(displaced, func(x, y place.AllocationID) int {
		a, b := fleet.Lookup(x), fleet.Lookup(y)
		switch {
		case a.Request.Evictable && !b.Request.Evictable:
			return 1
		case b.Request.Evictable && !a.Request.Evictable:
			return -1
		}
		return cmp.Or(cmp.Compare(b.Request.PriorityTier, a.Request.PriorityTier),
			cmp.Compare(b.Request.Demand.LargestShare(capacity), a.Request.Demand.LargestShare(capacity)),
			cmp.Compare(a.Start, b.Start))
	})
	return displaced
}

// seatsAwayFrom returns an allocation's seats with others in place of those on a node, or nil if there is no room.
// Those who must be evicted for that become the decision's victims.
func (s *Scheduler) seatsAwayFrom(from place.NodeID, a place.Allocation) []place.Seat {
	var staying, leaving []place.Seat
	for _, seat := range a.Seats {
		if seat.Node == from {
			leaving = append(leaving, seat)
		} else {
			staying = append(staying, seat)
		}
	}
	fleet, d, moving := s.state.Fleet, &s.decision, withCount(a.Request, len(leaving))
	d.set(moving, cluster.Admitted, unasked)
	fleet.Vacate(a.Request, leaving) // or its own spread group would keep it out of its rack
	apart := fleet.ApartFrom(a.Request, staying)
	fits := s.place(apart)
	if !fits && s.mayEvictFor(moving) {
		rules := s.evictionRules()
		rules.Headroom = nil
		d.seats, d.victims = s.state.Evictables.MakeRoom(d.seats[:0], d.victims[:0], moving, apart, rules)
		fits = len(d.victims) > 0
	}
	fleet.Occupy(a.Request, leaving)
	if !fits {
		return nil
	}
	seats, found := slices.Clone(a.Seats), d.seats
	for i := range seats {
		if seats[i].Node == from {
			seats[i], found = found[0], found[1:]
		}
	}
	return seats
}
