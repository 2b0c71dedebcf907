package queue_test

import (
	"math"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/replay"
	"github.com/usher/usher/internal/numeric"
)

// BenchmarkPooled times one request on a busy machine of one pool, with no rules: the roll-outs that tune an order.
func BenchmarkPooled(b *testing.B) {
	const processors, load = 256, 0.85
	spec := &cluster.Spec{Resources: []string{"cpu"}, Pools: []cluster.Pool{{Count: 1, Capacity: cluster.Vector{processors * cluster.Unit}}}}
	random, jobs := numeric.Seed(1).Random(), make([]job, 4096)
	var gap cluster.Millis
	for i := range jobs {
		width, j := cluster.Amount(math.Exp2(8*random.Float64())), &jobs[i]
		j.lifetime = cluster.FromHours(math.Exp(random.NormFloat64()))
		j.Request = cluster.Request{Type: someType, Demand: cluster.Vector{width * cluster.Unit}, Count: 1, Patience: forever, DeclaredLifetime: 2 * j.lifetime}
		gap += cluster.Millis(float64(j.lifetime) * float64(width) / processors / load / float64(len(jobs)))
	}
	for _, d := range backfilling {
		b.Run(d.String(), func(b *testing.B) {
			run := replay.New(scheduler.Config{Cluster: spec, Policy: policy.AdmitAll{}, Discipline: d}, nil)
			for i := 0; b.Loop(); i++ {
				now, j := cluster.Millis(i)*gap, &jobs[i%len(jobs)]
				run.PassTo(now)
				run.Arrive(now, &j.Request, replay.Job{Lifetime: j.lifetime}, false)
			}
		})
	}
}
