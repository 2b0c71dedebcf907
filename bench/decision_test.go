//go:build unix

package bench

import (
	"fmt"
	"testing"

	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/admission/engine"
	"github.com/usher/usher/internal/admission/policy"
	"github.com/usher/usher/internal/admission/workload"
	"github.com/usher/usher/internal/numeric"
)

const decisionsPerTurn = 100_000

// A churn is a full cluster under admit-all. Each turn's arrivals and departures are found
// beforehand on a twin engine, so that the timing leaves out the draws and the heap.
type churn struct {
	stream       workload.Stream
	departures   engine.Departures
	twin, engine *engine.Engine
	script       []step
}

// A step is an arrival, or with no request the end of a lease.
type step struct {
	request *cluster.Request
	lease   engine.Lease
}

func newChurn(scenario *workload.Scenario) *churn {
	// One mean lifetime for all, at the same load, fills 100,000 nodes in bearable time.
	arrivalsPerHour := 0.0
	for i := range scenario.Types {
		t := &scenario.Types[i]
		t.ArrivalsPerHour, t.Lifetime.Mean = t.Offered(), cluster.Hour
		arrivalsPerHour += t.ArrivalsPerHour
	}
	c := &churn{
		stream: workload.NewPoisson(scenario.Types, 1),
		twin:   engine.New(scenario.Cluster, policy.AdmitAll{}), engine: engine.New(scenario.Cluster, policy.AdmitAll{}),
	}
	const warmUpHours = 3
	for range 1 + int(warmUpHours*arrivalsPerHour/decisionsPerTurn) {
		c.prepare()
		c.play()
	}
	return c
}

func (c *churn) prepare() int64 {
	var d engine.Decision
	c.script = c.script[:0]
	for range decisionsPerTurn {
		arrival := c.stream.Next()
		for c.departures.Due(arrival.At) {
			lease := c.departures.Pop().Lease
			c.twin.Release(0, lease)
			c.script = append(c.script, step{lease: lease})
		}
		c.twin.Decide(0, arrival.Request, &d)
		if lease, _ := c.twin.Apply(&d); lease != engine.NoLease {
			c.departures.Push(engine.Departure{At: arrival.At + arrival.Lifetime, Lease: lease})
		}
		c.script = append(c.script, step{request: arrival.Request})
	}
	return decisionsPerTurn
}

func (c *churn) play() int64 {
	var d engine.Decision
	for _, s := range c.script {
		if s.request == nil {
			c.engine.Release(0, s.lease)
		} else {
			c.engine.Decide(0, s.request, &d)
			_, _ = c.engine.Apply(&d) // fresh, so never stale
		}
	}
	return decisionsPerTurn
}

// continuousShapes splits each type into many, whose amounts each vary by up to a half.
func continuousShapes(scenario *workload.Scenario) *workload.Scenario {
	const variants = 1000
	random, varied := numeric.Seed(1).Random(), &workload.Scenario{Cluster: scenario.Cluster}
	for _, t := range scenario.WithLoad(1.0 / variants).Types {
		usual := t.Request.Demand
		for range variants {
			t.Request.Demand = nil
			for _, amount := range usual {
				t.Request.Demand = append(t.Request.Demand, amount/2+cluster.Amount(random.Int64N(int64(amount))))
			}
			varied.Types = append(varied.Types, t)
		}
	}
	return varied
}

// The cost of a decision includes applying it and, in time, releasing what it admitted.
func BenchmarkDecisionAgainstClusterSize(b *testing.B) {
	for _, shapes := range []string{"reference", "continuous"} {
		for _, load := range []float64{1, 1.4} {
			b.Run(fmt.Sprintf("shapes=%s/load=%v", shapes, load), func(b *testing.B) {
				smallCloud, largeCloud := referenceCloud(b, 800, load), referenceCloud(b, 100_000, load)
				if shapes == "continuous" {
					smallCloud, largeCloud = continuousShapes(smallCloud), continuousShapes(largeCloud)
				}
				small, large := newChurn(smallCloud), newChurn(largeCloud)
				cost := takeTurns(b, small.prepare, small.play, large.prepare, large.play)
				b.ReportMetric(cost[1], "ns/800-nodes")
				b.ReportMetric(cost[3], "ns/100000-nodes")
				b.ReportMetric(cost[3]/cost[1], "cost-ratio")
			})
		}
	}
}
