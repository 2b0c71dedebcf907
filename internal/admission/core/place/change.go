package place

import (
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// change adds that many copies of demand to a seat, or removes them if the number is negative.
func (f *Fleet) change(seat Seat, demand cluster.Vector, copies cluster.Amount) {
	n, width := &f.nodes[seat.Node], len(demand)
	p, room, used := &f.pools[n.pool], f.Room(seat.Node)[:width], f.Used(seat.Node)[:width]
	capacity, smallest, total := p.capacity[:width], f.smallest[:width], f.used[:width]
	if n.level == closed {
		total = f.scratch[:width] // closed nodes are in no sum
	}
	var spare cluster.Amount // negative once any resource is short of the smallest demand
	for j, amount := range demand {
		free := max(capacity[j]-used[j], 0)
		used[j] += copies * amount
		room[j] = max(capacity[j]-used[j], f.leastRoom)
		total[j] += free - max(room[j], 0)
		spare |= room[j] - smallest[j]
	}
	for j, most := range p.physical {
		room[j] = min(room[j], most)
	}
	if p.devices.perNode > 0 {
		p.changeDevices(n.slot, seat.Devices, demand, copies)
		p.limitToDevices(n.slot, room)
	}
	if n.level == closed {
		return
	}
	if n.level != parked {
		p.index.remove(n)
	}
	if n.level = parked; spare >= 0 {
		p.insert(n, seat.Node, f.rule)
	}
	if len(f.gauges) > 0 {
		f.recount(seat.Node)
	}
}

// file parks or indexes an open node that is not in the index.
func (f *Fleet) file(id NodeID) {
	n := &f.nodes[id]
	if n.level = parked; f.Room(id).Covers(f.smallest) {
		f.pools[n.pool].insert(n, id, f.rule)
	}
}

// insert scores a node by the rule and puts it in the index.
func (p *pool) insert(n *node, id NodeID, rule Rule) {
	usage, lane := p.usage(p.table.used(id))
	row, score, level := p.table.row(id), cluster.Amount(math.Float64bits(usage)), p.index.levelOf(usage)
	switch rule {
	case BestFit:
		score, level = p.tightness(p.capacity, p.table.used(id))
	case LeastUtilised:
		score = -score
	case FirstFit, RoundRobin:
		score, level = 0, 0
	default: // the most utilised come first
	}
	row[0], n.lane, n.level = score, uint8(lane), int16(level)
	p.index.insert(n, row)
}

// unparkFor returns to the index the parked nodes that might have room for demand.
func (f *Fleet) unparkFor(demand cluster.Vector) {
	// Each call scans the nodes, so ever smaller demands soon put an end to parking.
	const mostScans = 64
	for j, amount := range demand {
		f.smallest[j] = min(f.smallest[j], amount)
	}
	if f.unparkings++; f.unparkings == mostScans {
		clear(f.smallest)
	}
	for id := range f.nodes {
		if f.nodes[id].level == parked {
			f.file(NodeID(id))
		}
	}
}
