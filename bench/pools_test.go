//go:build unix

package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/auto"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/numeric"
)

const hosts, hostsPerRack = 1000, 20

// A poolCase is a kind of fleet and demand. Its twin of one pool has no labels, and so its requests have no selectors.
type poolCase struct {
	name     string
	gpus     bool
	selector func(host int) string // of a third of the requests
	spread   bool                  // a tenth of the requests are gangs of four, spread over racks or, in one pool, nodes
}

var poolCases = []poolCase{
	{name: "plain"},
	{name: "host", selector: func(host int) string { return fmt.Sprint("host=", host) }},
	{name: "rack", selector: func(host int) string { return fmt.Sprint("rack=", host/hostsPerRack) }},
	{name: "most", selector: func(host int) string { return fmt.Sprint("host!=", host) }},
	{name: "spread", spread: true},
	{name: "gpus", gpus: true},
	{name: "gpus-rack", gpus: true, selector: func(host int) string { return fmt.Sprint("rack=", host/hostsPerRack) }},
}

// BenchmarkManyPoolsAgainstOne backtests auto on 1,000 pools of one node and on one pool of 1,000.
func BenchmarkManyPoolsAgainstOne(b *testing.B) {
	for _, c := range poolCases {
		for _, patience := range []cluster.Millis{0, cluster.Forever} {
			b.Run(fmt.Sprintf("%s/waiting=%t", c.name, patience > 0), func(b *testing.B) {
				cost := takeTurns(b, c.backtest(b, 1, patience), c.backtest(b, hosts, patience))
				b.ReportMetric(cost[0], "one-pool-ns/request")
				b.ReportMetric(cost[1]/cost[0], "cost-ratio")
			})
		}
	}
}

func (c poolCase) backtest(b *testing.B, pools int, patience cluster.Millis) side {
	spec := c.fleet(pools)
	trace := c.trace(b, spec, patience)
	return func() int64 {
		learner := auto.NewLearner(nil, place.Suited(spec), 1).Rehearse(auto.DefaultDelay)
		_, err := backtest.Run(b.Context(), trace, spec, backtest.Options{Learner: learner})
		if err != nil {
			b.Fatal(err)
		}
		return int64(len(trace.Rows))
	}
}

// fleet returns pools that differ in their labels, and by up to a tenth in their memory.
func (c poolCase) fleet(pools int) *cluster.Spec {
	spec := &cluster.Spec{Resources: []string{"cpu", "memory"}}
	if c.gpus {
		spec.Resources = append(spec.Resources, "gpu")
	}
	for i := range pools {
		capacity := cluster.Vector{24 * cluster.Unit, 96*cluster.Unit + cluster.Amount(i)*cluster.Unit/100, 6 * cluster.Unit}
		pool := cluster.Pool{Name: fmt.Sprint("p", i), Count: hosts / pools, Capacity: capacity[:len(spec.Resources)]}
		if pools > 1 {
			pool.Labels = map[string]string{"host": fmt.Sprint(i), "rack": fmt.Sprint(i / hostsPerRack)}
		}
		if c.gpus {
			pool.Devices = []int{2}
		}
		spec.Pools = append(spec.Pools, pool)
	}
	return spec
}

// trace returns four hours of requests, in three price tiers, that fill the cores after two and a half.
func (c poolCase) trace(b *testing.B, spec *cluster.Spec, patience cluster.Millis) *workload.Trace {
	const requests, meanGapHours, meanLifeHours = 8000, 4.0 / 8000, 2.5
	trace, random := &workload.Trace{Resources: spec.Resources, Priced: true}, numeric.Seed(1).Random()
	var now cluster.Millis
	for i := range requests {
		now += cluster.FromHours(meanGapHours * random.ExpFloat64())
		row := workload.Row{ID: fmt.Sprint(i), Arrival: now, Lifetime: 1 + cluster.FromHours(meanLifeHours*random.ExpFloat64())}
		row.Request = c.request(b, trace, len(spec.Pools) > 1, random)
		row.Request.Patience, row.Request.DeclaredLifetime = patience, 2*row.Lifetime
		trace.Rows = append(trace.Rows, row)
	}
	return trace
}

func (c poolCase) request(b *testing.B, trace *workload.Trace, labelled bool, random *rand.Rand) cluster.Request {
	cores, tier := cluster.Amount(2)<<random.IntN(4), 1+random.IntN(3)
	demand := cluster.Vector{cores * cluster.Unit, 4 * cores * cluster.Unit, cores * cluster.Unit / 4}
	r := cluster.Request{
		Type: trace.Types.Intern(fmt.Sprintf("%d-cores-tier%d", int(cores), tier)), Count: 1,
		Demand: slices.Clip(demand[:len(trace.Resources)]), PricePerHour: 0.01 * float64(int(cores)*tier),
	}
	if c.spread && random.IntN(10) == 0 {
		r.Count, r.Spread = 4, cluster.ByNode
		if labelled {
			r.Spread = "rack"
		}
	}
	if host := random.IntN(3 * hosts); host < hosts && labelled && c.selector != nil {
		selector, err := cluster.ParseSelector(c.selector(host))
		if err != nil {
			b.Fatal(err)
		}
		r.Selector = selector
	}
	return r
}
