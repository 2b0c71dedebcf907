package place

import (
	"math"
	"math/bits"
	"slices"

	"github.com/usher/usher/internal/admission/cluster"
)

// Find returns the node that the rule picks for one copy of demand, or None.
// Round robin goes on from previous, the node last used; the other rules ignore it.
func (f *Fleet) Find(demand cluster.Vector, selector *cluster.Selector, previous NodeID) NodeID {
	if f.rule == RoundRobin {
		if id := f.findFrom(demand, selector, previous+1); id != None {
			return id
		}
	}
	return f.findFrom(demand, selector, 0)
}

// Fits reports whether an open node has room for one copy of r and is acceptable to it.
func (f *Fleet) Fits(id NodeID, r *cluster.Request) bool {
	return f.nodes[id].bucket != closed && f.Room(id).Covers(r.Demand) && r.Selector.Matches(f.Pool(id).Labels)
}

const noSlot = math.MaxInt32

// A search looks for the highest score, and then the lowest slot, with room for demand.
type search struct {
	demand   cluster.Vector
	fromSlot int32
	score    cluster.Amount
	slot     int32
}

func (f *Fleet) findFrom(demand cluster.Vector, selector *cluster.Selector, from NodeID) NodeID {
	best, s := None, search{demand: demand, score: math.MinInt64}
	for i := range f.pools {
		p := &f.pools[i]
		if !selector.Matches(p.spec.Labels) {
			continue
		}
		toBeat := s.score
		s.slot = noSlot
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

// fullestLevel is the highest level at which a node of that lane can have room for demand.
func (p *pool) fullestLevel(lane int, demand cluster.Amount) int {
	if demand > p.spec.Capacity[lane] {
		return -1
	}
	return levelOf(float64(p.spec.Capacity[lane]-demand) / p.divisors[lane])
}

func (p *pool) searchDownwards(s *search) {
	x, lowest := &p.index, 0
	root := len(x.tiers) - 1
	for lane := range x.occupied {
		occupied := &x.occupied[lane]
		if occupied.empty() {
			continue
		}
		for level := occupied.atMost(p.fullestLevel(lane, s.demand[lane])); level >= lowest; level = occupied.atMost(level - 1) {
			if b := x.buckets[lane*levels+level]; s.mayImprove(x.bound(b, x.tiers[root]), 0) && p.descend(s, b, root, 0) {
				lowest = level
			}
		}
	}
}

func (p *pool) searchUpwards(s *search) {
	x, highest := &p.index, levels-1
	root := len(x.tiers) - 1
	for lane := range x.occupied {
		occupied, fullest := &x.occupied[lane], p.fullestLevel(lane, s.demand[lane])
		for level := occupied.atLeast(0); level <= min(highest, fullest); level = occupied.atLeast(level + 1) {
			if b := x.buckets[lane*levels+level]; s.mayImprove(x.bound(b, x.tiers[root]), 0) && p.descend(s, b, root, 0) {
				highest = level
			}
		}
	}
}

// mayImprove reports whether a row, or the bounds of slots from first on, could beat the best.
func (s *search) mayImprove(row cluster.Vector, first int32) bool {
	return (row[0] > s.score || row[0] == s.score && first < s.slot) && row[1:].Covers(s.demand)
}

// descend searches below one cell, and reports whether it found a better node.
func (p *pool) descend(s *search, b *bucket, tier, place int) (found bool) {
	x := &p.index
	c, ceiling := &b.cells[x.tiers[tier]+place], x.bound(b, x.tiers[tier]+place)[0]
	for members := c.members; members != 0; members &= members - 1 {
		bit := bits.TrailingZeros64(members)
		if tier == 0 {
			slot := int32(place<<leafBits + bit)
			row := p.row(slot)
			if slot < s.fromSlot || !s.mayImprove(row, slot) {
				continue
			}
			s.score, s.slot = row[0], slot
		} else {
			child, shift := place<<branchBits+bit, leafBits+branchBits*(tier-1)
			if int32((child+1)<<shift) <= s.fromSlot || !s.mayImprove(x.bound(b, x.tiers[tier-1]+child), int32(child<<shift)) ||
				!p.descend(s, b, tier-1, child) {
				continue
			}
		}
		if found = true; s.score == ceiling {
			return true
		}
	}
	if c.loose || tier > 0 {
		p.tighten(b, tier, place)
	}
	return found
}
