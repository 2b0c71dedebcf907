package replay

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// Departures orders allocations by their end, which only a replay knows: a binary heap.
// Its zero value is empty.
type Departures struct {
	heap []Departure
}

// Departure is the end of an allocation, or of its present size.
type Departure struct {
	At         cluster.Millis
	Allocation place.AllocationID
	Resizes    bool // it goes on running, at its next size
	Evictable  bool // so the departure may have been called off
}

// Due reports whether a departure comes at or before now.
func (q *Departures) Due(now cluster.Millis) bool { return len(q.heap) > 0 && q.heap[0].At <= now }

// First returns the earliest departure, of which there must be one.
func (q *Departures) First() Departure { return q.heap[0] }

// All returns the departures in no useful order. The caller must not change them.
func (q *Departures) All() []Departure { return q.heap }

// Push adds a departure.
func (q *Departures) Push(d Departure) {
	q.heap = append(q.heap, d)
	heap, at := q.heap, len(q.heap)-1
	for at > 0 && heap[(at-1)/2].At > d.At {
		heap[at], at = heap[(at-1)/2], (at-1)/2
	}
	heap[at] = d
}

// Pop removes and returns the earliest departure.
func (q *Departures) Pop() Departure {
	first := q.heap[0]
	q.dropFirst()
	return first
}

// dropFirst sinks the gap to a leaf. The last entry rises from there, which is seldom far.
func (q *Departures) dropFirst() {
	heap, at := q.heap, 0
	for child := 1; child+2 <= len(heap); child = 2*at + 1 {
		// Which child comes first is a toss-up, so it is worked out without a branch to mispredict.
		children := (*[2]Departure)(heap[child : child+2])
		which := uint64(children[1].At-children[0].At) >> 63
		heap[at], at = children[which], child+int(which)
	}
	last := len(heap) - 1
	moved := heap[last]
	for at > 0 && heap[(at-1)>>1].At >= moved.At {
		heap[at], at = heap[(at-1)>>1], (at-1)>>1
	}
	heap[at], q.heap = moved, heap[:last]
}
