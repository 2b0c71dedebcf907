package place

import (
	"math"

	"github.com/usher/usher/internal/admission/cluster"
)

// A pool holds the state of identical nodes in flat arrays, by slot.
type pool struct {
	spec  *cluster.Pool
	width int // number of resources
	// divisors are the capacities, with +Inf for none, so that its share in use is 0.
	divisors []float64
	ids      []NodeID
	used     []cluster.Amount
	// rows has, for each slot, the rule's score and then the room of each resource.
	rows    []cluster.Amount
	index   index
	devices deviceTable
}

func newPool(spec *cluster.Pool) pool {
	width := len(spec.Capacity)
	p := pool{spec: spec, width: width, index: newIndex(spec.Count, width), devices: newDeviceTable(spec)}
	for _, capacity := range spec.Capacity {
		divisor := math.Inf(1)
		if capacity > 0 {
			divisor = float64(capacity)
		}
		p.divisors = append(p.divisors, divisor)
	}
	return p
}

func (p *pool) add(id NodeID) (slot int32) {
	p.ids = append(p.ids, id)
	p.used = append(p.used, make([]cluster.Amount, p.width)...)
	p.rows = append(p.rows, make([]cluster.Amount, p.width+1)...)
	p.devices.addNode()
	return int32(len(p.ids) - 1)
}

func (p *pool) usedAt(slot int32) cluster.Vector {
	return p.used[int(slot)*p.width:][:p.width]
}

func (p *pool) row(slot int32) cluster.Vector {
	return p.rows[int(slot)*(p.width+1):][:p.width+1]
}

// measure brings a node's usage and row up to date, and returns the bucket it belongs in.
func (p *pool) measure(n *node, rule Rule) (bucket int32) {
	used, row := p.usedAt(n.slot), p.row(n.slot)
	room, capacity, divisors := row[1:][:len(used)], p.spec.Capacity[:len(used)], p.divisors[:len(used)]
	// Floats that are not negative order as their bits do.
	usageBits, lane := uint64(0), 0
	for j, amount := range used {
		room[j] = capacity[j] - amount
		if share := math.Float64bits(float64(amount) / divisors[j]); share > usageBits {
			usageBits, lane = share, j
		}
	}
	if p.devices.perNode > 0 {
		p.limitToDevices(n.slot, room)
	}
	n.usage = math.Float64frombits(usageBits)
	switch rule {
	case MostUtilised:
		row[0] = cluster.Amount(usageBits)
	case LeastUtilised:
		row[0] = -cluster.Amount(usageBits)
	case FirstFit, RoundRobin:
		row[0] = 0
		return int32(lane * levels)
	}
	return int32(lane*levels + levelOf(n.usage))
}

// levelOf maps a usage to a level, in order. Level 0 is for empty nodes alone.
func levelOf(usage float64) int {
	if usage == 0 {
		return 0
	}
	return min(int(usage*(levels-2))+1, levels-1)
}
