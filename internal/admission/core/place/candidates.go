package place

import (
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Candidates appends to found a few of the fullest nodes with room for demand, for a policy to
// choose among: from each pool and lane, up to perLevel nodes of each of the first levels.
func (f *Fleet) Candidates(found []NodeID, demand cluster.Vector, selector *cluster.Selector, levels, perLevel int) []NodeID {
	if !demand.Covers(f.smallest) {
		f.unparkFor(demand)
	}
	for i := range f.pools {
		p := &f.pools[i]
		if !selector.Matches(p.spec.Labels) {
			continue
		}
		for lane := range p.index.lanes {
			l, left := &p.index.lanes[lane], levels
			if l.nodes == 0 {
				continue
			}
			for level := l.occupied.atMost(p.fullestLevel(lane, demand[lane])); level >= 0 && left > 0; level = l.occupied.atMost(level - 1) {
				before := len(found)
				if found = p.appendFitting(found, l.buckets[level], demand, perLevel); len(found) > before {
					left--
				}
			}
		}
	}
	return found
}

func (p *pool) appendFitting(found []NodeID, b *bucket, demand cluster.Vector, most int) []NodeID {
	for from := int32(0); most > 0; most-- {
		s := search{demand: demand, fromSlot: from, score: math.MinInt64, slot: noSlot}
		if !s.mayImprove(b.bounds, 0) || !p.searchBucket(&s, b) {
			break
		}
		found, from = append(found, p.ids[s.slot]), s.slot+1
	}
	return found
}
