package place

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// A gauge counts the slots for one shape: how many more copies of it the nodes could take.
// Feldman et al. call that its admissible deployments (§3.2).
type gauge struct {
	demand cluster.Vector
	byNode []int32
	total  int
}

// Watch makes the fleet keep count of the slots for these shapes, in place of any before.
func (f *Fleet) Watch(shapes []cluster.Vector) {
	if slices.EqualFunc(f.gauges, shapes, func(g gauge, shape cluster.Vector) bool { return slices.Equal(g.demand, shape) }) {
		return
	}
	f.gauges = f.gauges[:0]
	for _, demand := range shapes {
		f.gauges = append(f.gauges, gauge{demand: demand, byNode: make([]int32, len(f.nodes))})
	}
	for id := range f.nodes {
		f.recount(NodeID(id))
	}
}

// Slots returns the slots on all open nodes for the k-th watched shape.
func (f *Fleet) Slots(k int) int { return f.gauges[k].total }

// SlotsLost returns how many slots for the k-th watched shape go if r takes these seats.
func (f *Fleet) SlotsLost(k int, r *cluster.Request, seats []Seat) int {
	g := &f.gauges[k]
	if len(seats) == 1 && seats[0].Devices == 0 {
		id := seats[0].Node
		if g.byNode[id] == 0 {
			return 0
		}
		n := &f.nodes[id]
		p := &f.pools[n.pool]
		for j, room := range f.Free(id) {
			f.scratch[j] = room - r.Demand[j]
		}
		return int(g.byNode[id]) - p.copies(n.slot, f.scratch, g.demand)
	}
	before := g.total
	f.Occupy(r, seats)
	defer f.Vacate(r, seats)
	return before - g.total
}

func (f *Fleet) recount(id NodeID) {
	n := &f.nodes[id]
	p := &f.pools[n.pool]
	room := f.Room(id)
	for k := range f.gauges {
		g, copies := &f.gauges[k], 0
		if n.level != closed && room.Covers(g.demand) {
			copies = p.copies(n.slot, f.Free(id), g.demand)
		}
		g.total += copies - int(g.byNode[id])
		g.byNode[id] = int32(copies)
	}
}

// copies returns how many times demand fits in room, which is that of slot or less.
func (p *pool) copies(slot int32, room, demand cluster.Vector) int {
	copies, onDevices := cluster.Amount(cluster.MaxCount), uint64(0)
	for _, kind := range p.devices.kinds {
		if amount := demand[kind.resource]; amount > 0 {
			copies = min(copies, copiesOnDevices(p.devices.of(slot, kind), amount))
			onDevices |= 1 << kind.resource
		}
	}
	for j, amount := range demand {
		if amount > 0 && onDevices>>j&1 == 0 {
			copies = min(copies, room[j]/amount)
		}
	}
	return int(max(copies, 0))
}
