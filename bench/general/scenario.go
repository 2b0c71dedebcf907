package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
)

// randomScenario has 1 to 3 pools of 2 to 100 nodes, 1 to 4 resources, 2 to 40 types and a load of
// 0.5 to 2. A type takes 2 to 60% of a node, lives 1 to 50 hours, and pays 1 to 4 for a node-hour.
func randomScenario(random *rand.Rand) *workload.Scenario {
	between := func(low, high float64) float64 { return low * math.Pow(high/low, random.Float64()) }
	amount := func(units float64) cluster.Amount { return cluster.Amount(math.Ceil(units)) * cluster.Unit }
	s := &workload.Scenario{Cluster: &cluster.Spec{Resources: []string{"cpu", "memory", "disk", "network"}[:1+random.IntN(4)]}}
	for i := range 1 + random.IntN(3) {
		pool, size := cluster.Pool{Name: fmt.Sprint("pool", i), Count: int(between(2, 101))}, between(32, 128)
		for range s.Cluster.Resources {
			pool.Capacity = append(pool.Capacity, amount(size*between(0.7, 1.4)))
		}
		s.Cluster.Pools = append(s.Cluster.Pools, pool)
	}
	var names cluster.Names
	home := s.Cluster.Pools[0].Capacity
	for i := range 2 + random.IntN(39) {
		t, share := workload.Type{Priced: true}, between(0.02, 0.6)
		t.Request = cluster.Request{Type: names.Intern(fmt.Sprint("type", i)), Count: 1}
		for _, capacity := range home {
			t.Request.Demand = append(t.Request.Demand, amount(capacity.Float()*share*between(0.4, 1.5)))
		}
		t.Request.PricePerHour = share * between(1, 4)
		t.Lifetime = workload.Lifetime{Distribution: workload.Exponential, Mean: cluster.FromHours(between(1, 50))}
		t.ArrivalsPerHour = between(0.2, 1) / share / t.Lifetime.Mean.Hours()
		s.Types = append(s.Types, t)
	}
	load, _ := s.LoadFactor()
	return s.WithLoad((0.5 + 1.5*random.Float64()) / load)
}
