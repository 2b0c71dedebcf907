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
// Where it cannot grow, nothing changes, and Resize says why.
func (s *Scheduler) Resize(now cluster.Millis, id place.AllocationID, r *cluster.Request) (whyNot string) {
	if s.queue != nil && s.queue.BarsGrowth(id, r.Demand) {
		return "the room is kept for a request that waits"
	}
	before := s.vacate(now, id)
	seats, whyNot := s.seatsAfterResize(before, r)
	if whyNot != "" {
		s.allocate(before.Request, before.Seats, before.Start)
		return whyNot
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
	seats, short := fleet.Seats(nil, r, new(place.InPlace(before.Seats)))
	if short.Missing > 0 {
		full := before.Seats[r.Count-short.Missing].Node
		return nil, fmt.Sprintf("%s has no room for %s where it runs", fleet.Name(full), r.Demand.DescribeBriefly(fleet.Spec().Resources))
	}
	if believed := s.config.Predictor.Correct(s.state.Now, s.state.Now, r); grows && s.judge(believed, seats) != terms.Admit {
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
	e := s.running(kind, now, s.allocate(r, seats, before.Start))
	e.Before = before
	if s.queue != nil {
		s.queue.Changed()
	}
	s.emit(e)
	s.settle(now)
}
