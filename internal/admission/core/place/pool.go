package place

import (
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// A table holds the amounts of all nodes. Those of one node lie together and are found from its
// id alone, because in a large cluster each further step would be a miss of the cache.
type table struct {
	width  int // number of resources
	stride int
	// amounts has, for each node, the rule's score, the room of each resource and the use of each,
	// padded to an even length, which for three resources is one cache line.
	amounts []cluster.Amount
}

func newTable(nodes, width int) table {
	stride := 2*width + 2
	return table{width, stride, make([]cluster.Amount, 0, nodes*stride)}
}

func (t *table) add() { t.amounts = append(t.amounts, make([]cluster.Amount, t.stride)...) }

// row returns a node's score and then its room.
func (t *table) row(id NodeID) cluster.Vector {
	first := int(id) * t.stride
	return t.amounts[first : first+t.width+1 : first+t.width+1]
}

func (t *table) used(id NodeID) cluster.Vector {
	first := int(id)*t.stride + t.width + 1
	return t.amounts[first : first+t.width : first+t.width]
}

// A pool holds identical nodes, by slot.
type pool struct {
	spec *cluster.Pool
	// divisors are the capacities, with +Inf for none, so that its share in use is 0.
	divisors []float64
	// reciprocals are 1 over the divisors, erring upwards.
	reciprocals []float64
	// weights are BestFit's: 1 over the most of a resource that any node has, or 0 to ignore it.
	weights []float64
	ids     []NodeID
	table   *table
	index   index
	devices deviceTable
}

func newPool(spec *cluster.Pool, t *table) pool {
	p := pool{spec: spec, table: t, index: newIndex(spec.Count, t.width), devices: newDeviceTable(spec)}
	for _, capacity := range spec.Capacity {
		divisor := math.Inf(1)
		if capacity > 0 {
			divisor = float64(capacity)
		}
		p.divisors = append(p.divisors, divisor)
		p.reciprocals = append(p.reciprocals, (1+1e-12)/divisor)
	}
	return p
}

func (p *pool) add(id NodeID) (slot int32) {
	p.ids = append(p.ids, id)
	p.table.add()
	copy(p.table.row(id)[1:], p.spec.Capacity)
	p.devices.addNode()
	return int32(len(p.ids) - 1)
}

func (p *pool) row(slot int32) cluster.Vector { return p.table.row(p.ids[slot]) }

// usage returns the largest share in use of any resource, and that resource.
func (p *pool) usage(used cluster.Vector) (usage float64, lane int) {
	// Floats that are not negative order as their bits do, and those compare without a branch.
	largest, divisors := uint64(0), p.divisors[:len(used)]
	for j, amount := range used {
		if share := math.Float64bits(float64(amount) / divisors[j]); share > largest {
			largest, lane = share, j
		}
	}
	return math.Float64frombits(largest), lane
}

// tightness returns a node's score and level under BestFit. The level is that of a weighted mean of
// the shares in use, so it is never above that of the largest, from which a search starts.
func (p *pool) tightness(used cluster.Vector) (score cluster.Amount, level int) {
	const steps, roundDown = 1 << 40, 1 - 1e-9
	var free, whole cluster.Amount
	for j, capacity := range p.spec.Capacity {
		free += cluster.Amount(math.Ceil(steps * float64(max(capacity-used[j], 0)) * p.weights[j]))
		whole += cluster.Amount(steps * float64(capacity) * p.weights[j])
	}
	return -free, p.index.levelOf(roundDown * float64(max(whole-free, 0)) / float64(max(whole, 1)))
}
