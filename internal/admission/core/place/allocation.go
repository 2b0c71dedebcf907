package place

import (
	"iter"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Allocation is one set of copies that runs. A request of several sets has an allocation for each.
type Allocation struct {
	Request *cluster.Request // of one set
	Seats   []Seat
	Start   cluster.Millis
}

// AllocationID names an allocation. Ids are small numbers, and are reused once released.
type AllocationID int32

// NoAllocation stands for a request that does not run.
const NoAllocation AllocationID = -1

// allocations is the table of what runs.
type allocations struct {
	byID       []allocation
	gangs      [][]Seat // by id, the seats of several copies; grown as needed
	unused     []AllocationID
	prefetched int // never read: it keeps the compiler from dropping the load
}

// An allocation is kept small, since a cluster runs many and each departure reads one at random.
type allocation struct {
	request *cluster.Request // nil while unused
	start   cluster.Millis
	one     [1]Seat // the seat of a single copy
}

// Allocate puts a copy of r on each seat, whether or not it fits. The id released last is reused first.
func (f *Fleet) Allocate(r *cluster.Request, seats []Seat, start cluster.Millis) AllocationID {
	t := &f.allocations
	id := AllocationID(len(t.byID))
	if last := len(t.unused) - 1; last >= 0 {
		id, t.unused = t.unused[last], t.unused[:last]
	} else {
		t.byID = append(t.byID, allocation{})
	}
	a := &t.byID[id]
	a.request, a.start = r, start
	if len(seats) == 1 {
		a.one[0] = seats[0]
	} else {
		for int(id) >= len(t.gangs) {
			t.gangs = append(t.gangs, nil)
		}
		t.gangs[id] = append(t.gangs[id][:0], seats...)
	}
	f.changeAll(seats, r.Demand, 1)
	f.noteMix(r, seats, 1)
	if r.SpreadGroup != nil {
		f.countAllInGroup(r, seats, 1)
	}
	return id
}

// Release frees the seats of an allocation. They can still be read until the next Allocate.
func (f *Fleet) Release(id AllocationID) {
	r, seats, _ := f.Parts(id)
	f.changeAll(seats, r.Demand, -1)
	f.noteMix(r, seats, -1)
	if r.SpreadGroup != nil {
		f.countAllInGroup(r, seats, -1)
	}
	f.allocations.byID[id].request = nil
	f.allocations.unused = append(f.allocations.unused, id)
}

// Prefetch starts to bring an allocation and its request into the processor's cache, so that a Release
// after some other work need not wait for it.
func (f *Fleet) Prefetch(id AllocationID) {
	f.allocations.prefetched = f.allocations.byID[id].request.Count
}

// Lookup returns an allocation. The caller must not change its seats.
func (f *Fleet) Lookup(id AllocationID) Allocation {
	r, seats, start := f.Parts(id)
	return Allocation{r, seats, start}
}

// Parts is Lookup for the path that every event takes. The parts travel in registers, and the whole would not.
func (f *Fleet) Parts(id AllocationID) (r *cluster.Request, seats []Seat, start cluster.Millis) {
	a := &f.allocations.byID[id]
	if a.request.Count == 1 {
		return a.request, a.one[:], a.start
	}
	return a.request, f.allocations.gangs[id], a.start
}

// Allocations yields what runs, in order of id.
func (f *Fleet) Allocations() iter.Seq2[AllocationID, Allocation] {
	return func(yield func(AllocationID, Allocation) bool) {
		for id := range AllocationID(len(f.allocations.byID)) {
			if f.allocations.byID[id].request != nil && !yield(id, f.Lookup(id)) {
				return
			}
		}
	}
}
