package replay

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// Resident is a request that is already running, and will until End.
type Resident struct {
	place.Allocation
	End cluster.Millis
}

// Restore seats requests that were running before the run began. They earn like any other.
func (r *Run) Restore(now cluster.Millis, residents []Resident) {
	for _, resident := range residents {
		r.departures.Push(Departure{At: resident.End, Allocation: r.Adopt(now, resident.Allocation, 0)})
	}
}

// Residents returns what is running, for other runs to start from.
func (r *Run) Residents() []Resident {
	var residents []Resident
	for _, departure := range r.departures.All() {
		if !departure.Resizes {
			a := r.Fleet().Lookup(departure.Allocation)
			a.Seats = slices.Clone(a.Seats)
			residents = append(residents, Resident{a, departure.At})
		}
	}
	return residents
}
