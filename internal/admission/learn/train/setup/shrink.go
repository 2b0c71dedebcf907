package setup

import (
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
)

// WithoutBrief returns s with its briefest types made rarer and longer. They would take most of
// the events, and matter only by their load.
func WithoutBrief(s *workload.Scenario, stay cluster.Millis) *workload.Scenario {
	return s.Coarsened(stay / 32)
}

// Shrunk returns s on at most about mostNodes, and on a quarter fewer at a time until it is
// affordable or its widest request would no longer fit easily. affordable may adjust the scenario
// that it is shown, and the last of those is returned.
func Shrunk(s *workload.Scenario, mostNodes int, affordable func(*workload.Scenario) bool) *workload.Scenario {
	fewest, node := 4, s.Cluster.LargestNode()
	for i := range s.Types {
		fewest = max(fewest, int(math.Ceil(RoomyNodes(node, &s.Types[i].Request))))
	}
	for nodes := mostNodes; ; nodes = nodes * 3 / 4 {
		if smaller := s.WithNodes(min(max(nodes, fewest), s.Cluster.Nodes())); affordable(smaller) || nodes <= fewest {
			return smaller
		}
	}
}

// RoomyNodes returns how many nodes it takes for r to fit easily.
func RoomyNodes(largestNode cluster.Vector, r *cluster.Request) float64 {
	const nodesPerWidth = 6
	return nodesPerWidth * float64(r.Count) * r.Demand.LargestShare(largestNode)
}
