package plan

import "slices"

const (
	// MaxBoost is the highest boost, where the next priority class leaves that much room.
	MaxBoost = 1000
	// MostBoosted bounds the workloads of one class and cohort that have a boost, and so the writes. The rest follow
	// in Kueue's own order, and get theirs as they move up.
	MostBoosted = 32
)

// Boosts returns the boost that puts each of those workloads in its place by rank. One that is left out gets none.
// priorities has every priority in use or in a class, in rising order.
//
// No boost reaches the next priority. None is negative, so if usher dies, what it boosted starts first and all that
// comes later is in Kueue's own order. A workload keeps its boost wherever that is still in order.
func (s *State) Boosts(workloads []*Workload, priorities []int64) map[*Workload]int64 {
	for _, w := range workloads {
		ranks := s.ranks(w)
		w.gapRank = ranks.gap
		if w.Queue.Strict { // its head keeps all room for itself
			w.gapRank = ranks.reservation
		}
	}
	order := slices.SortedFunc(slices.Values(workloads), byGapRank)
	boosts := map[*Workload]int64{}
	for len(order) > 0 {
		priority, ceiling := order[0].Priority, int64(MaxBoost)
		if next, _ := slices.BinarySearch(priorities, priority+1); next < len(priorities) {
			ceiling = min(ceiling, priorities[next]-priority-1)
		}
		size := 1
		for size < len(order) && order[size].Priority == priority {
			size++
		}
		class := order[:size]
		if !slices.IsSortedFunc(class, byArrival) || slices.ContainsFunc(class, func(w *Workload) bool { return w.Boost != 0 }) {
			number(class[:min(size, MostBoosted, int(ceiling))], ceiling, boosts)
		}
		order = order[size:]
	}
	return boosts
}

// number gives falling boosts from 1 to ceiling, with gaps for those that come between them later.
func number(order []*Workload, ceiling int64, boosts map[*Workload]int64) {
	step, above := max(1, ceiling/(4*MostBoosted)), ceiling+1
	for i, w := range order {
		var below int64
		if i+1 < len(order) && order[i+1].Boost < above {
			below = order[i+1].Boost
		}
		boost := w.Boost
		if boost >= above || boost <= below {
			boost = min(above-1, max(above-step, (above+below)/2))
		}
		if boost < 1 {
			for j, w := range order {
				boosts[w] = ceiling - int64(j)*step
			}
			return
		}
		boosts[w], above = boost, boost
	}
}
