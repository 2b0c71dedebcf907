package place

import (
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// AddPool adds a pool with no nodes yet, whatever its Count, and returns its index.
func (f *Fleet) AddPool(shape cluster.Pool) int {
	shape.Count, shape.NodeNames = 0, nil
	// The spec is shared with other fleets, so it is copied rather than changed.
	f.spec = &cluster.Spec{Resources: f.spec.Resources, Pools: append(slices.Clip(f.spec.Pools), shape)}
	p := f.newPool(&shape)
	f.pools = append(f.pools, p)
	f.surveyPools()
	if p.index.lanes == nil {
		f.reindex(p.group, 0)
	}
	if f.rule == BestFit {
		f.reindexAll()
	}
	f.extend(&f.selections.all)
	return len(f.pools) - 1
}

// surveyPools works out what depends on all the pools together.
func (f *Fleet) surveyPools() {
	var devices uint64
	for i := range f.pools {
		for _, j := range f.pools[i].spec.Devices {
			devices |= 1 << j
		}
	}
	f.hasDevices, f.largest = devices != 0, f.spec.LargestNode()
	// The best fit of GPU clusters weighs cores and devices alone (Weng et al., USENIX ATC 2023).
	cores, weights := slices.Index(f.spec.Resources, "cpu"), make([]float64, len(f.spec.Resources))
	for j, amount := range f.largest {
		if !f.hasDevices || cores < 0 || j == cores || devices>>j&1 == 1 {
			weights[j] = 1 / float64(max(amount, 1))
		}
	}
	for _, g := range f.groups {
		g.weights, g.leastWhole = weights, math.MaxInt64
	}
	for i := range f.pools {
		f.pools[i].weigh(f.pools[i].capacity)
	}
}

// IsOpen reports whether a node takes new requests.
func (f *Fleet) IsOpen(id NodeID) bool { return f.nodes[id].level != closed }

// PoolIndex returns the place of a node's pool in the spec.
func (f *Fleet) PoolIndex(id NodeID) int { return int(f.nodes[id].pool) }

// OpenNodes returns the open nodes as a cluster, and their ids in its order.
// Pools with no open node are left out.
func (f *Fleet) OpenNodes() (*cluster.Spec, []NodeID) {
	spec, ids := &cluster.Spec{Resources: f.spec.Resources}, make([]NodeID, 0, len(f.nodes))
	for i := range f.pools {
		before := len(ids)
		for _, id := range f.pools[i].members {
			if f.IsOpen(id) {
				ids = append(ids, id)
			}
		}
		if shape := *f.pools[i].spec; len(ids) > before {
			shape.Count, shape.NodeNames = len(ids)-before, nil
			spec.Pools = append(spec.Pools, shape)
		}
	}
	return spec, ids
}
