// Package example makes up two weeks in a small VM cloud, so that usher can be tried without a trace.
package example

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/numeric"
)

// Name stands for the example on the command line, unless a file has that name.
const Name = "example"

// Seed gives the trace that users see.
const Seed numeric.Seed = 1

const (
	span  = 14 * cluster.Day
	start = 1_772_409_600 * cluster.Second // a Monday, at midnight UTC

	nodes, nodeCPU, nodeMemory = 40, 32, 128

	dailySwing   = 0.35 // demand peaks that far above its mean
	peakHour     = 14
	weekendLevel = 0.8
	burstGap     = 20 * cluster.Second // the mean, between the VMs of one order
)

// A product is a size of VM in a price tier. Customers order it in bursts.
type product struct {
	name         string
	cpu, memory  cluster.Amount
	pricePerHour float64
	load         float64 // the share of the cluster's cpu that it asks for, on average
	meanHours    float64
	meanBurst    float64
}

// The loads add up to 1.3.
var products = []product{
	{"spot-small", 2, 4, 0.028, 0.18, 2.5, 6},
	{"spot-medium", 4, 16, 0.064, 0.24, 3, 4},
	{"standard-small", 2, 8, 0.09, 0.12, 6, 2},
	{"standard-medium", 4, 16, 0.18, 0.22, 6, 2},
	{"standard-large", 8, 32, 0.36, 0.22, 5, 1.5},
	{"highmem-large", 8, 64, 0.52, 0.10, 5, 1.2},
	{"premium-xlarge", 16, 64, 1.04, 0.22, 4, 1.2},
}

var customers = []string{"team-a", "team-b", "team-c", "team-d", "team-e", "team-f", "team-g", "team-h"}

// Scenario returns the example's cluster. It lists no types, so a policy starts knowing nothing.
func Scenario() *workload.Scenario {
	return &workload.Scenario{Cluster: &cluster.Spec{
		Resources: []string{"cpu", "memory"},
		Pools: []cluster.Pool{{
			Name: "node", Count: nodes, Capacity: cluster.Vector{nodeCPU * cluster.Unit, nodeMemory * cluster.Unit},
		}},
	}}
}

// Trace draws the requests, in terms of the resources of the cluster that they will meet.
func Trace(on *workload.Scenario, seed numeric.Seed) *workload.Trace {
	trace := &workload.Trace{Resources: on.Cluster.Resources, Dated: true, Priced: true}
	for i := range on.Types {
		trace.Types.Intern(on.Types[i].Name())
	}
	for i := range products {
		addOrders(trace, on.Types, i, seed.Child(i).Random())
	}
	slices.SortStableFunc(trace.Rows, func(a, b workload.Row) int { return cmp.Compare(a.Arrival, b.Arrival) })
	for i := range trace.Rows {
		trace.Rows[i].ID = "vm-" + strconv.Itoa(i+1)
	}
	return trace
}

// addOrders draws one product's orders at a rate above the peak's, and thins them to the calendar's.
func addOrders(trace *workload.Trace, known []workload.Type, productIndex int, random *rand.Rand) {
	p := &products[productIndex]
	name := trace.Types.Intern(p.name)
	var request cluster.Request
	if name.Index < len(known) {
		request = known[name.Index].Request // as in a trace, the cluster file's type supplies the rest, such as evictable
	}
	request.Type, request.PricePerHour, request.Count, request.Demand = name, p.pricePerHour, 1, nil
	amounts := map[string]cluster.Amount{"cpu": p.cpu, "memory": p.memory}
	for _, resource := range trace.Resources {
		request.Demand = append(request.Demand, amounts[resource]*cluster.Unit)
	}
	lifetime := workload.Lifetime{Distribution: workload.Lognormal, Mean: cluster.FromHours(p.meanHours), Variation: 2}

	const ceiling = 2 // above any activity
	ordersPerHour := ceiling * p.load * nodes * nodeCPU / (float64(p.cpu) * p.meanHours * p.meanBurst)
	for now := cluster.Millis(0); now < span; now += cluster.FromHours(random.ExpFloat64() / ordersPerHour) {
		if random.Float64()*ceiling >= activity(now) {
			continue
		}
		// Each product has its own main customer, and a tail of others.
		request.Customer = trace.Customers.Intern(customers[(productIndex+int(2*random.ExpFloat64()))%len(customers)])
		for at := now; ; at += cluster.Millis(random.ExpFloat64() * float64(burstGap)) {
			trace.Rows = append(trace.Rows, workload.Row{Arrival: start + at, Lifetime: lifetime.Draw(random), Request: request})
			if random.Float64() < 1/p.meanBurst {
				break
			}
		}
	}
}

// activity is the demand at a time over the week's mean.
func activity(sinceMonday cluster.Millis) float64 {
	level := 1 + dailySwing*math.Cos(2*math.Pi*(sinceMonday.Hours()-peakHour)/24)
	if sinceMonday/cluster.Day%7 >= 5 {
		level *= weekendLevel
	}
	return level * 7 / (5 + 2*weekendLevel)
}
