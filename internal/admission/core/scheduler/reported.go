package scheduler

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// RecordRefusal is Submit for a new request that another scheduler has turned away. It counts as an arrival
// that found no room, since that is why a scheduler that keeps no reserve refuses.
func (s *Scheduler) RecordRefusal(now cluster.Millis, r *cluster.Request, ticket int64) {
	verdict := cluster.NoRoom
	if !s.state.Fleet.CouldHold(r) {
		verdict = cluster.TooLarge
	}
	s.decision.set(r, verdict, recorded)
	s.state.Now = now
	s.conclude(now, now, ticket, true)
	s.settle(now)
}

// RecordEviction takes another scheduler's word that it has evicted an allocation. The event's By is zero.
func (s *Scheduler) RecordEviction(now cluster.Millis, id place.AllocationID) {
	s.state.Now = now
	s.evict(now, id, 0, Evictor{Allocation: place.NoAllocation})
	s.settle(now)
}
