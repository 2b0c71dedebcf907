package service

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/numeric"
)

const mixedCloud = `
nodes:
  - {name: plain, count: 6, capacity: {cpu: 16, memory: 32}}
  - {name: gpu, count: 2, capacity: {cpu: 16, memory: 64, gpu: 4}, devices: [gpu], labels: {zone: b}}
types:
  - {name: small, arrivals_per_hour: 60, mean_lifetime: 1h, demand: {cpu: 1, memory: 3}, price_per_hour: 0.05}
  - {name: large, arrivals_per_hour: 6, mean_lifetime: 1h, demand: {cpu: 12, memory: 16}, price_per_hour: 3}
  - {name: gang, arrivals_per_hour: 4, mean_lifetime: 1h, count: 3, demand: {cpu: 3, memory: 2}, price_per_hour: 0.5}
  - {name: share, arrivals_per_hour: 15, mean_lifetime: 1h, demand: {cpu: 1, gpu: 0.4}, price_per_hour: 0.6, selector: zone=b}
`

func traceOf(s *workload.Scenario, rows int, seed numeric.Seed) *workload.Trace {
	trace, stream := &workload.Trace{Resources: s.Cluster.Resources, Priced: true, Dated: true}, workload.NewPoisson(s.Types, seed)
	for i := range s.Types {
		trace.Types.Intern(s.Types[i].Name())
	}
	for i := range s.Types {
		if customer := s.Types[i].Request.Customer; customer != nil {
			trace.Customers.Intern(customer.Text)
		}
	}
	for i := range rows {
		a := stream.Next()
		trace.Rows = append(trace.Rows, workload.Row{ID: fmt.Sprint("r", i), Arrival: monday + a.At, Lifetime: max(a.Lifetime, 1), Request: *a.Request})
	}
	return trace
}

func decisionsOf(t *testing.T, trace *workload.Trace, spec *cluster.Spec, rule policy.Rule) (nodes []string, result *backtest.Result) {
	return replayed(t, trace, spec, backtest.Options{Policy: rule.New})
}

func replayed(t *testing.T, trace *workload.Trace, spec *cluster.Spec, options backtest.Options) (nodes []string, result *backtest.Result) {
	var out bytes.Buffer
	options.Decisions = &out
	result = must(backtest.Run(t.Context(), trace, spec, options))
	for _, record := range must(csv.NewReader(&out).ReadAll())[1:] {
		nodes = append(nodes, record[1])
	}
	return nodes, result
}

// feed sends a trace in its own time, and restarts the service after every so many rows.
func (r *rig) feed(trace *workload.Trace, restartEvery int) {
	for i := range trace.Rows {
		row := &trace.Rows[i]
		if i%restartEvery == restartEvery-1 {
			r.restart()
		}
		r.clock.Store(int64(row.Arrival))
		o := orderOf(trace.Resources, &row.Request)
		o.ExpiresAfter = row.Lifetime
		must(r.Submit(r.ctx, row.ID, o))
	}
}

func TestTheServiceDecidesAsTheBacktestDoesAcrossRestarts(t *testing.T) {
	s := scenarioOf(t, mixedCloud)
	reserve := &policy.Reserve{
		Prices: []float64{0.1, 0.01, 1}, StayHours: 1, StayPerDeclaredHour: 0.5, StayExponent: 0.5, MaxFreeShare: 0.5,
		Tiers:   []policy.Tier{{Keep: policy.Keep{FreeShare: 0.15, LargeSlots: 1}}, {FromWorth: 1}},
		Large:   &policy.LargeShape{Name: "large", Demand: s.Types[1].Request.Demand, PricePerHour: 3},
		Seating: policy.Seating{SpareSlots: true, Mix: []float64{16, 32, 1}, Balance: 4, Alignment: 0.8},
	}
	for name, rule := range map[string]policy.Rule{
		"admit-all": &policy.AdmitAll{}, "round robin": &policy.AdmitAll{Placement: place.RoundRobin}, "reserve": reserve,
		"least stranding": &policy.AdmitAll{Placement: place.LeastStranding},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			trace := traceOf(s, 800, 7)
			trace.DeclareLifetimes()
			want, _ := decisionsOf(t, trace, s.Cluster, rule)
			r := startFixed(t, mixedCloud, rule)
			r.feed(trace, 97)
			rejected := 0
			for i, row := range trace.Rows {
				if got := strings.Join(must(r.Request(r.ctx, row.ID, 0)).Nodes, " "); got != want[i] {
					t.Fatalf("%s went to %q, and in the backtest to %q", row.ID, got, want[i])
				}
				if want[i] == "" {
					rejected++
				}
			}
			if rejected < 40 {
				t.Fatalf("only %d were rejected, which tests little", rejected)
			}
		})
	}
}

func TestWaitingAndPromisesAreAsInTheBacktest(t *testing.T) {
	const terms = "customers: [{name: acme, max_rejected_share: {day: 10%}}]\n"
	for _, c := range []struct {
		discipline   queue.Discipline
		patience     cluster.Millis
		restartEvery int
	}{{queue.Revenue, 0, 97}, {queue.Revenue, 20 * cluster.Minute, 1000}, {queue.Slowdown, cluster.Hour, 1000}, {queue.FCFS, cluster.Hour, 97}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			s := scenarioOf(t, strings.Replace(mixedCloud, "name: small,", "name: small, customer: acme,", 1)+terms)
			rule := &policy.Reserve{Prices: []float64{0.1, 0.01, 1}, StayHours: 1, MaxFreeShare: 1, Tiers: []policy.Tier{{Keep: policy.Keep{FreeShare: 0.3}}, {FromWorth: 1}}}
			trace := traceOf(s, 600, 13)
			trace.DeclareLifetimes()
			r := start(t, Options{Scenario: s, Policy: fixed(s, rule), Discipline: c.discipline, Patience: c.patience})
			r.feed(trace, c.restartEvery)
			r.pass(2 * cluster.Hour)

			for i := range trace.Rows {
				trace.Rows[i].Request.Patience = c.patience
			}
			want, _ := replayed(t, trace, s.Cluster, backtest.Options{Policy: rule.New, Discipline: c.discipline, Terms: s.Terms, Types: s.Types})
			for i, row := range trace.Rows {
				if got := strings.Join(must(r.Request(r.ctx, row.ID, 0)).Nodes, " "); got != want[i] {
					t.Fatalf("%s went to %q, and in the backtest to %q", row.ID, got, want[i])
				}
			}
		})
	}
}
