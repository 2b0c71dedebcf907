package tuning

import (
	"context"
	"runtime"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/order"
	"github.com/usher/usher/internal/admission/core/workload"
)

// OnScenario tunes an order on requests that are drawn from a scenario's types, a fresh window for each round.
func OnScenario(ctx context.Context, s *workload.Scenario, c Config) (order.Order, error) {
	const rounds = 4
	t, tuned := New(c), order.Prior()
	stream := workload.NewPoisson(s.Types, c.Seed.Named("arrivals"))
	for range rounds {
		var now cluster.Millis
		for range windowJobs {
			a := stream.Next()
			if a.At >= cluster.Forever {
				return tuned, nil
			}
			now = a.At
			t.history.add(Job{Request: a.Request, Arrival: a.At, Start: a.At, End: min(a.At+a.Lifetime, cluster.Forever-1)})
		}
		t.arrivals = windowJobs
		result := t.Begin(now, tuned, s.Cluster, nil).Run(ctx, runtime.GOMAXPROCS(0))
		if err := ctx.Err(); err != nil {
			return tuned, err
		}
		t.Finish(result)
		tuned = result.Order
	}
	return tuned, nil
}
