// Package evict keeps track of the evictable requests that run, and finds whom to evict to make room for another.
package evict

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// Index is the evictable allocations of a fleet, by node. It takes no memory until one starts.
type Index struct {
	fleet *place.Fleet
	// byID has a record for each evictable allocation.
	byID     []record
	admitted int64
	running  int

	byNode   [][]holding    // earliest admitted first
	occupied []uint64       // a bit for each node that has a holding
	held     cluster.Vector // for each node, the sum of its holdings
	total    cluster.Vector

	search search
}

type record struct {
	// number counts admissions. The sets of one request share it, and form a ring through nextSet.
	number  int64
	nextSet place.AllocationID
	chosen  bool // by the search that is under way
}

// A holding is the copies that an allocation has on one seat.
type holding struct {
	id     place.AllocationID
	copies int32
	demand cluster.Vector // of each copy
	start  cluster.Millis
}

func (h *holding) amount(j int) cluster.Amount { return h.demand[j] * cluster.Amount(h.copies) }

// NewIndex returns the index of an empty fleet.
func NewIndex(fleet *place.Fleet) *Index {
	return &Index{fleet: fleet, total: make(cluster.Vector, len(fleet.Spec().Resources))}
}

// Len returns how many evictable allocations run. A nil Index has none.
func (x *Index) Len() int {
	if x == nil {
		return 0
	}
	return x.running
}

// Total returns what evictable requests hold in all. The caller must not change it.
func (x *Index) Total() cluster.Vector { return x.total }

// Held returns what evictable requests hold on a node, or nil if none runs there. The caller must not change it.
func (x *Index) Held(id place.NodeID) cluster.Vector {
	if int(id) >= len(x.byNode) || len(x.byNode[id]) == 0 {
		return nil
	}
	return x.heldOn(id)
}

func (x *Index) heldOn(id place.NodeID) cluster.Vector {
	return x.held[int(id)*len(x.total):][:len(x.total)]
}

// Admit notes a new evictable allocation, which has yet to be seated with Add.
func (x *Index) Admit(id place.AllocationID) {
	for int(id) >= len(x.byID) {
		x.byID = append(x.byID, record{})
	}
	x.admitted++
	x.byID[id] = record{number: x.admitted, nextSet: id}
}

// Join makes an allocation that has just been admitted the next set of the same request as previous.
func (x *Index) Join(previous, id place.AllocationID) {
	before, own := &x.byID[previous], &x.byID[id]
	own.number, own.nextSet, before.nextSet = before.number, before.nextSet, id
}

// Forget notes that an allocation has ended for good.
func (x *Index) Forget(id place.AllocationID) {
	previous := id
	for x.byID[previous].nextSet != id {
		previous = x.byID[previous].nextSet
	}
	x.byID[previous].nextSet = x.byID[id].nextSet
}

// Sets yields an allocation and the other sets of its request.
func (x *Index) Sets(id place.AllocationID) iter.Seq[place.AllocationID] {
	return func(yield func(place.AllocationID) bool) {
		for set := id; yield(set) && x.byID[set].nextSet != id; {
			set = x.byID[set].nextSet
		}
	}
}

// SameRequest reports whether two evictable allocations are sets of one request.
func (x *Index) SameRequest(a, b place.AllocationID) bool {
	return x.byID[a].number == x.byID[b].number
}

// Requests returns how many requests some allocations belong to. The sets of each must lie side by side.
func (x *Index) Requests(ids []place.AllocationID) (requests int) {
	for i := range ids {
		if i == 0 || !x.SameRequest(ids[i-1], ids[i]) {
			requests++
		}
	}
	return requests
}

// Add enters the seats of an evictable allocation. One that is moved or resized keeps its place in the order of admission.
func (x *Index) Add(id place.AllocationID) {
	r, seats, start := x.fleet.Parts(id)
	x.running++
	for b := range place.Batches(r, seats) {
		x.growTo(b.Node)
		h, holdings := holding{id, int32(b.Copies), b.Demand, start}, x.byNode[b.Node]
		at := len(holdings)
		for at > 0 && x.isLater(&holdings[at-1], &h) {
			at--
		}
		x.byNode[b.Node] = slices.Insert(holdings, at, h)
		x.occupied[b.Node/64] |= 1 << (b.Node % 64)
		x.count(b.Node, &h, 1)
	}
}

// Remove undoes Add, while the allocation is still in the fleet.
func (x *Index) Remove(id place.AllocationID) {
	r, seats, _ := x.fleet.Parts(id)
	x.running--
	for b := range place.Batches(r, seats) {
		holdings := x.byNode[b.Node]
		at := len(holdings) - 1
		for holdings[at].id != id {
			at--
		}
		x.count(b.Node, &holdings[at], -1)
		x.byNode[b.Node] = slices.Delete(holdings, at, at+1)
		if len(holdings) == 1 {
			x.occupied[b.Node/64] &^= 1 << (b.Node % 64)
		}
	}
}

func (x *Index) isLater(a, b *holding) bool {
	return a.start > b.start || a.start == b.start && x.byID[a.id].number > x.byID[b.id].number
}

func (x *Index) growTo(id place.NodeID) {
	if int(id) < len(x.byNode) {
		return
	}
	more := x.fleet.Len() - len(x.byNode)
	x.byNode, x.held = append(x.byNode, make([][]holding, more)...), append(x.held, make(cluster.Vector, more*len(x.total))...)
	x.occupied = append(x.occupied, make([]uint64, (len(x.byNode)+63)/64-len(x.occupied))...)
}

func (x *Index) count(id place.NodeID, h *holding, sign cluster.Amount) {
	held := x.heldOn(id)
	for j := range held {
		held[j] += sign * h.amount(j)
		x.total[j] += sign * h.amount(j)
	}
}

// nodesFrom yields the nodes on which something evictable runs, in order, from a word of occupied and round to it again.
func (x *Index) nodesFrom(firstWord int) iter.Seq[place.NodeID] {
	return func(yield func(place.NodeID) bool) {
		for k := range x.occupied {
			i := (firstWord + k) % len(x.occupied)
			for word := x.occupied[i]; word != 0; word &= word - 1 {
				if !yield(place.NodeID(64*i + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}
