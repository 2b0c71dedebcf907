package scheduler

import (
	"fmt"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/terms"
)

// Resize puts r, which has as many copies, in the place of an allocation, on the same nodes and under the same id.
// Shrinking always succeeds. The policy judges growth as it would a new request of that size.
// One that is not evictable evicts on its own nodes where it must. Where it cannot grow, nothing changes, and Resize says why.
func (s *Scheduler) Resize(now cluster.Millis, id place.AllocationID, r *cluster.Request) (whyNot string) {
	if why := s.whyNotGrow(id, r); why != "" {
		return why
	}
	if s.queue != nil && s.queue.BarsGrowth(now, id, r.Demand) {
		return "the room is kept for a request that waits"
	}
	before := s.vacate(now, id)
	s.decision.victims = s.decision.victims[:0]
	seats, whyNot := s.seatsAfterResize(before, r)
	if whyNot != "" {
		s.allocate(before.Request, before.Seats, before.Start)
		return whyNot
	}
	if len(s.decision.victims) > 0 {
		// Its id must be the last to be released, and a listener must find it running.
		s.allocate(before.Request, before.Seats, before.Start)
		s.evictVictims(now, Evictor{Request: r, Allocation: id})
		s.vacate(now, id)
	}
	s.replace(Resized, now, before, r, seats)
	return ""
}

func (s *Scheduler) seatsAfterResize(before place.Allocation, r *cluster.Request) (seats []place.Seat, whyNot string) {
	fleet, grows := s.state.Fleet, !before.Request.Demand.Covers(r.Demand)
	for _, seat := range before.Seats {
		if grows && !fleet.IsOpen(seat.Node) {
			return nil, fleet.Name(seat.Node) + " is closed to new demand"
		}
	}
	if grows && s.mayEvictFor(r) {
		s.decision.victims = s.state.Evictables.MakeRoomInPlace(s.decision.victims, r, before.Seats, s.evictionRules())
	}
	believed := s.config.Predictor.Correct(s.state.Now, s.state.Now, r)
	s.supposeEvicted()
	seats, short := fleet.Seats(nil, r, new(place.InPlace(before.Seats)))
	refused := short.Missing == 0 && grows && s.judge(believed, seats) != terms.Admit
	s.restoreVictims()
	if short.Missing > 0 && !grows { // it runs on an overfull node
		return fleet.SeatsShrunk(before.Seats, r.Demand), ""
	}
	if short.Missing > 0 {
		full := before.Seats[r.Count-short.Missing].Node
		return nil, fmt.Sprintf("%s has no room for %s where it runs", fleet.Name(full), r.Demand.DescribeBriefly(fleet.Spec().Resources))
	}
	if refused {
		return nil, s.whyRefused(believed, seats)
	}
	return seats, ""
}

// Move takes another scheduler's word that an allocation now runs as r on those seats, whether or not it fits.
func (s *Scheduler) Move(now cluster.Millis, id place.AllocationID, r *cluster.Request, seats []place.Seat) {
	s.replace(Moved, now, s.vacate(now, id), r, seats)
}

// vacate releases an allocation that is about to be made again, and so to get the same id.
func (s *Scheduler) vacate(now cluster.Millis, id place.AllocationID) place.Allocation {
	s.state.Now = now
	a := s.state.Fleet.Lookup(id)
	a.Seats = slices.Clone(a.Seats)
	s.release(id, a.Request, a.Seats, a.Start)
	return a
}

func (s *Scheduler) replace(kind Kind, now cluster.Millis, before place.Allocation, r *cluster.Request, seats []place.Seat) {
	if r.Evictable != before.Request.Evictable {
		r = new(*r)
		r.Evictable = before.Request.Evictable // it was admitted on those terms
	}
	e := s.running(kind, now, s.allocate(r, seats, before.Start))
	e.Before = before
	if s.queue != nil {
		s.queue.Changed()
	}
	s.emit(e)
	s.settle(now)
}
