package place

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// CouldHold reports whether the nodes would hold all of r, were they all empty and open.
func (f *Fleet) CouldHold(r *cluster.Request) bool {
	if !IsPlain(r) {
		return f.shortfallWhenEmpty(r).Missing == 0
	}
	return f.copiesWhenEmpty(r) == r.Count
}

// shortfallWhenEmpty places r on an empty copy of the fleet, since no sum tells whether sets and filters fit together.
func (f *Fleet) shortfallWhenEmpty(r *cluster.Request) Shortfall {
	if f.empty == nil {
		spec := &cluster.Spec{Resources: f.spec.Resources, Pools: slices.Clone(f.spec.Pools)}
		for i := range spec.Pools {
			spec.Pools[i].Count = len(f.pools[i].members)
		}
		f.empty = New(spec, f.rule)
	}
	p := f.empty.Place(r, Anywhere(nil))
	defer p.Undo()
	return p.Shortfall
}

// copiesWhenEmpty returns how many copies of a set the nodes would hold were they all empty, up to its count.
func (f *Fleet) copiesWhenEmpty(r *cluster.Request) int {
	total, parts := 0, f.selectionOf(r.Selector).parts
	for i := range parts {
		if !parts[i].largest.Covers(r.Demand) {
			continue
		}
		for _, pool := range parts[i].pools {
			p := &f.pools[pool]
			total += p.copiesWhenEmpty(r.Demand) * len(p.members)
			if total >= r.Count {
				return r.Count
			}
		}
	}
	return total
}

// copiesWhenEmpty returns how many times demand fits on one empty node.
func (p *pool) copiesWhenEmpty(demand cluster.Vector) int {
	if !p.spec.Largest().Covers(demand) {
		return 0
	}
	copies := cluster.Amount(cluster.MaxCount)
	for j, amount := range demand {
		switch capacity := p.capacity[j]; {
		case amount == 0:
		case !slices.Contains(p.spec.Devices, j):
			copies = min(copies, capacity/amount)
		case amount < cluster.Unit:
			copies = min(copies, capacity/cluster.Unit*(cluster.Unit/amount))
		default:
			copies = min(copies, capacity/cluster.Unit/cluster.Amount(wholeDevices(amount)))
		}
	}
	return int(copies)
}
