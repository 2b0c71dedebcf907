package place

import (
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// A table holds the amounts of all nodes. Those of one node lie together and are found from its
// id alone, because in a large cluster each further step would be a miss of the cache.
type table struct {
	width, rowLength, stride int // width is the number of resources
	// amounts has, for each node, its row and the use of each resource,
	// padded to an even length, which for three resources is one cache line.
	amounts []cluster.Amount
}

// A head is the start of a row: the rule's score and the room of the first three resources, or 0 for those that a
// cluster lacks. Few clusters have more, and the index handles a head without a loop.
type head = [headLength]cluster.Amount

const headLength = 4

func rowLength(width int) int { return max(1+width, headLength) }

func newTable(nodes, width int) table {
	stride := (rowLength(width) + width + 1) &^ 1
	return table{width, rowLength(width), stride, make([]cluster.Amount, 0, nodes*stride)}
}

func (t *table) add() { t.amounts = append(t.amounts, make([]cluster.Amount, t.stride)...) }

// row returns a node's score and then its room.
func (t *table) row(id NodeID) cluster.Vector {
	first := int(id) * t.stride
	return t.amounts[first : first+t.rowLength : first+t.rowLength]
}

func (t *table) room(id NodeID) cluster.Vector {
	first := int(id)*t.stride + 1
	return t.amounts[first : first+t.width : first+t.width]
}

func (t *table) used(id NodeID) cluster.Vector {
	first := int(id)*t.stride + t.rowLength
	return t.amounts[first : first+t.width : first+t.width]
}

// A pool is identical nodes. They lie in the slots of its group.
type pool struct {
	*group
	spec     *cluster.Pool
	capacity cluster.Vector // the spec's, one step nearer
	physical cluster.Vector // likewise; nil unless it is overcommitted
	divisors []float64
	members  []NodeID
}

func (f *Fleet) newPool(spec *cluster.Pool) pool {
	p := pool{group: f.groupFor(spec), spec: spec, capacity: spec.Capacity, physical: spec.Physical}
	p.divisors = make([]float64, len(spec.Capacity))
	for j, capacity := range spec.Capacity {
		p.divisors[j] = divisorOf(capacity)
	}
	return p
}

// divisorOf returns a capacity, or +Inf for none, so that its share in use is 0.
func divisorOf(capacity cluster.Amount) float64 {
	if capacity == 0 {
		return math.Inf(1)
	}
	return float64(capacity)
}

func (p *pool) add(id NodeID) (slot int32) {
	p.ids, p.members = append(p.ids, id), append(p.members, id)
	p.table.add()
	copy(p.table.room(id), p.spec.Largest())
	p.devices.addNode()
	return int32(len(p.ids) - 1)
}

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
