package workload

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Offer is a shape of node with its cost and the counts allowed, for planning.
type Offer struct {
	// Pool is one of the cluster's, known by its name, or has a Count of 0 where none is owned yet.
	Pool cluster.Pool
	// CostPerHour is that of one node, and nil where none is given.
	CostPerHour        *float64
	MinCount, MaxCount int
}

// WithOffers returns the cluster's pools and then, with no nodes, those that are only on offer.
func (s *Scenario) WithOffers() *cluster.Spec {
	spec := &cluster.Spec{Resources: s.Cluster.Resources, Pools: slices.Clip(s.Cluster.Pools), Site: s.Cluster.Site}
	for i := range s.Offers {
		if pool := &s.Offers[i].Pool; pool.Count == 0 {
			spec.Pools = append(spec.Pools, *pool)
		}
	}
	return spec
}
