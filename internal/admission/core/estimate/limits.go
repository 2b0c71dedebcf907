package estimate

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// ByLimits returns the start that a plan made from declared limits gives to the request that has just arrived. It is
// what estimates are measured against, and is made as Slurm makes its own: each request, oldest first, gets the earliest
// time at which it delays none before it. Of those that declare no limit, one that runs is taken to run as long again,
// and one that waits to run for its predicted median.
func (e *Estimator) ByLimits(now cluster.Millis, ticket int64) cluster.Millis {
	w := e.byTicket[ticket]
	p := e.planFor(now, w)
	if p.limits == nil {
		p.limits = newProfile(p)
	}
	for _, other := range p.newcomers {
		if l, competes := p.loadOf(other); competes && other.number > p.limits.latest {
			p.limits.book(p, &l, seconds(now-p.madeAt))
		}
	}
	return max(p.madeAt+millis(p.limits.latestStart), now)
}

// A profile is what is free from each of its times to the next.
type profile struct {
	times []float64
	free  []float64 // resources × len(times)
	// latest is the number of the last request to be booked.
	latest      int64
	latestStart float64
	// starts has the latest start of each kind, before which no other of that kind need be tried.
	starts map[*kind]float64
}

func newProfile(p *plan) *profile {
	var running line
	running.schedule(p, func(l *load) float64 { return l.limit })
	f := &profile{times: running.ends, free: running.freed, latest: -1, starts: map[*kind]float64{}}
	oldestFirst := slices.Clone(p.waiting)
	slices.SortFunc(oldestFirst, func(a, b load) int { return cmp.Compare(a.waiter.number, b.waiter.number) })
	for i := range oldestFirst {
		f.book(p, &oldestFirst[i], 0)
	}
	return f
}

// book gives a load the earliest room that lasts for its limit, from a time on.
func (f *profile) book(p *plan, l *load, from float64) {
	resources, start := len(l.demand), max(from, f.starts[l.waiter.kind])
	first, _ := slices.BinarySearch(f.times, start)
	for i := max(first-1, 0); i < len(f.times)-1 && f.times[i] < start+l.limit; i++ {
		for j, amount := range l.demand {
			if amount > 0 && f.free[i*resources+j] < amount-slack*p.capacity[j] {
				start = max(start, f.times[i+1])
			}
		}
	}
	first = f.split(start, resources)
	for i, last := first, f.split(start+l.limit, resources); i < last; i++ {
		for j, amount := range l.demand {
			f.free[i*resources+j] -= amount
		}
	}
	f.latest, f.latestStart, f.starts[l.waiter.kind] = l.waiter.number, start, start
}

// split returns the place of a time, which it adds if need be.
func (f *profile) split(at float64, resources int) int {
	i, found := slices.BinarySearch(f.times, at)
	if !found {
		f.times = slices.Insert(f.times, i, at)
		f.free = slices.Insert(f.free, i*resources, f.free[(i-1)*resources:i*resources]...)
	}
	return i
}
