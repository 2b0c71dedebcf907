package evict

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// A headroomFilter adds to another filter that the cluster's headroom must stay free.
// Without it, evictable requests that had filled the cluster up to its headroom would keep all others out.
type headroomFilter struct {
	inner place.Filter // may be nil
	// spare is what is free beyond the headroom, and taken what the placement has of that. Both are empty without headroom.
	spare, taken cluster.Vector
	ignored      bool
}

func (f *headroomFilter) begin(fleet *place.Fleet, headroom cluster.Vector, inner place.Filter) {
	f.inner, f.spare, f.taken = inner, f.spare[:0], f.taken[:0]
	for j, kept := range headroom {
		f.spare, f.taken = append(f.spare, fleet.TotalCapacity()[j]-fleet.TotalUsed()[j]-kept), append(f.taken, 0)
	}
}

// free counts in what a victim leaves.
func (f *headroomFilter) free(fleet *place.Fleet, a place.Allocation) {
	for j := range f.spare {
		for _, seat := range a.Seats {
			if fleet.IsOpen(seat.Node) {
				f.spare[j] += a.Request.Demand[j]
			}
		}
	}
}

// lack returns how much of a resource must be freed before one more copy can have that amount.
func (f *headroomFilter) lack(j int, amount cluster.Amount) cluster.Amount {
	if len(f.spare) == 0 || amount == 0 {
		return 0
	}
	return amount + f.taken[j] - f.spare[j]
}

// allowsBesidesHeadroom reports whether the filters of p allow a copy on a node, but for the headroom.
func (f *headroomFilter) allowsBesidesHeadroom(p *place.Placement, id place.NodeID, set *cluster.Request) bool {
	f.ignored = true
	allows := p.Allows(id, set)
	f.ignored = false
	return allows
}

// Allows implements place.Filter.
func (f *headroomFilter) Allows(id place.NodeID, set *cluster.Request, most int) int {
	for j, amount := range set.Demand {
		if amount > 0 && !f.ignored {
			most = min(most, int(max(f.spare[j]-f.taken[j], 0)/amount))
		}
	}
	if f.inner == nil || most == 0 {
		return most
	}
	return f.inner.Allows(id, set, most)
}

// Took implements place.Filter.
func (f *headroomFilter) Took(b place.Batch) {
	for j, amount := range b.Demand {
		f.taken[j] += amount * cluster.Amount(b.Copies)
	}
	if f.inner != nil {
		f.inner.Took(b)
	}
}

// Reset implements place.Filter.
func (f *headroomFilter) Reset() {
	clear(f.taken)
	if f.inner != nil {
		f.inner.Reset()
	}
}

// Reason implements place.Filter.
func (*headroomFilter) Reason() place.Reason { return "the headroom must stay free" }
