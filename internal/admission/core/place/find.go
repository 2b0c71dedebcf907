package place

import (
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Find returns the node that the rule picks for one copy of demand, or None.
// Round robin goes on from previous, the node last used; the other rules ignore it.
func (f *Fleet) Find(demand cluster.Vector, selector *cluster.Selector, previous NodeID) NodeID {
	if !demand.Covers(f.smallest) {
		f.unparkFor(demand)
	}
	if f.find != nil {
		return f.find(f, demand, selector, previous)
	}
	return f.findFrom(demand, selector, 0)
}

func (f *Fleet) findInTurn(demand cluster.Vector, selector *cluster.Selector, previous NodeID) NodeID {
	if id := f.findFrom(demand, selector, previous+1); id != None {
		return id
	}
	return f.findFrom(demand, selector, 0)
}

// Fits reports whether an open node has room for one copy of r and is acceptable to it.
func (f *Fleet) Fits(id NodeID, r *cluster.Request) bool {
	return f.nodes[id].level != closed && f.Room(id).Covers(r.Demand) && r.Selector.Matches(f.Pool(id).Labels)
}

const noSlot = math.MaxInt32

// A search looks for the highest score, and then the lowest slot, with room for demand.
type search struct {
	demand   cluster.Vector
	need     head           // the demand, laid out as a row
	rest     cluster.Vector // of the demand, beyond the head
	fromSlot int32
	score    cluster.Amount
	slot     int32
	lanes    []lane   // those of the group's index, or see narrow
	among    *slotSet // nil for all of the group
}

func (s *search) begin(demand cluster.Vector) {
	s.demand, s.score = demand, math.MinInt64
	n := min(len(demand), headLength-1)
	for j, amount := range demand[:n] {
		s.need[1+j] = amount
	}
	s.rest = demand[n:]
}

func (f *Fleet) findFrom(demand cluster.Vector, selector *cluster.Selector, from NodeID) NodeID {
	best, s := None, search{}
	s.begin(demand)
	parts := f.selectionOf(selector).parts
	for i := range parts {
		p := &parts[i]
		if p.nodes == 0 {
			continue
		}
		toBeat := s.score
		f.aim(&s, p)
		if from > 0 {
			slot, _ := slices.BinarySearch(p.ids, from)
			s.fromSlot = int32(slot)
		}
		if f.rule == LeastUtilised {
			p.searchUpwards(&s)
		} else {
			p.searchDownwards(&s)
		}
		if s.slot != noSlot && (s.score > toBeat || p.ids[s.slot] < best) {
			best = p.ids[s.slot]
		}
	}
	return best
}

func (g *group) searchDownwards(s *search) {
	lowest := 0
	for lane := range s.lanes {
		l := &s.lanes[lane]
		if l.nodes == 0 {
			continue
		}
		for level := l.occupied.atMost(g.fullestLevel(lane, s.demand[lane])); level >= lowest; level = l.occupied.atMost(level - 1) {
			if b := l.buckets[level]; s.hasRoom(b.bounds) && s.mayBeat(b.bounds, 0) && g.searchBucket(s, b) {
				lowest = level
				break
			}
		}
	}
}

func (g *group) searchUpwards(s *search) {
	highest := math.MaxInt
	for lane := range s.lanes {
		l, fullest := &s.lanes[lane], g.fullestLevel(lane, s.demand[lane])
		for level := l.occupied.atLeast(0); level <= min(highest, fullest); level = l.occupied.atLeast(level + 1) {
			if b := l.buckets[level]; s.hasRoom(b.bounds) && s.mayBeat(b.bounds, 0) && g.searchBucket(s, b) {
				highest = level
				break
			}
		}
	}
}

// mayBeat reports whether the score of a row, or of the bounds of slots from first on, could beat the best.
func (s *search) mayBeat(row cluster.Vector, first int32) bool {
	return row[0] > s.score || row[0] == s.score && first < s.slot
}

func (s *search) hasRoom(row cluster.Vector) bool {
	h := (*head)(row)
	spare := (h[1] - s.need[1]) | (h[2] - s.need[2]) | (h[3] - s.need[3]) // negative once any is short; one branch costs less than several
	for j, amount := range s.rest {
		spare |= row[headLength+j] - amount
	}
	return spare >= 0
}

// searchBucket reports whether it found a better node.
func (g *group) searchBucket(s *search, b *bucket) bool {
	if len(b.blocks) == 1 {
		return g.searchBlock(s, b, 0, b.bounds)
	}
	return g.searchBlocks(s, b)
}

func (g *group) searchBlocks(s *search, b *bucket) (found bool) {
	x := &g.index
	for block := int(s.fromSlot / slotsPerBlock); block < len(b.blocks); block++ {
		if b.blocks[block] == 0 {
			continue
		}
		if bound := x.blockBound(b, block); s.hasRoom(bound) && s.mayBeat(bound, int32(block*slotsPerBlock)) && g.searchBlock(s, b, block, bound) {
			if found = true; s.score == b.bounds[0] {
				return true
			}
		}
	}
	first := true
	for block, words := range b.blocks {
		if words != 0 {
			widen(b.bounds, x.blockBound(b, block), first)
			first = false
		}
	}
	return found
}

// searchBlock reports whether it found a better node. If it has to see them all, it makes bound exact.
func (g *group) searchBlock(s *search, b *bucket, block int, bound cluster.Vector) (found bool) {
	for slot := range b.slotsOf(block, s.among) {
		if slot < s.fromSlot {
			continue
		}
		if row := g.row(slot); s.hasRoom(row) && s.mayBeat(row, slot) {
			if s.score, s.slot, found = row[0], slot, true; s.score == bound[0] {
				return true
			}
		}
	}
	if s.among != nil && 2*s.among.nodes < len(g.ids) {
		return found // it has seen too few of them
	}
	first := true
	for slot := range b.slotsOf(block, nil) {
		widen(bound, g.row(slot), first)
		first = false
	}
	return found
}
