package approx

import (
	"context"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/learn/mdp/mdptest"
	"github.com/usher/usher/internal/admission/learn/train/setup"
	"github.com/usher/usher/internal/admission/replay/sim"
)

type method func(context.Context, *workload.Scenario, setup.Options) policy.Rule

func treeOver(teachers ...string) method {
	return func(ctx context.Context, s *workload.Scenario, o setup.Options) policy.Rule {
		return Tree(ctx, s, o, teachers)
	}
}

var methods = map[string]method{
	"least-squares": LeastSquares, "gradient": Gradient, "aggregation": Aggregation,
	"tree-basis": treeOver(BasisTeacher), "tree-aggregation": treeOver(AggregationTeacher),
}

func options(budget float64, features ...string) setup.Options {
	return setup.Options{Seed: 1, Budget: budget, Features: features, Progress: func(float64) {}}
}

func parse(t *testing.T, text string) *workload.Scenario {
	t.Helper()
	s, err := config.Parse("scenario.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// crowded has cheap small requests that crowd out dear large ones, on a time scale of that many seconds.
func crowded(t *testing.T, seconds float64) *workload.Scenario {
	return parse(t, fmt.Sprintf(`
nodes: [{name: node, count: 2, capacity: {cpu: 8}}]
types:
  - {name: cheap, arrivals_per_hour: %f, mean_lifetime: %.0fs, demand: {cpu: 1}, price_per_hour: 0.1}
  - {name: dear, arrivals_per_hour: %f, mean_lifetime: %.0fs, demand: {cpu: 4}, price_per_hour: 1}
`, 12*3600/seconds, seconds, 3600/seconds, 4*seconds))
}

func subjectOf(s *workload.Scenario) policy.Subject {
	subject := policy.Subject{Cluster: s.Cluster}
	for i := range s.Types {
		subject.Types = append(subject.Types, s.Types[i].Request)
	}
	return subject
}

func exactGain(t *testing.T, s *workload.Scenario, rule policy.Rule) float64 {
	t.Helper()
	return mdptest.Revenue(t, s, rule.New())/mdptest.Revenue(t, s, policy.AdmitAll{}) - 1
}

func TestEachVariantAndSetOfFeaturesLearns(t *testing.T) {
	basis := []string{Counts, Admissible, Usage}
	for name, sets := range map[string][]string{
		"least-squares": basis, "gradient": basis, "aggregation": {Usage, LeastUtilised, Admissible},
		"tree-basis": {Usage}, "tree-aggregation": {Usage},
	} {
		for _, set := range sets {
			s, least := crowded(t, 3600), 0.3
			if set == Counts {
				least = 0.1 // these can only cap each type by its own count
			}
			if gain := exactGain(t, s, methods[name](t.Context(), s, options(3e5, set))); gain < least {
				t.Errorf("%s by %s gains %.0f%% over admit-all", name, set, 100*gain)
			}
		}
	}
}

func TestTheDefaultsSuitSecondsAndWeeks(t *testing.T) {
	for name, train := range methods {
		for _, seconds := range []float64{2, 1e6} {
			s := crowded(t, seconds)
			if gain := exactGain(t, s, train(t.Context(), s, options(2e5))); gain < 0.3 {
				t.Errorf("%s gains %.0f%% where a request runs %v s", name, 100*gain, seconds)
			}
		}
	}
}

func TestASteepDiscountLeavesNothingToWaitFor(t *testing.T) {
	for name, train := range methods {
		s, o := crowded(t, 3600), options(2e5)
		o.Discount = 1e-100
		if gain := exactGain(t, s, train(t.Context(), s, o)); gain > 0.1 {
			t.Errorf("%s still keeps room, for a gain of %.0f%%", name, 100*gain)
		}
	}
}

func TestARuleLearntOnFewNodesWorksOnMany(t *testing.T) {
	s := crowded(t, 3600).WithNodes(200)
	for name, train := range methods {
		rule := train(t.Context(), s, options(5e5))
		trial := sim.NewTrial(s, 1e5)
		if got, plain := trial.Revenue(t.Context(), rule.New(), 9), trial.Revenue(t.Context(), policy.AdmitAll{}, 9); got < 1.3*plain {
			t.Errorf("%s earns %.3f, and admit-all %.3f", name, got, plain)
		}
	}
}

func TestCoresDoNotChangeTheResult(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	s := crowded(t, 3600).WithNodes(4)
	for name, train := range methods {
		var rules [2]policy.Rule
		for i := range rules {
			runtime.GOMAXPROCS(i + 1)
			rules[i] = train(t.Context(), s, options(1e5))
		}
		if !reflect.DeepEqual(rules[0], rules[1]) {
			t.Errorf("%s gives %+v on one core and %+v on two", name, rules[0], rules[1])
		}
	}
}

func TestAnInterruptKeepsWhatWasLearnt(t *testing.T) {
	for name, train := range methods {
		ctx, cancel := context.WithCancel(t.Context())
		var late atomic.Bool
		s, o := crowded(t, 3600), options(5e5)
		o.Progress = func(share float64) {
			if share > 0.4 {
				cancel()
			}
			if share > 0.5 {
				late.Store(true)
			}
		}
		if gain := exactGain(t, s, train(ctx, s, o)); gain < 0.2 || late.Load() || ctx.Err() == nil {
			t.Errorf("%s gains %.0f%%; went on: %v; interrupted: %v", name, 100*gain, late.Load(), ctx.Err())
		}
		cancel()
	}
}

func TestAnyScenarioGivesASoundRule(t *testing.T) {
	const pools = `
nodes:
  - {name: plain, count: 30, capacity: {cpu: 16, memory: 64}}
  - {name: gpu, count: 3, capacity: {cpu: 32, memory: 64, gpu: 4}}
types:
  - {name: huge, arrivals_per_hour: 1, mean_lifetime: 1h, demand: {cpu: 1}, count: 5000}
`
	var many strings.Builder
	many.WriteString(pools + "  - {name: gang, arrivals_per_hour: 1, mean_lifetime: 9h, demand: {cpu: 4, gpu: 1}, count: 3, price_per_hour: 2}\n")
	for i := range 60 {
		fmt.Fprintf(&many, "  - {name: t%d, arrivals_per_hour: 1, mean_lifetime: %dm, demand: {cpu: %d, memory: %d}, price_per_hour: %d}\n",
			i, 1+i*i/4, 1+i%7, 1+i%11, i%5)
	}
	for _, s := range []*workload.Scenario{parse(t, pools), parse(t, many.String())} {
		for name, train := range methods {
			for _, budget := range []float64{1, 4e4} {
				rule := train(t.Context(), s, options(budget))
				if err := rule.Check(subjectOf(s)); err != nil || !strings.Contains(rule.Describe(subjectOf(s)), "huge") {
					t.Errorf("%s: %v\n%s", name, err, rule.Describe(subjectOf(s)))
				}
				sim.NewTrial(s, 1).Revenue(t.Context(), rule.New(), 1)
			}
		}
	}
}
