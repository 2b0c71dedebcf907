package evict

import (
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// pickOn picks the holdings whose eviction makes room for demand on a node, and returns what that costs.
// It returns +Inf where none need go, none would do. Where the cost is limit or more, it may give up and return the same.
func (x *Index) pickOn(id place.NodeID, demand cluster.Vector, limit float64) (cost float64) {
	s := &x.search
	s.picked, s.lack = s.picked[:0], s.lack[:0]
	capacity, used := x.fleet.Pool(id).Capacity, x.fleet.Used(id)
	for j, amount := range demand {
		s.lack = append(s.lack, max(used[j]+amount-capacity[j], s.filter.lack(j, amount)))
	}
	if x.Held(id) == nil || x.suffices(id, demand) {
		return math.Inf(1)
	}
	if s.rules.Cost != nil {
		return x.pickCheapest(id, demand, limit)
	}
	return x.pickLatest(id, demand, limit)
}

// pickLatest counts each request that it evicts as 1.
func (x *Index) pickLatest(id place.NodeID, demand cluster.Vector, limit float64) (requests float64) {
	holdings := x.byNode[id]
	for i := range slices.Backward(holdings) {
		h := &holdings[i]
		if !x.isPicked(h) {
			if !x.mayGo(h) {
				continue
			}
			requests++
		}
		if requests >= limit {
			break
		}
		x.search.pick(h)
		if x.suffices(id, demand) {
			return requests
		}
	}
	return math.Inf(1)
}

// isPicked reports whether another holding of the same request has been picked.
func (x *Index) isPicked(h *holding) bool {
	return slices.ContainsFunc(x.search.picked, func(other *holding) bool { return x.SameRequest(h.id, other.id) })
}

func (x *Index) mayGo(h *holding) bool {
	s := &x.search
	if x.byID[h.id].chosen || s.rules.Protects == nil {
		return !x.byID[h.id].chosen
	}
	s.others = append(s.others[:0], s.victims...)
	s.others = slices.CompactFunc(s.others, x.SameRequest)
	for i, other := range s.picked {
		if !slices.ContainsFunc(s.picked[:i], func(earlier *holding) bool { return x.SameRequest(earlier.id, other.id) }) {
			s.others = append(s.others, other.id)
		}
	}
	return !s.rules.Protects(h.id, s.others)
}

func (s *search) pick(h *holding) {
	s.picked = append(s.picked, h)
	s.cover(h, 1)
}

func (s *search) cover(h *holding, sign cluster.Amount) {
	for j := range s.lack {
		s.lack[j] -= sign * h.amount(j)
	}
}

// suffices reports whether the node has room for demand once those that are picked have gone.
func (x *Index) suffices(id place.NodeID, demand cluster.Vector) bool {
	s := &x.search
	if slices.Max(s.lack) > 0 {
		return false
	}
	if !slices.ContainsFunc(x.fleet.Pool(id).Devices, func(j int) bool { return demand[j] > 0 }) {
		return true
	}
	// Shares of several devices do not add up to one, so the sums cannot tell.
	s.others = s.others[:0]
	for _, h := range s.picked {
		if !slices.Contains(s.others, h.id) {
			s.others = append(s.others, h.id)
		}
	}
	x.each(s.others, x.fleet.Vacate)
	defer x.each(s.others, x.fleet.Occupy)
	return x.fleet.Room(id).Covers(demand)
}
