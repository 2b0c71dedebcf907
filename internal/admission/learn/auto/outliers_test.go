package auto_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/testrun"
)

// insert adds a row at an hour, as a changed copy of the request like.
func insert(trace *workload.Trace, hour float64, lifetime cluster.Millis, like cluster.Request, change func(*cluster.Request)) {
	change(&like)
	trace.Rows = append(trace.Rows, workload.Row{ID: "odd", Arrival: cluster.FromHours(hour), Lifetime: lifetime, Request: like})
	slices.SortStableFunc(trace.Rows, func(a, b workload.Row) int { return cmp.Compare(a.Arrival, b.Arrival) })
}

func typeNamed(s *workload.Scenario, name string) cluster.Request {
	return s.Types[slices.IndexFunc(s.Types, func(t workload.Type) bool { return t.Name() == name })].Request
}

func TestNoSingleRequestMovesThePolicyMuch(t *testing.T) {
	testrun.Long(t)
	s := reference(t, 16, 1.4)
	const rows = 12_000
	clean, _ := learn(t, generate(s, rows, 1), s.Cluster, nil)
	cleanGain := clean.Revenue/clean.AdmitAllRevenue - 1
	for name, c := range map[string]struct {
		like   string
		change func(*cluster.Request)
	}{
		"a year's price":    {"P4", func(r *cluster.Request) { r.PricePerHour *= 8760 }},
		"the highest price": {"B2", func(r *cluster.Request) { r.PricePerHour = 1e15 }},
		"a century":         {"G4", func(r *cluster.Request) { r.DeclaredLifetime = 36500 * cluster.Day }},
		"countless copies":  {"B2", func(r *cluster.Request) { r.Count, r.Demand = 100_000, cluster.Vector{1, 1, 1} }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			trace := generate(s, rows, 1)
			insert(trace, 5, 0, typeNamed(s, c.like), c.change) // it ends at once, and so earns nothing
			result, _ := learn(t, trace, s.Cluster, nil)
			gain := result.Revenue/result.AdmitAllRevenue - 1
			t.Logf("the gain is %.3f, and %.3f without it", gain, cleanGain)
			if gain < 0.8*cleanGain || result.RejectedShare["G2"] > clean.RejectedShare["G2"]+0.03 {
				t.Errorf("it rejects %v, and %v without it", result.RejectedShare, clean.RejectedShare)
			}
		})
	}
}

func TestARareValuableTypeIsLearned(t *testing.T) {
	testrun.Long(t)
	s := reference(t, 16, 1.4)
	trace := generate(s, 16_000, 1)
	rare := trace.Types.Intern("rare")
	for hour := 3.0; hour < trace.Rows[len(trace.Rows)-1].Arrival.Hours(); hour += 8 {
		insert(trace, hour, 2*cluster.Hour, typeNamed(s, "G2"), func(r *cluster.Request) { r.Type, r.Count, r.PricePerHour = rare, 24, 100*r.PricePerHour })
	}
	result, _ := learn(t, trace, s.Cluster, nil)
	if got, plain := result.RejectedShare["rare"], result.AdmitAll.RejectedShare["rare"]; got > 0.4 || plain < 0.8 {
		t.Errorf("%.2f of it is rejected, and %.2f by admit-all", got, plain)
	}
}
