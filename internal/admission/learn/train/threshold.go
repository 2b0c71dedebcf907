package train

import (
	"context"
	"fmt"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/train/rollout"
	"github.com/usher/usher/internal/admission/learn/train/setup"
	"github.com/usher/usher/internal/fault"
)

var thresholdMethod = Method{
	Name:    "threshold",
	Summary: "a threshold per type on the n-th least utilised node, by roll-outs and cross-entropy (Algorithm 3)",
	Budget:  35_000_000,
	Ranks:   true,
	Train:   trainThreshold,
}

// mostThresholds bounds a least-squares fit whose cost grows with the cube of the types.
const mostThresholds = 200

func trainThreshold(ctx context.Context, s *workload.Scenario, o setup.Options) (policy.Rule, error) {
	if most := min(s.Cluster.Nodes(), policy.MaxRank); o.Rank > most {
		return nil, fault.Usage(fmt.Sprintf("the rank is %d, and for this cluster it can be %d at most", o.Rank, most), "lower it, or leave it out to have it chosen")
	}
	if len(s.Types) > mostThresholds {
		return nil, fault.Usage(fmt.Sprintf("this scenario has %d types, and the limit for thresholds is %d", len(s.Types), mostThresholds), "use --method auto")
	}
	return rollout.Train(ctx, s, o), nil
}
