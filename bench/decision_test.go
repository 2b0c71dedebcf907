//go:build unix

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay"
	"github.com/usher/usher/internal/numeric"
)

const (
	// A round is some departures and then this many arrivals, so that reading the clock costs next to nothing.
	decisionsPerRound = 32
	decisionsPerTurn  = 100_000
)

// A churn is a full cluster under a policy. Each turn's arrivals and departures are found
// beforehand on a second scheduler, so that the timing leaves out the draws and the heap.
type churn struct {
	stream       workload.Stream
	departures   replay.Departures
	ahead, timed *scheduler.Scheduler
	rounds       [decisionsPerTurn / decisionsPerRound]round
	// Time spent in deciding and applying, and in that and releasing together.
	deciding, playing time.Duration
}

type round struct {
	ends     []place.AllocationID
	arrivals [decisionsPerRound]workload.Arrival
}

// quickChurn gives all types one mean lifetime, at the same load, and so fills 100,000 nodes in bearable time.
func quickChurn(scenario *workload.Scenario) *churn {
	for i := range scenario.Types {
		t := &scenario.Types[i]
		t.ArrivalsPerHour, t.Lifetime.Mean = t.Offered(), cluster.Hour
	}
	return newChurn(scenario, policy.AdmitAll{}.New, 3)
}

func newChurn(scenario *workload.Scenario, factory policy.Factory, warmUpHours float64) *churn {
	arrivalsPerHour := 0.0
	for i := range scenario.Types {
		arrivalsPerHour += scenario.Types[i].ArrivalsPerHour
	}
	c := &churn{
		stream: workload.NewPoisson(scenario.Types, 1),
		timed:  scheduler.New(scheduler.Config{Cluster: scenario.Cluster, Policy: factory()}),
	}
	c.ahead = scheduler.New(scheduler.Config{Cluster: scenario.Cluster, Policy: factory(), Listener: c})
	for range 1 + int(warmUpHours*arrivalsPerHour/decisionsPerTurn) {
		c.prepare()
		c.play()
	}
	c.deciding, c.playing = 0, 0
	return c
}

func (c *churn) prepare() int64 {
	for i := range c.rounds {
		r := &c.rounds[i]
		for k := range r.arrivals {
			r.arrivals[k] = c.stream.Next()
		}
		for r.ends = r.ends[:0]; c.departures.Due(r.arrivals[0].At); {
			id := c.departures.Pop().Allocation
			c.ahead.End(0, id)
			r.ends = append(r.ends, id)
		}
		for _, arrival := range r.arrivals {
			c.ahead.Submit(0, arrival.Request, int64(arrival.At+arrival.Lifetime))
		}
	}
	return decisionsPerTurn
}

// Notify notes when a request that has started ahead will end, which is its ticket.
func (c *churn) Notify(e *scheduler.Event) {
	if e.Kind == scheduler.Started {
		c.departures.Push(replay.Departure{At: cluster.Millis(e.Ticket), Allocation: e.Allocation})
	}
}

func (c *churn) play() int64 {
	start := time.Now()
	for i := range c.rounds {
		for _, id := range c.rounds[i].ends {
			c.timed.End(0, id)
		}
		released := time.Since(start)
		for k := range decisionsPerRound {
			c.timed.Submit(0, c.rounds[i].arrivals[k].Request, 0)
		}
		c.deciding += time.Since(start) - released
	}
	c.playing += time.Since(start)
	return decisionsPerTurn
}

func (c *churn) decidingShare() float64 { return float64(c.deciding) / float64(c.playing) }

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

func BenchmarkDecisionAgainstClusterSize(b *testing.B) {
	for _, shapes := range []string{"reference", "continuous"} {
		for _, load := range []float64{1, 1.4} {
			b.Run(fmt.Sprintf("shapes=%s/load=%v", shapes, load), func(b *testing.B) {
				smallCloud, largeCloud := referenceCloud(b, 800, load), referenceCloud(b, 100_000, load)
				if shapes == "continuous" {
					smallCloud, largeCloud = continuousShapes(smallCloud), continuousShapes(largeCloud)
				}
				small, large := quickChurn(smallCloud), quickChurn(largeCloud)
				cost := takeTurns(b, small.prepare, small.play, large.prepare, large.play)
				smallCost, largeCost := cost[1]*small.decidingShare(), cost[3]*large.decidingShare()
				b.ReportMetric(smallCost, "ns/800-nodes")
				b.ReportMetric(largeCost, "ns/100000-nodes")
				b.ReportMetric(largeCost/smallCost, "cost-ratio")
				b.ReportMetric(cost[3]/cost[1], "cost-ratio-with-releases")
			})
		}
	}
}
