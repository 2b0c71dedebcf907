package place

import (
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// A group holds, by slot, the nodes that share an index: those of the pools of one size class.
// So a search costs no more where each rack or host is a pool of its own.
type group struct {
	number  int
	ids     []NodeID
	table   *table
	index   index
	devices deviceTable
	// largest is the most of each resource that any of its nodes has. reciprocals are 1 over that, erring upwards.
	largest     cluster.Vector
	reciprocals []float64
	// weights are BestFit's: 1 over the most of a resource that any node of the fleet has, or 0 to ignore it.
	weights []float64
	// leastWhole is the least that an empty node of the group weighs.
	leastWhole cluster.Amount
}

// groupFor returns the group that a new pool joins.
func (f *Fleet) groupFor(spec *cluster.Pool) *group {
	// A very large pool stays apart, so that a selector passes over it in one step.
	apart := spec.Count >= slotsPerBlock
	class := spec.AppendSizeClass(make([]byte, 0, 32))
	g := f.groupOfClass[string(class)]
	if g == nil || apart {
		g = &group{
			number: len(f.groups), table: &f.table, devices: newDeviceTable(spec),
			largest: slices.Clone(spec.Capacity), reciprocals: make([]float64, len(spec.Capacity)),
		}
		f.groups = append(f.groups, g)
		if !apart {
			f.groupOfClass[string(class)] = g
		}
	}
	for j, capacity := range spec.Capacity {
		g.largest[j] = max(g.largest[j], capacity)
		g.reciprocals[j] = (1 + 1e-12) / divisorOf(g.largest[j])
	}
	return g
}

// Groups returns how many indexes the nodes lie in. Each offers its own Candidates.
func (f *Fleet) Groups() int { return len(f.groups) }

func (g *group) row(slot int32) cluster.Vector { return g.table.row(g.ids[slot]) }

// fullestLevel is the highest level at which a node of that lane can have room for demand, or the next.
func (g *group) fullestLevel(lane int, demand cluster.Amount) int {
	return int(float64(max(g.largest[lane]-demand, 0))*g.reciprocals[lane]*g.index.steps) + 1
}

const weightSteps = 1 << 40

// tightness returns a node's score and level under BestFit. The level follows the score, and is at most that of a
// weighted mean of the shares in use. So it is never above that of the largest share, from which a search starts.
func (g *group) tightness(capacity, used cluster.Vector) (score cluster.Amount, level int) {
	const roundDown = 1 - 1e-9
	var free cluster.Amount
	for j := range capacity {
		free += cluster.Amount(math.Ceil(weightSteps * float64(max(capacity[j]-used[j], 0)) * g.weights[j]))
	}
	return -free, g.index.levelOf(roundDown * float64(max(g.leastWhole-free, 0)) / float64(max(g.leastWhole, 1)))
}

// weigh takes the capacity of a pool into leastWhole.
func (g *group) weigh(capacity cluster.Vector) {
	var whole cluster.Amount
	for j, amount := range capacity {
		whole += cluster.Amount(weightSteps * float64(amount) * g.weights[j])
	}
	g.leastWhole = min(g.leastWhole, whole)
}
