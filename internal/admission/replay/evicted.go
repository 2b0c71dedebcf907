package replay

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/scheduler"
)

// An evictableRun is what a replay keeps of an evictable allocation.
type evictableRun struct {
	running bool
	end     cluster.Millis
	row     int
}

// awaitEnd schedules the end of an allocation that has just started.
func (r *Run) awaitEnd(id place.AllocationID, request *cluster.Request, end cluster.Millis, row int) {
	r.departures.Push(Departure{At: end, Allocation: id, Evictable: request.Evictable})
	if request.Evictable {
		for int(id) >= len(r.evictables) {
			r.evictables = append(r.evictables, evictableRun{})
		}
		r.evictables[id] = evictableRun{true, end, row}
	}
}

// isOff reports whether an eviction has called a departure off. Those stay in the heap, from which only the first
// can be taken cheaply. One that falls at the very time of the allocation's next holder stands for that holder's own.
func (r *Run) isOff(d Departure) bool {
	if !d.Evictable {
		return false
	}
	run := r.evictables[d.Allocation]
	if !run.running || !d.Resizes {
		return !run.running || run.end != d.At
	}
	toCome := r.resizes[d.Allocation]
	return len(toCome) == 0 || r.Fleet().Lookup(d.Allocation).Start+toCome[0].After != d.At
}

// evicted calls off what was to come for an allocation, and returns its job, of which only the Row is set.
func (r *Run) evicted(id place.AllocationID) *Job {
	r.evictables[id].running = false
	delete(r.resizes, id)
	r.victim.Row = r.evictables[id].row
	return &r.victim
}

// RowOf returns the Row of the job that takes an evicted one's place, while that eviction is observed.
func (r *Run) RowOf(by scheduler.Evictor) int {
	switch {
	case by.Allocation != place.NoAllocation:
		return r.resizeRows[by.Allocation]
	case by.AtArrival:
		return r.arriving.Row
	default:
		return r.waiting[by.Ticket].Row
	}
}
