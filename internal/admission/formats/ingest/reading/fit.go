package reading

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/spelling"
)

// fit puts a job that really ran in terms of the cluster. Its constraints become selectors. A scheduler records only
// the job's totals, so where equal parts do not fit the nodes, they are divided as the nodes allow. Failing that, the
// cluster has changed since, and the constraints are given up one by one. Only a job that fits no nodes at all stays too large.
func (b *Builder) fit(s *Shape) {
	if b.Cluster.Nodes() == 1 { // one node stands for a pool of processors
		s.request.Spread = ""
	}
	clauses := map[string][]clause{}
	for _, set := range s.sets {
		clauses[set.constraints] = b.clauses(set.constraints, &s.gaps)
	}
	recorded := s.sets
	s.sets = b.bound(recorded, clauses)
	if s.request.Spread == "" && s.Copies() > 1 {
		return
	}
	for i, givenUp := range []string{"", FeaturesLabel, ModelLabel, PartitionLabel} {
		for constraints, own := range clauses {
			clauses[constraints] = slices.DeleteFunc(own, func(c clause) bool { return c.label == givenUp })
		}
		sets := b.bound(recorded, clauses)
		if !b.holds(sets) {
			sets = b.redivided(s, recorded, clauses)
		}
		if sets != nil && b.holds(sets) {
			if s.sets = sets; i > 0 {
				s.gaps |= b.gap("constraints that too few of the cluster's nodes meet")
			}
			return
		}
	}
}

// bound returns the sets with the selectors that their constraints' clauses make.
func (b *Builder) bound(sets []set, clauses map[string][]clause) []set {
	sets, gpu := slices.Clone(sets), spelling.Index(b.Resources, "gpu")
	for i := range sets {
		set := &sets[i]
		set.Selector = b.selectorFor(set.Selector, clauses[set.constraints], gpu >= 0 && set.Demand[gpu] > 0)
	}
	return sets
}

func (s *set) fits(pool *cluster.Pool) bool {
	return pool.Largest().Covers(s.Demand) && s.Selector.Matches(pool.Labels)
}

// holds reports whether the empty cluster has a node for each copy, when each takes the first that it fits.
func (b *Builder) holds(sets []set) bool {
	taken := make([]int, len(b.Cluster.Pools))
	for _, set := range sets {
		left := set.Count
		for p := 0; p < len(taken) && left > 0; p++ {
			if pool := &b.Cluster.Pools[p]; set.fits(pool) {
				nodes := min(left, pool.Count-taken[p])
				taken[p], left = taken[p]+nodes, left-nodes
			}
		}
		if left > 0 {
			return false
		}
	}
	return true
}

// redivided divides the totals of each run of sets with the same constraints anew, or returns nil.
func (b *Builder) redivided(s *Shape, recorded []set, clauses map[string][]clause) (sets []set) {
	taken := make([]int, len(b.Cluster.Pools))
	for len(recorded) > 0 {
		first, totals, copies := recorded[0], make(cluster.Vector, len(b.Resources)), 0
		for ; len(recorded) > 0 && recorded[0].constraints == first.constraints; recorded = recorded[1:] {
			for j, amount := range recorded[0].Demand {
				if amount > cluster.MaxTotal/cluster.Amount(recorded[0].Count) {
					return nil
				}
				totals[j] = min(totals[j]+amount*cluster.Amount(recorded[0].Count), cluster.MaxTotal)
			}
			copies += recorded[0].Count
		}
		nodes := b.chooseNodes(totals, copies, first.Selector, clauses[first.constraints], taken)
		if nodes == nil || !b.fill(nodes, totals) {
			return nil
		}
		for _, group := range nodes {
			for _, part := range splitTotals(Ask{Demand: group.share, Count: group.count, Totals: AllTotals}, b.Resources) {
				sets = b.withCopies(sets, s, first, part)
			}
		}
	}
	sets = b.bound(sets, clauses)
	slices.SortStableFunc(sets, func(x, y set) int { return b.nodesFor(&x) - b.nodesFor(&y) }) // the choosiest go first
	if len(sets) > cluster.MaxSets {
		return nil
	}
	return sets
}

// withCopies adds part's copies to sets, as a set that is otherwise like model.
func (b *Builder) withCopies(sets []set, s *Shape, model set, part Ask) []set {
	i := slices.IndexFunc(sets, func(other set) bool {
		return other.constraints == model.constraints && slices.Equal(other.Demand, part.Demand)
	})
	if i >= 0 {
		sets[i].Count += part.Count
		return sets
	}
	model.Demand, model.Count = b.shared(part.Demand), part.Count
	if model.pricedByShare {
		model.PricePerHour = b.priceOfUse(model.Demand, s)
	}
	return append(sets, model)
}

