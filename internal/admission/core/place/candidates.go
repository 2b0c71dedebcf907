package place

import (
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Candidates appends to found a few of the fullest nodes with room for demand, for a policy to
// choose among: from each group and lane, up to perLevel nodes of each of the first levels.
func (f *Fleet) Candidates(found []NodeID, demand cluster.Vector, selector *cluster.Selector, levels, perLevel int) []NodeID {
	if !demand.Covers(f.smallest) {
		f.unparkFor(demand)
	}
	s, parts := search{}, f.selectionOf(selector).parts
	s.begin(demand)
	for i := range parts {
		if p := &parts[i]; p.nodes > 0 {
			f.aim(&s, p)
			found = p.appendFullest(found, &s, levels, perLevel)
		}
	}
	return found
}

func (g *group) appendFullest(found []NodeID, s *search, levels, perLevel int) []NodeID {
	for lane := range s.lanes {
		l, left := &s.lanes[lane], levels
		if l.nodes == 0 {
			continue
		}
		for level := l.occupied.atMost(g.fullestLevel(lane, s.demand[lane])); level >= 0 && left > 0; level = l.occupied.atMost(level - 1) {
			b := l.buckets[level]
			if !s.hasRoom(b.bounds) {
				continue
			}
			before := len(found)
			if found = g.appendFitting(found, s, b, perLevel); len(found) > before {
				left--
			}
		}
	}
	return found
}

func (g *group) appendFitting(found []NodeID, s *search, b *bucket, most int) []NodeID {
	if b.nodes == 1 && len(b.blocks) == 1 { // as most are in the small clusters that training runs on
		for slot := range b.slotsOf(0, s.among) {
			if s.hasRoom(g.row(slot)) {
				return append(found, g.ids[slot])
			}
		}
	}
	for from := int32(0); most > 0; most-- {
		s.restart(from)
		if !s.hasRoom(b.bounds) || !g.searchBucket(s, b) {
			break
		}
		found, from = append(found, g.ids[s.slot]), s.slot+1
	}
	return found
}

func (s *search) restart(fromSlot int32) {
	s.fromSlot, s.score, s.slot = fromSlot, math.MinInt64, noSlot
}
