package plan_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/usher/usher/internal/admission/advice/plan"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/mdp"
	"github.com/usher/usher/internal/testrun"
)

// oneType takes the nodes, the slots of each, the offered load and more keys of the type.
const oneType = `
nodes: [{count: %d, capacity: {cpu: %d}}]
types: [{name: job, arrivals_per_hour: %f, mean_lifetime: 1h, demand: {cpu: 1}, price_per_hour: 1, %s}]`

// blocked is Erlang's B formula.
func blocked(load float64, servers int) float64 {
	share := 1.0
	for n := 1; n <= servers; n++ {
		share = load * share / (float64(n) + load*share)
	}
	return share
}

func carried(load float64, servers int) float64 { return load * (1 - blocked(load, servers)) }

func fewestServers(load, mostBlocked float64) int {
	servers := 1
	for blocked(load, servers) > mostBlocked {
		servers++
	}
	return servers
}

func TestOneTypeMatchesErlangSizing(t *testing.T) {
	testrun.Long(t)
	for _, c := range []struct {
		load, cost, promise float64
		present, slots      int
		binds               bool
	}{
		{load: 2, cost: 0.3, promise: 1, present: 9, slots: 1},
		{load: 10, cost: 0.15, promise: 1, present: 4, slots: 1},
		{load: 10, cost: 0.6, promise: 1, present: 10, slots: 1},
		{load: 10, cost: 0.15, promise: 0.2, present: 10, slots: 1},
		{load: 10, cost: 0.6, promise: 0.01, present: 10, slots: 1, binds: true},
		{load: 40, cost: 1.2, promise: 1, present: 8, slots: 4},
		{load: 40, cost: 3, promise: 0.02, present: 20, slots: 4, binds: true},
		{load: 150, cost: 2, promise: 1, present: 15, slots: 8},
	} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			profit := func(nodes int) float64 { return carried(c.load, nodes*c.slots) - c.cost*float64(nodes) }
			want := 1
			for profit(want+1) > profit(want) {
				want++
			}
			promised := (fewestServers(c.load, c.promise) + c.slots - 1) / c.slots
			if c.binds != (promised > want) {
				t.Fatalf("the promise takes %d nodes, and profit %d", promised, want)
			}
			want = max(want, promised)

			s := parse(t, oneType, c.present, c.slots, c.load, fmt.Sprint("max_rejected_share: ", c.promise))
			r := mustPlan(t, plan.Problem{Scenario: s, CostPerHour: &c.cost}, 2e7)
			if r.Best.Nodes != want || r.BestAdmitAll.Nodes != want || !r.Best.KeepsPromises {
				t.Errorf("usher takes %d nodes and admit-all %d, want %d", r.Best.Nodes, r.BestAdmitAll.Nodes, want)
			}
			if !covers(*r.Best.Profit, profit(want)) {
				t.Errorf("the profit is %v, want %v", r.Best.Profit.Mean, profit(want))
			}
			if worth := profit(c.present+1) - profit(c.present) + c.cost; !covers(r.OneMore[0].Worth, worth) && worth > 1e-4 {
				t.Errorf("one more node is worth %v, want %v", r.OneMore[0].Worth.Mean, worth)
			}
		})
	}
}

// exactProfit returns what a mix earns under its optimal policy, by dynamic programming.
func exactProfit(t *testing.T, s *workload.Scenario, counts ...int) float64 {
	t.Helper()
	on, cost := &workload.Scenario{Cluster: &cluster.Spec{Resources: s.Cluster.Resources}}, 0.0
	for i, offer := range s.Offers {
		if offer.Pool.Count = counts[i]; counts[i] > 0 {
			on.Cluster.Pools, cost = append(on.Cluster.Pools, offer.Pool), cost+float64(counts[i])**offer.CostPerHour
		}
	}
	on.Types = slices.Clone(s.Types)
	space, err := mdp.New(on, place.MostUtilised)
	if err != nil {
		t.Fatal(err)
	}
	best, err := space.Solve(t.Context(), mdp.Goal{Discount: 1, ChooseNodes: true}, func(float64) {})
	if err != nil {
		t.Fatal(err)
	}
	revenue, err := space.Revenue(t.Context(), best)
	if err != nil {
		t.Fatal(err)
	}
	return revenue*float64(on.Cluster.Nodes()) - cost
}

// The exhaustive side solves every mix exactly, so it shares no random number with the plan.
func TestSmallMixesMatchExhaustiveSearch(t *testing.T) {
	testrun.Long(t)
	for name, text := range map[string]string{
		"only the dear shape holds the large type": `
nodes: [{name: small, count: 3, capacity: {cpu: 1}, cost: {per_hour: 0.2}, max_count: 6}]
offers: [{name: large, capacity: {cpu: 2}, cost: {per_hour: 0.8}, max_count: 5}]
types:
  - {name: one, arrivals_per_hour: 3, mean_lifetime: 1h, demand: {cpu: 1}, price_per_hour: 1}
  - {name: two, arrivals_per_hour: 1.5, mean_lifetime: 1h, demand: {cpu: 2}, price_per_hour: 4}`,
		"each shape suits one type": `
nodes:
  - {name: compute, count: 1, capacity: {cpu: 4, memory: 3}, cost: {per_hour: 0.7}, max_count: 4}
  - {name: memory, count: 3, capacity: {cpu: 2, memory: 6}, cost: {per_hour: 0.9}, max_count: 4}
types:
  - {name: hot, arrivals_per_hour: 4, mean_lifetime: 1h, demand: {cpu: 2, memory: 1}, price_per_hour: 2}
  - {name: wide, arrivals_per_hour: 1, mean_lifetime: 2h, demand: {cpu: 1, memory: 3}, price_per_hour: 2.5}`,
		"the cheap type does not pay for its room": `
nodes: [{name: small, count: 1, capacity: {cpu: 1}, cost: {per_hour: 0.7}, max_count: 3}]
offers: [{name: large, capacity: {cpu: 3}, cost: {per_hour: 1.8}, max_count: 3}]
types:
  - {name: cheap, arrivals_per_hour: 5, mean_lifetime: 1h, demand: {cpu: 1}, price_per_hour: 0.3}
  - {name: dear, arrivals_per_hour: 4, mean_lifetime: 1h, demand: {cpu: 1}, price_per_hour: 3}`,
	} {
		t.Run(name, func(t *testing.T) {
			s, best := parse(t, "%s", text), math.Inf(-1)
			for a := range s.Offers[0].MaxCount + 1 {
				for b := range s.Offers[1].MaxCount + 1 {
					if a+b > 0 {
						best = max(best, exactProfit(t, s, a, b))
					}
				}
			}
			r := mustPlan(t, plan.Problem{Scenario: s}, 2e7)
			got := exactProfit(t, s, r.Best.Pools[0].Count, r.Best.Pools[1].Count)
			t.Logf("%v can earn %.4f and is measured at %.4f ±%.4f; the best earns %.4f", r.Best.Pools, got, r.Best.Profit.Mean, *r.Best.Profit.High-r.Best.Profit.Mean, best)
			if got < 0.99*best {
				t.Error("the mix is over 1% short")
			}
			if *r.Best.Profit.High < 0.99*best {
				t.Error("the mix under the plan's own policy is over 1% short")
			}
		})
	}
}
