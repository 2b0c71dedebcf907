package auto_test

import (
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/learn/auto"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/testrun"
)

func reference(t testing.TB, nodes int, load float64) *workload.Scenario {
	t.Helper()
	s, err := config.Load("reference")
	if err != nil {
		t.Fatal(err)
	}
	return s.WithNodes(nodes).WithLoad(load)
}

func generate(s *workload.Scenario, rows int, seed numeric.Seed) *workload.Trace {
	trace, stream := &workload.Trace{Resources: s.Cluster.Resources, Priced: true}, workload.NewPoisson(s.Types, seed)
	for i := range s.Types {
		trace.Types.Intern(s.Types[i].Name())
	}
	for i := range rows {
		a := stream.Next()
		trace.Rows = append(trace.Rows, workload.Row{ID: strconv.Itoa(i), Arrival: a.At, Lifetime: a.Lifetime, Request: *a.Request})
	}
	return trace
}

// learn replays a trace under a learner that knows the types given, and returns its decisions.
func learn(t testing.TB, trace *workload.Trace, spec *cluster.Spec, types []workload.Type) (*backtest.Result, []string) {
	t.Helper()
	var decisions strings.Builder
	result, err := backtest.Run(t.Context(), trace, spec, backtest.Options{Learner: auto.NewLearner(types, place.MostUtilised, 1).Rehearse(auto.DefaultDelay), Decisions: &decisions})
	if err != nil {
		t.Fatal(err)
	}
	return result, strings.Split(strings.TrimSpace(decisions.String()), "\n")[1:]
}

func TestLearnerEarnsMoreWithoutLookingAhead(t *testing.T) {
	testrun.Long(t)
	s := reference(t, 16, 1.4)
	trace := generate(s, 30_000, 1)
	result, whole := learn(t, trace, s.Cluster, nil)
	if gain := result.Revenue/result.AdmitAllRevenue - 1; gain < 0.05 {
		t.Errorf("the gain is %.1f%%, want 5%% or more", 100*gain)
	}

	if len(result.Versions) == 0 || !strings.Contains(result.Versions[0].Why, "the new policy earns") {
		t.Errorf("the versions are %+v", result.Versions)
	}

	const cut = 9000
	if !slices.ContainsFunc(whole[:cut], func(line string) bool { return strings.HasSuffix(line, ",refused") }) {
		t.Fatal("nothing is refused before the cut, so the rest would show nothing")
	}
	t.Run("a prefix on one core gets the same decisions", func(t *testing.T) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
		prefix := *trace
		prefix.Rows = trace.Rows[:cut]
		if _, decisions := learn(t, &prefix, s.Cluster, nil); !slices.Equal(decisions, whole[:cut]) {
			t.Error("the decisions differ")
		}
	})
	t.Run("lifetimes that cannot be known yet change nothing", func(t *testing.T) {
		changed := *trace
		changed.Rows = slices.Clone(trace.Rows[:cut])
		for i := range changed.Rows {
			row := &changed.Rows[i]
			if rejected := strings.HasPrefix(whole[i], row.ID+",,"); rejected || row.Arrival+row.Lifetime > trace.Rows[cut].Arrival {
				row.Lifetime = 7*row.Lifetime + cluster.Day
			}
		}
		if _, decisions := learn(t, &changed, s.Cluster, nil); !slices.Equal(decisions, whole[:cut]) {
			t.Error("the decisions differ")
		}
	})
}

func TestAPolicyGoesLiveAfterTheDelay(t *testing.T) {
	s := reference(t, 16, 2)
	trace := generate(s, 2500, 1)
	firstHours := func(delay cluster.Millis) float64 {
		learner := auto.NewLearner(s.Types, place.MostUtilised, 1).Rehearse(delay)
		result, err := backtest.Run(t.Context(), trace, s.Cluster, backtest.Options{Learner: learner})
		if err != nil || len(result.Versions) == 0 {
			t.Fatalf("no version goes live; error %v", err)
		}
		return result.Versions[0].Hours
	}
	if later := firstHours(2*cluster.Hour) - firstHours(0); later < 2 || later > 2.1 {
		t.Errorf("the first version is %.2f h later, want 2", later)
	}
}

func TestLearnerRefusesNothingWhileThereIsRoom(t *testing.T) {
	roomy := reference(t, 80, 0.6)
	// Even a cluster file that promises an overload must not make it refuse.
	result, _ := learn(t, generate(roomy, 60_000, 2), roomy.Cluster, reference(t, 80, 2).Types)
	if result.Admitted != result.Requests {
		t.Errorf("it admitted %d of %d", result.Admitted, result.Requests)
	}
}

// Odd traces: free requests, empty demands, no time passing, no lifetimes, gangs.
func TestLearnerCopesWithDegenerateTraces(t *testing.T) {
	spec := reference(t, 2, 1).Cluster
	// A case can spend the learner's whole first credit, so there are few.
	for seed := range 40 {
		trace, now := &workload.Trace{Resources: spec.Resources}, cluster.Millis(0)
		kinds := rapid.SliceOfN(rapid.Custom(func(rt *rapid.T) workload.Row {
			amount := rapid.SampledFrom([]cluster.Amount{0, 1, cluster.Unit, 20 * cluster.Unit, 100 * cluster.Unit})
			span := rapid.SampledFrom([]cluster.Millis{0, 1, cluster.Hour, 3650 * cluster.Day})
			return workload.Row{Arrival: span.Draw(rt, "gap") / 100, Lifetime: span.Draw(rt, "lifetime"), Request: cluster.Request{
				Type: trace.Types.Intern(rapid.SampledFrom([]string{"a", "b"}).Draw(rt, "type")), Count: rapid.IntRange(1, 3).Draw(rt, "count"),
				Demand: rapid.SliceOfN(amount, 3, 3).Draw(rt, "demand"), DeclaredLifetime: span.Draw(rt, "declared"),
				PricePerHour: rapid.SampledFrom([]float64{0, 1e-9, 1, 1e9}).Draw(rt, "price"),
			}}
		}), 1, 4).Example(seed)
		for i := range 110 {
			row := kinds[i%len(kinds)]
			now += row.Arrival
			row.ID, row.Arrival = strconv.Itoa(i), now
			trace.Rows = append(trace.Rows, row)
		}
		if result, decisions := learn(t, trace, spec, nil); len(decisions) != 110 || !(result.Revenue >= 0) {
			t.Errorf("seed %d: %d decisions earn %v", seed, len(decisions), result.Revenue)
		}
	}
}
