package backtest

import (
	"fmt"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/fault"
)

// Resized returns a one-pool scenario with that many nodes. The demand stays as it is.
func Resized(scenario *workload.Scenario, nodes int) (*workload.Scenario, error) {
	spec := scenario.Cluster
	if len(spec.Pools) != 1 {
		return nil, fault.Usage(fmt.Sprintf("--nodes resizes a cluster of one pool, and this one has %d", len(spec.Pools)),
			"change the counts in the cluster file instead")
	}
	most := cluster.Amount(cluster.MaxNodes)
	for _, amount := range spec.Pools[0].Capacity {
		most = min(most, cluster.MaxTotal/max(amount, 1))
	}
	if nodes < 1 || cluster.Amount(nodes) > most {
		return nil, fault.Usage(fmt.Sprintf("--nodes %d is out of range", nodes), fmt.Sprintf("give 1 to %d", int64(most)))
	}
	return &workload.Scenario{Cluster: spec.Scaled(float64(nodes) / float64(spec.Nodes())), Types: scenario.Types, Terms: scenario.Terms}, nil
}
