package place

import (
	"math"

	"github.com/usher/usher/internal/admission/cluster"
)

// A table holds the amounts of all nodes. Those of one node lie together and are found from its
// id alone, because in a large cluster each further step would be a miss of the cache.
type table struct {
	width int // number of resources
	// amounts has, for each node, the rule's score, the room of each resource, and the use of each.
	amounts []cluster.Amount
}

func (t *table) add() { t.amounts = append(t.amounts, make([]cluster.Amount, 2*t.width+1)...) }

// row returns a node's score and then its room.
func (t *table) row(id NodeID) cluster.Vector { return t.amounts[int(id)*(2*t.width+1):][:t.width+1] }

func (t *table) used(id NodeID) cluster.Vector {
	return t.amounts[int(id)*(2*t.width+1)+t.width+1:][:t.width]
}

// A pool holds identical nodes, by slot.
type pool struct {
	spec *cluster.Pool
	// divisors are the capacities, with +Inf for none, so that its share in use is 0.
	divisors []float64
	// levelsPerAmount turns an amount in use into a level without a division, erring upwards.
	levelsPerAmount []float64
	ids             []NodeID
	table           *table
	index           index
	devices         deviceTable
}

func newPool(spec *cluster.Pool, t *table) pool {
	p := pool{spec: spec, table: t, index: newIndex(spec.Count, t.width), devices: newDeviceTable(spec)}
	for _, capacity := range spec.Capacity {
		divisor := math.Inf(1)
		if capacity > 0 {
			divisor = float64(capacity)
		}
		p.divisors = append(p.divisors, divisor)
		p.levelsPerAmount = append(p.levelsPerAmount, (levels-2)/divisor*(1+1e-12))
	}
	return p
}

func (p *pool) add(id NodeID) (slot int32) {
	p.ids = append(p.ids, id)
	p.table.add()
	p.devices.addNode()
	return int32(len(p.ids) - 1)
}

func (p *pool) row(slot int32) cluster.Vector { return p.table.row(p.ids[slot]) }

// refile brings a node's usage and row up to date, and moves it to where it belongs in the index.
func (f *Fleet) refile(id NodeID) {
	n := &f.nodes[id]
	p, used, row := &f.pools[n.pool], f.table.used(id), f.table.row(id)
	room, capacity, divisors := row[1:][:len(used)], p.spec.Capacity[:len(used)], p.divisors[:len(used)]
	// Floats that are not negative order as their bits do.
	usageBits, lane, spare, smallest := uint64(0), 0, cluster.Amount(0), f.smallest[:len(used)]
	for j, amount := range used {
		room[j] = capacity[j] - amount
		spare |= room[j] - smallest[j] // negative once any is
		if share := math.Float64bits(float64(amount) / divisors[j]); share > usageBits {
			usageBits, lane = share, j
		}
	}
	if p.devices.perNode > 0 {
		p.limitToDevices(n.slot, room)
	}
	n.usage = math.Float64frombits(usageBits)
	if n.bucket == closed {
		return
	}
	if n.bucket != parked {
		p.index.remove(n.bucket, n.slot)
	}
	if n.bucket = parked; spare < 0 {
		return
	}
	level := levelOf(n.usage)
	switch f.rule {
	case MostUtilised:
		row[0] = cluster.Amount(usageBits)
	case LeastUtilised:
		row[0] = -cluster.Amount(usageBits)
	case FirstFit, RoundRobin:
		row[0], level = 0, 0
	}
	n.bucket = int32(lane*levels + level)
	p.index.insert(n.bucket, n.slot, row)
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
		if f.nodes[id].bucket == parked {
			f.refile(NodeID(id))
		}
	}
}

// levelOf maps a usage to a level, in order. Level 0 is for empty nodes alone.
func levelOf(usage float64) int {
	if usage == 0 {
		return 0
	}
	return min(int(usage*(levels-2))+1, levels-1)
}
