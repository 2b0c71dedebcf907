package console

import (
	"fmt"
	"maps"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/view"
)

// ClusterOf returns the capacities and labels of a service's nodes as pools, or nil if there is no node.
func ClusterOf(nodes []view.Node) *cluster.Spec {
	if len(nodes) == 0 {
		return nil
	}
	spec := &cluster.Spec{Resources: slices.Sorted(maps.Keys(nodes[0].Capacity))} // each node lists them all
	poolOf := map[string]int{}
	for _, node := range nodes {
		kind := fmt.Sprintf("%v %v %q", node.Capacity, node.Physical, node.Labels)
		if _, found := poolOf[kind]; !found {
			pool := cluster.Pool{Name: node.Pool, Labels: node.Labels}
			for _, resource := range spec.Resources {
				pool.Capacity = append(pool.Capacity, node.Capacity[resource])
				if node.Physical != nil {
					pool.Physical = append(pool.Physical, node.Physical[resource])
				}
			}
			poolOf[kind], spec.Pools = len(spec.Pools), append(spec.Pools, pool)
		}
		spec.Pools[poolOf[kind]].Count++
	}
	return spec
}
