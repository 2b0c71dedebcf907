package estimate

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// A run is what was last predicted of an allocation, kept from one plan to the next.
type run struct {
	request *cluster.Request
	start   cluster.Millis
	kind    *kind
	// These are how long it will have run in all: as likely as not, and nine times in ten.
	median, long cluster.Millis
	goodUntil    cluster.Millis
}

// runOf predicts again once an allocation is a quarter older, or a quarter of the way to its median end.
func (e *Estimator) runOf(now cluster.Millis, id place.AllocationID, a place.Allocation) *run {
	r := e.runs[id]
	if r == nil || r.request != a.Request || r.start != a.Start {
		r = &run{request: a.Request, start: a.Start, kind: e.kindOf(a.Request), goodUntil: now}
		e.runs[id] = r
	}
	if now >= r.goodUntil {
		ran := max(now-a.Start, 0)
		e.refresh(now, r.kind)
		left := r.kind.lifetime.Given(ran)
		r.median, r.long = min(left.Quantile(0.5), longest), min(left.Quantile(0.9), longest)
		r.goodUntil = now + max(min(ran, r.median-ran)/4, 1)
	}
	return r
}

// addRunning returns the sum of the logarithms of the lifetimes that it has added, as does addWaiting.
func (e *Estimator) addRunning(p *plan) (logSum float64) {
	fleet, all := e.scheduler.Fleet(), 0
	for range fleet.Allocations() {
		all++
	}
	const countedPerPlanned = 32 // one that is only counted costs that much less
	p.size, p.running = all/countedPerPlanned, make([]load, 0, min(all, mostRunning))
	stride, small := 1+all/mostRunning, 0
	for id, a := range fleet.Allocations() {
		copies := p.copiesOf(fleet, a)
		if copies == 0 {
			continue
		}
		for j, amount := range a.Request.Demand {
			p.free[j] -= amount.Float() * copies
		}
		if stride > 1 && a.Request.ClusterShare(fleet.TotalCapacity())*mostRunning < 1 {
			small++
			if small%stride != 0 {
				continue
			}
			copies *= float64(stride)
		}
		r := e.runOf(p.madeAt, id, a)
		l := r.loadAt(p.madeAt, copies)
		p.running, p.nextEnd = append(p.running, l), min(p.nextEnd, l.median)
		p.endsPerSec += 1 / (1 + l.median)
		p.partyRuns[r.kind.party] += float32(p.shareOf(l.demand))
		logSum += r.kind.traits[byMedian]
	}
	slices.SortFunc(p.running, func(a, b load) int { return cmp.Compare(a.median, b.median) }) // which spares most lines the work
	return logSum
}

func (r *run) loadAt(now cluster.Millis, copies float64) load {
	ran := max(now-r.start, 0)
	l := load{demand: r.kind.total, limit: seconds(ran), median: seconds(max(r.median-ran, 1)), long: seconds(max(r.long-ran, 1))}
	if declared := r.request.DeclaredLifetime; declared > 0 {
		l.limit = seconds(max(declared-ran, 1))
	}
	if copies != float64(r.request.Count) {
		l.demand = make([]float64, len(l.demand))
		for j, amount := range r.request.Demand {
			l.demand[j] = amount.Float() * copies
		}
	}
	return l
}

func (p *plan) copiesOf(fleet *place.Fleet, a place.Allocation) (copies float64) {
	for _, seat := range a.Seats {
		if p.pools[fleet.PoolIndex(seat.Node)] && fleet.IsOpen(seat.Node) {
			copies++
		}
	}
	return copies
}
