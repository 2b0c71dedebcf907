package evict

import (
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// A candidate is a holding with the cost of evicting it.
type candidate struct {
	*holding
	cost float64
}

// pickCheapest is greedy: it takes the holding that costs least for the part of the lack that it covers, until there is
// room, and then spares those that later ones have made needless.
func (x *Index) pickCheapest(id place.NodeID, demand cluster.Vector, limit float64) (cost float64) {
	s := &x.search
	s.candidates, s.costs = s.candidates[:0], s.costs[:0]
	for i := range x.byNode[id] {
		if h := &x.byNode[id][i]; !x.byID[h.id].chosen {
			if cost := s.rules.Cost(h.id, limit); cost < limit {
				s.candidates = append(s.candidates, candidate{h, cost})
			}
		}
	}
	for enough := false; !enough; {
		next := s.mostUseful()
		if next < 0 {
			return math.Inf(1)
		}
		c := s.candidates[next]
		s.candidates = slices.Delete(s.candidates, next, next+1)
		if x.isPicked(c.holding) {
			c.cost = 0
		} else if !x.mayGo(c.holding) {
			continue
		}
		s.pick(c.holding)
		s.costs, enough = append(s.costs, c.cost), x.suffices(id, demand)
	}
	x.spareNeedless(id, demand)
	for _, each := range s.costs {
		cost += each
	}
	return cost
}

// mostUseful returns the place of the candidate to pick next, or -1. Of equals it takes the latest admitted.
func (s *search) mostUseful() int {
	best, least := -1, math.Inf(1)
	for i, c := range s.candidates {
		covered, lacking := 0.0, 0.0
		for j, lack := range s.lack {
			if lack > 0 {
				covered, lacking = covered+min(float64(c.amount(j))/float64(lack), 1), lacking+1
			}
		}
		if lacking == 0 {
			covered = 1 // the sums have room, but no one device has
		}
		if covered > 0 && c.cost/covered <= least {
			best, least = i, c.cost/covered
		}
	}
	return best
}

func (x *Index) spareNeedless(id place.NodeID, demand cluster.Vector) {
	s := &x.search
	for i := len(s.picked) - 2; i >= 0; i-- {
		h := s.picked[i]
		s.picked = slices.Delete(s.picked, i, i+1)
		s.cover(h, -1)
		if !x.isPicked(h) && x.suffices(id, demand) {
			s.costs = slices.Delete(s.costs, i, i+1)
			continue
		}
		s.picked = slices.Insert(s.picked, i, h)
		s.cover(h, 1)
	}
}
