package train_test

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/learn/mdp/mdptest"
	"github.com/usher/usher/internal/admission/learn/train"
	"github.com/usher/usher/internal/admission/learn/train/setup"
)

func smallScenario(t *testing.T, name string) *workload.Scenario {
	t.Helper()
	path := "testdata/small-" + name + ".yaml"
	if name == config.Reference {
		path = name
	}
	s, err := config.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	if name == config.Reference {
		return s.WithNodes(1).WithLoad(1.4)
	}
	return s
}

func trainedRule(ctx context.Context, t *testing.T, s *workload.Scenario, method string, o setup.Options) policy.Rule {
	t.Helper()
	result, err := train.Run(ctx, s, train.Job{Method: method, Options: o})
	if err != nil {
		t.Fatal(err)
	}
	return result.Rule
}

// trunkReservation returns the revenue per hour of a birth-death chain on 0 to slots busy, in which
// cheap requests are admitted only below a limit. All last an hour, and the cheap ones pay 1.
func trunkReservation(slots, limit int, cheapPerHour, dearPerHour, dearPrice float64) float64 {
	weight, weights, revenue := 1.0, 1.0, 0.0
	for busy := range slots {
		births, pay := dearPerHour, dearPerHour*dearPrice
		if busy < limit {
			births, pay = births+cheapPerHour, pay+cheapPerHour
		}
		revenue += weight * pay
		weight *= births / float64(busy+1)
		weights += weight
	}
	return revenue / weights
}

// Trunk reservation is optimal where types differ only in price (Miller, 1969).
func TestExactMatchesTrunkReservation(t *testing.T) {
	for _, c := range []struct {
		slots              int
		cheap, dear, price float64
	}{{4, 3, 2, 4}, {10, 8, 5, 3}, {20, 30, 12, 10}, {60, 40, 35, 2}} {
		s, err := config.Parse("trunk.yaml", fmt.Appendf(nil, `
nodes: [{name: node, count: 1, capacity: {cpu: %d}}]
types:
  - {name: cheap, arrivals_per_hour: %g, mean_lifetime: 1h, demand: {cpu: 1}, price_per_hour: 1}
  - {name: dear, arrivals_per_hour: %g, mean_lifetime: 1h, demand: {cpu: 1}, price_per_hour: %g}
`, c.slots, c.cheap, c.dear, c.price))
		if err != nil {
			t.Fatal(err)
		}
		want, bestLimit := 0.0, 0
		for limit := range c.slots + 1 {
			if revenue := trunkReservation(c.slots, limit, c.cheap, c.dear, c.price); revenue > want {
				want, bestLimit = revenue, limit
			}
		}
		table := trainedRule(t.Context(), t, s, "exact", setup.Options{}).(*policy.Table)
		if got := mdptest.Revenue(t, s, table.New()); math.Abs(got/want-1) > 1e-6 {
			t.Errorf("%v: exact earns %v, and the closed form gives %v", c, got, want)
		}
		words := fmt.Sprintf("more than %d cpu free", c.slots-bestLimit)
		if !table.Types[0].Admit {
			words = fmt.Sprintf("less than %d cpu free", c.slots-bestLimit+1)
		}
		text := table.Describe(policy.Subject{Cluster: s.Cluster, Types: requestsOf(s)})
		if !strings.Contains(text, words) || !strings.Contains(text, "dear: admitted whenever it fits.") {
			t.Errorf("%v: want %q in\n%s", c, words, text)
		}
	}
}

// The dynamic program loses each request that it does not admit, so its table is wrong for those that wait.
func TestAutoSolvesExactlyOnlyWhereNobodyWaits(t *testing.T) {
	s := smallScenario(t, "two-types")
	if train.Solved(t.Context(), s, place.MostUtilised, 50_000) == nil {
		t.Error("no table for a scenario without a queue")
	}
	s.Types[1].Request.Patience = cluster.Hour
	if train.Solved(t.Context(), s, place.MostUtilised, 50_000) != nil {
		t.Error("a table for a scenario with a queue")
	}
}

func TestASteepDiscountAdmitsAll(t *testing.T) {
	s := smallScenario(t, "two-types")
	for _, method := range []string{"exact", "value-iteration"} {
		rule := trainedRule(t.Context(), t, s, method, setup.Options{Discount: 1e-30, Budget: 1e6})
		if got, want := mdptest.Revenue(t, s, rule.New()), mdptest.Revenue(t, s, policy.AdmitAll{}); math.Abs(got-want) > 1e-6 {
			t.Errorf("%s earns %v, and admit-all %v", method, got, want)
		}
	}
}

func TestCoresAndCancellationLeaveASoundRule(t *testing.T) {
	s := smallScenario(t, "two-types")
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, method := range []string{"exact", "value-iteration", "threshold"} {
		var rules []policy.Rule
		for _, cores := range []int{1, 3} {
			runtime.GOMAXPROCS(cores)
			rules = append(rules, trainedRule(t.Context(), t, s, method, setup.Options{Budget: 300_000}))
		}
		if !reflect.DeepEqual(rules[0], rules[1]) {
			t.Errorf("%s depends on the number of cores", method)
		}
		ctx, cancel := context.WithCancel(t.Context())
		early := trainedRule(ctx, t, s, method, setup.Options{Budget: 1e9, Progress: func(float64) { cancel() }})
		tiny := trainedRule(t.Context(), t, s, method, setup.Options{Budget: 1})
		for _, rule := range []policy.Rule{rules[0], early, tiny} {
			if err := rule.Check(policy.Subject{Cluster: s.Cluster, Types: requestsOf(s)}); err != nil {
				t.Errorf("%s: %v", method, err)
			}
		}
	}
}

func requestsOf(s *workload.Scenario) []cluster.Request {
	requests := make([]cluster.Request, len(s.Types))
	for i := range requests {
		requests[i] = s.Types[i].Request
	}
	return requests
}
