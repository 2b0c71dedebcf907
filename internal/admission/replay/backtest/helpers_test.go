package backtest_test

import (
	"strconv"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay/backtest"
)

var admitAll = backtest.Options{Policy: policy.AdmitAll{}.New}

// priceFloor refuses what pays less than price while the cluster is at least that full.
type priceFloor struct {
	policy.AdmitAll
	price, fullness float64
}

func (p priceFloor) Admit(s *policy.State, r *cluster.Request, _ []place.Seat) bool {
	return r.PricePerHour >= p.price || s.Fleet.Fullness() < p.fullness
}

func (priceFloor) WhyNot(*policy.State, *cluster.Request, []place.Seat) string { return "too cheap" }

func (p priceFloor) options() backtest.Options {
	return backtest.Options{Policy: func() policy.Policy { return p }}
}

func vector(amounts ...float64) cluster.Vector {
	v := make(cluster.Vector, len(amounts))
	for j, amount := range amounts {
		v[j] = cluster.Amount(amount * float64(cluster.Unit))
	}
	return v
}

// nodes returns a cluster with cpu and, if there is a second amount, memory.
func nodes(count int, capacity ...float64) *cluster.Spec {
	return &cluster.Spec{
		Resources: []string{"cpu", "memory"}[:len(capacity)],
		Pools:     []cluster.Pool{{Name: "node", Count: count, Capacity: vector(capacity...)}},
	}
}

// add appends the row r0, r1 and so on, with its times in hours.
func add(trace *workload.Trace, arrival, lifetime float64, kind string, price float64, demand ...float64) *cluster.Request {
	trace.Rows = append(trace.Rows, workload.Row{
		ID: "r" + strconv.Itoa(len(trace.Rows)), Arrival: cluster.FromHours(arrival), Lifetime: cluster.FromHours(lifetime),
		Request: cluster.Request{Type: trace.Types.Intern(kind), Demand: vector(demand...), PricePerHour: price, Count: 1},
	})
	return &trace.Rows[len(trace.Rows)-1].Request
}

func run(t testing.TB, trace *workload.Trace, spec *cluster.Spec, options backtest.Options) *backtest.Result {
	t.Helper()
	result, err := backtest.Run(t.Context(), trace, spec, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// watcher admits all, and tells of each decision.
type watcher struct {
	policy.AdmitAll
	saw func()
}

func (w watcher) Admit(*policy.State, *cluster.Request, []place.Seat) bool {
	w.saw()
	return true
}
