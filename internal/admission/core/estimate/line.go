package estimate

import (
	"cmp"
	"math"
	"slices"
	"sort"
)

// A line is the waiting requests of a plan in one order, each started as soon as all before it have and there is room.
//
// It keeps two running sums for each resource: what the first so many ask for, and what has come free by each end.
// A request can start when the second reaches the first, so two binary searches place one that the plan was made without.
type line struct {
	horizonSec float64
	ranked     []rank
	asked      []float64 // resources × (1 + len(ranked))
	ends       []float64 // in order of time, from a first at 0
	freed      []float64 // resources × len(ends)
}

func (l *line) rankOf(p *plan, of *load) rank {
	// A newcomer has waited less than nothing when the plan was made, which must still put it behind the rest.
	waitSec := l.horizonSec + float64(p.madeAt-of.waiter.arrival)/1000
	score := of.standing + p.order.byWait*math.Copysign(math.Log1p(math.Abs(waitSec)), waitSec)
	return rank{of.waiter.request.PriorityTier, score, of.waiter.number, of}
}

func (l *line) lineUp(p *plan, horizonSec float64) {
	l.horizonSec, l.ranked = horizonSec, make([]rank, len(p.waiting))
	for i := range p.waiting {
		l.ranked[i] = l.rankOf(p, &p.waiting[i])
	}
	slices.SortFunc(l.ranked, byRank)
}

// An end is when a load frees its room.
type end struct {
	at     float64
	demand []float64
}

// schedule plays the line out, with those lifetimes.
func (l *line) schedule(p *plan, lifetime func(*load) float64) {
	resources, loads := len(p.free), len(p.running)+len(l.ranked)
	l.asked = make([]float64, resources, resources*(1+len(l.ranked)))
	l.ends, l.freed = make([]float64, 1, 1+loads), append(make([]float64, 0, resources*(1+loads)), p.free...)
	pending := make(ends, len(p.running), loads)
	for i := range p.running {
		pending[i] = end{lifetime(&p.running[i]), p.running[i].demand}
	}
	slices.SortFunc(pending, func(a, b end) int { return cmp.Compare(a.at, b.at) }) // which makes it a heap
	for _, r := range l.ranked {
		l.asked = appendSum(l.asked, r.load.demand)
		for len(pending) > 0 && !l.hasFreedAllAsked(p) {
			l.free(pending.pop())
		}
		pending.push(end{l.ends[len(l.ends)-1] + lifetime(r.load), r.load.demand})
	}
	for len(pending) > 0 {
		l.free(pending.pop())
	}
}

func (l *line) free(e end) {
	l.ends, l.freed = append(l.ends, e.at), appendSum(l.freed, e.demand)
}

// appendSum appends the last sums plus amounts.
func appendSum(sums, amounts []float64) []float64 {
	for _, amount := range amounts {
		sums = append(sums, sums[len(sums)-len(amounts)]+amount)
	}
	return sums
}

func (l *line) hasFreedAllAsked(p *plan) bool {
	asked, freed := l.asked[len(l.asked)-len(p.free):], l.freed[len(l.freed)-len(p.free):]
	for j := range asked {
		if asked[j] > 0 && freed[j] < asked[j]-slack*p.capacity[j] {
			return false
		}
	}
	return true
}

// startAfter returns when a demand could start behind so many, and the resource that holds it up, or -1.
func (l *line) startAfter(p *plan, ahead int, demand []float64) (at float64, resource int) {
	latest, resources := 0, len(demand)
	resource = -1
	for j, amount := range demand {
		if amount == 0 {
			continue
		}
		needed := l.asked[ahead*resources+j] + amount - slack*p.capacity[j]
		i := sort.Search(len(l.ends)-1, func(i int) bool { return l.freed[i*resources+j] >= needed })
		if i > latest {
			latest, resource = i, j
		}
	}
	return l.ends[latest], resource
}

// ends is a heap, with the soonest on top. container/heap would allocate for each, on the estimator's hottest path.
type ends []end

func (h *ends) push(e end) {
	*h = append(*h, e)
	for all, i := *h, len(*h)-1; i > 0 && all[i].at < all[(i-1)/2].at; i = (i - 1) / 2 {
		all[i], all[(i-1)/2] = all[(i-1)/2], all[i]
	}
}

func (h *ends) pop() end {
	all, last := *h, len(*h)-1
	top := all[0]
	all[0], *h = all[last], all[:last]
	for i, child := 0, 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && all[child+1].at < all[child].at {
			child++
		}
		if all[i].at <= all[child].at {
			break
		}
		all[i], all[child] = all[child], all[i]
	}
	return top
}
