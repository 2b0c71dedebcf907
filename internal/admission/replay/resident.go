package replay

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/workload"
)

// Resident is a request that is already running, and will until End.
type Resident struct {
	place.Allocation
	End cluster.Millis
}

// Restore starts a run from a state: what is running, and who waits, oldest first. They earn like any other.
func (r *Run) Restore(now cluster.Millis, residents []Resident, waiting []workload.Arrival) {
	r.Pause()
	for _, resident := range residents {
		r.awaitEnd(r.Adopt(now, resident.Allocation, 0), resident.Request, resident.End, 0)
	}
	for _, a := range waiting {
		r.Rejoin(a.At, a.Request, Job{Lifetime: a.Lifetime})
	}
	r.Resume(now)
}

// Rejoin puts a request that was waiting already at the back of the queue. The run must be paused.
func (r *Run) Rejoin(arrival cluster.Millis, request *cluster.Request, job Job) {
	r.Requeue(arrival, request, r.freeTicket(), false)
	r.keepTicket(job)
}

// Residents returns what is running, for other runs to start from.
func (r *Run) Residents() []Resident {
	var residents []Resident
	listed := map[place.AllocationID]bool{} // of the evictable, which may have two departures at one time
	for _, departure := range r.departures.All() {
		if !departure.Resizes && !r.isOff(departure) && !listed[departure.Allocation] {
			if departure.Evictable {
				listed[departure.Allocation] = true
			}
			a := r.Fleet().Lookup(departure.Allocation)
			a.Seats = slices.Clone(a.Seats)
			residents = append(residents, Resident{a, departure.At})
		}
	}
	return residents
}
