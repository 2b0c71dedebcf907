package main

import (
	"math"
	"strconv"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/numeric"
)

const cpus = 16

var (
	twoNodes = &cluster.Spec{Resources: []string{"cpu"}, Pools: []cluster.Pool{{Name: "node", Count: 2, Capacity: cluster.Vector{cpus / 2 * cluster.Unit}}}}

	exponential = workload.Lifetime{Distribution: workload.Exponential, Mean: cluster.Hour}
	lognormal   = workload.Lifetime{Distribution: workload.Lognormal, Mean: cluster.Hour, Variation: 3}
	milder      = workload.Lifetime{Distribution: workload.Lognormal, Mean: cluster.Hour, Variation: 1.8}
	pareto      = workload.Lifetime{Distribution: workload.Pareto, Mean: cluster.Hour, Shape: 1.5}
)

// A family is histories of one kind. Their mean lifetime is an hour.
type family struct {
	name        string
	lifetime    workload.Lifetime
	hours, load float64
	// discipline is nil for a cloud that rejects what does not fit.
	discipline queue.Discipline
	bursty     bool // requests come in batches of three on average, and by a daily cycle
}

var families = []family{
	{"Cloud, exponential, 200 h", exponential, 200, 1.5, nil, false},
	{"Cloud, exponential, 25 h", exponential, 25, 1.5, nil, false},
	{"Cloud, lognormal, 200 h", lognormal, 200, 1.5, nil, false},
	{"Cloud, lognormal, 50 h", lognormal, 50, 1.5, nil, false},
	{"Cloud, lognormal, 200 h, bursty", lognormal, 200, 1.1, nil, true},
	{"Cloud, Pareto, 200 h", pareto, 200, 1.5, nil, false},
	{"Cloud, Pareto, 50 h", pareto, 50, 1.5, nil, false},
	{"Queue, exponential, 85% load, 300 h", exponential, 300, 0.85, queue.Slowdown, false},
	{"Queue, lognormal, 70% load, 600 h", milder, 600, 0.7, queue.Slowdown, false},
	{"Queue, lognormal, 54% load, 600 h", milder, 600, 0.54, queue.Slowdown, false},
	{"Queue, lognormal, 70% load, 150 h", milder, 150, 0.7, queue.Slowdown, false},
	{"Queue, lognormal, 60% load, 600 h, bursty, WFP3", lognormal, 600, 0.6, queue.WFP3, true},
	{"Queue, Pareto, 60% load, 600 h, WFP3", pareto, 600, 0.6, queue.WFP3, false},
}

// history gives a cloud two price tiers of one size, and a queue narrow jobs with a fifth that take a whole node.
func (f family) history(seed numeric.Seed) *workload.Trace {
	trace, random := &workload.Trace{Resources: twoNodes.Resources}, seed.Random()
	kinds := []cluster.Request{
		{Type: trace.Types.Intern("narrow"), Demand: cluster.Vector{cluster.Unit}, Count: 1, PricePerHour: 1},
		{Type: trace.Types.Intern("wide"), Demand: cluster.Vector{cluster.Unit}, Count: 1, PricePerHour: 4},
	}
	secondShare, perHour := 0.5, f.load*cpus
	if f.discipline != nil {
		kinds[1].Demand, secondShare, perHour = twoNodes.Pools[0].Capacity, 0.2, perHour/2.4
	}
	for now := 0.0; now < f.hours; {
		row := workload.Row{ID: strconv.Itoa(len(trace.Rows)), Arrival: cluster.FromHours(now), Lifetime: f.lifetime.Draw(random), Request: kinds[0]}
		if random.Float64() < secondShare {
			row.Request = kinds[1]
		}
		if f.discipline != nil {
			row.Request.Patience, row.Request.DeclaredLifetime = cluster.Forever, row.Lifetime+1
		}
		trace.Rows = append(trace.Rows, row)
		if !f.bursty {
			now += random.ExpFloat64() / perHour
		} else if random.IntN(3) == 0 {
			now += 3 * random.ExpFloat64() / (perHour * (1 + 0.5*math.Sin(2*math.Pi*now/24)))
		}
	}
	return trace
}

func (f family) options() backtest.Options {
	if f.discipline != nil {
		return backtest.Options{Policy: policy.AdmitAll{}.New, Discipline: f.discipline}
	}
	return backtest.Options{Policy: func() policy.Policy { return priceFloor{} }}
}

// priceFloor refuses the cheaper tier while the cluster is three quarters full.
type priceFloor struct{ policy.AdmitAll }

func (priceFloor) Admit(s *policy.State, r *cluster.Request, _ []place.Seat) bool {
	return r.PricePerHour > 2 || s.Fleet.Fullness() < 0.75
}