func (b *Builder) nodesFor(s *set) (nodes int) {
	for p := range b.Cluster.Pools {
		if pool := &b.Cluster.Pools[p]; s.fits(pool) {
			nodes += pool.Count
		}
	}
	return nodes
}

// A nodeGroup is some nodes of one pool, and their share of a job's totals.
type nodeGroup struct {
	count       int
	room, share cluster.Vector // room is of one node
}

// chooseNodes picks the nodes that best cover the totals, and adds them to those taken of each pool.
func (b *Builder) chooseNodes(totals cluster.Vector, copies int, own *cluster.Selector, clauses []clause, taken []int) []nodeGroup {
	anyCopy, gpuCopy := b.selectorFor(own, clauses, false), b.selectorFor(own, clauses, true)
	groups, gpu := make([]nodeGroup, len(taken)), spelling.Index(b.Resources, "gpu")
	for p, pool := range b.Cluster.Pools {
		if anyCopy.Matches(pool.Labels) {
			groups[p].room = slices.Clone(pool.Capacity)
			if gpu >= 0 && !gpuCopy.Matches(pool.Labels) {
				groups[p].room[gpu] = 0
			}
		}
	}
	needed := slices.Clone(totals)
	for copies > 0 {
		best, bestScore := -1, -1.0
		for p, group := range groups {
			if score := coverage(group.room, needed); group.room != nil && taken[p] < b.Cluster.Pools[p].Count && score > bestScore {
				best, bestScore = p, score
			}
		}
		if best < 0 {
			return nil
		}
		nodes := min(max(copies/16, 1), b.Cluster.Pools[best].Count-taken[best]) // in batches, to bound the work
		groups[best].count, taken[best], copies = groups[best].count+nodes, taken[best]+nodes, copies-nodes
		for j := range needed {
			needed[j] = max(needed[j]-groups[best].room[j]*cluster.Amount(nodes), 0)
		}
	}
	b.swapNodes(groups, totals, taken)
	return slices.DeleteFunc(groups, func(group nodeGroup) bool { return group.count == 0 })
}

// swapNodes trades chosen nodes for others while that leaves less of the totals uncovered. The first choice can miss
// where one pool has the processors and another the memory.
func (b *Builder) swapNodes(groups []nodeGroup, totals cluster.Vector, taken []int) {
	const mostSwaps = 64
	for range mostSwaps {
		missing := slices.Clone(totals)
		for _, group := range groups {
			for j, room := range group.room {
				missing[j] -= room * cluster.Amount(group.count)
			}
		}
		// The squares make a little of two resources missing better than much of one.
		shortfall := func(out, in cluster.Vector) (sum float64) {
			for j := range missing {
				share := max(missing[j]+out[j]-in[j], 0).Float() / max(totals[j], 1).Float()
				sum += share * share
			}
			return sum
		}
		from, to, least := -1, -1, shortfall(totals, totals)
		for p := 0; p < len(groups) && least > 0; p++ {
			for q := 0; q < len(groups) && groups[p].count > 0; q++ {
				if groups[q].room == nil || taken[q] == b.Cluster.Pools[q].Count {
					continue
				}
				if after := shortfall(groups[p].room, groups[q].room); after < least {
					from, to, least = p, q, after
				}
			}
		}
		if from < 0 {
			return
		}
		groups[from].count, taken[from] = groups[from].count-1, taken[from]-1
		groups[to].count, taken[to] = groups[to].count+1, taken[to]+1
	}
}

// coverage sums, over the resources, the share of what is still needed that a node has.
func coverage(room, needed cluster.Vector) (shares float64) {
	for j, amount := range room {
		if needed[j] > 0 {
			shares += min(amount, needed[j]).Float() / needed[j].Float()
		}
	}
	return shares
}

// fill gives each node an equal part of each total, or all its room if that is less. It reports whether all was given.
func (b *Builder) fill(groups []nodeGroup, totals cluster.Vector) bool {
	for i := range groups {
		groups[i].share = make(cluster.Vector, len(totals))
	}
	for j, left := range totals {
		step, nodesLeft := cluster.Amount(1), 0
		if isWhole(b.Resources[j], left) {
			step = cluster.Unit
		}
		for _, group := range groups {
			nodesLeft += group.count
		}
		slices.SortStableFunc(groups, func(x, y nodeGroup) int { return cmp.Compare(x.room[j], y.room[j]) })
		for _, group := range groups {
			nodes, steps, among := cluster.Amount(group.count), left/step, cluster.Amount(nodesLeft)
			equalPart := steps/among*nodes + steps%among*nodes/among
			group.share[j] = min(equalPart, group.room[j]/step*nodes) * step
			left, nodesLeft = left-group.share[j], nodesLeft-group.count
		}
		// sacct rounds a size to as few as three digits, which can make a whole node's memory a little more than it has.
		if left > 0 && (!units.IsSize(b.Resources[j]) || left > totals[j]/200) {
			return false
		}
	}
	return true
}
