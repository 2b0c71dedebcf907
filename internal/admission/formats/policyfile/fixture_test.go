package policyfile

import (
	"flag"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/learn/train"
	"github.com/usher/usher/internal/admission/learn/train/setup"
	"github.com/usher/usher/internal/admission/replay/sim"
)

var update = flag.Bool("update", false, "write the fixtures that are missing; none is ever replaced")

// In this scenario a good rule earns far more than admit-all, so a misread one shows.
// The fixed lifetime keeps auto from solving it exactly.
const tiny = `
nodes:
  - {name: node, count: 2, capacity: {cpu: 4, memory: 8}}
types:
  - {name: cheap, arrivals_per_hour: 10, mean_lifetime: 1h, demand: {cpu: 1, memory: 1.5}, price_per_hour: 0.5, lifetime_distribution: fixed}
  - {name: dear, arrivals_per_hour: 2, mean_lifetime: 1h, demand: {cpu: 2, memory: 2}, price_per_hour: 3}
`

func parseScenario(t testing.TB, text string) *workload.Scenario {
	t.Helper()
	s, err := config.Parse("scenario.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func fixturePath(kind string) string {
	if kind == "order" {
		return filepath.Join("testdata", "v2", "order.json")
	}
	return filepath.Join("testdata", "v1", kind+".json")
}

func fixtureBytes(t testing.TB, kind string) []byte {
	t.Helper()
	data, err := os.ReadFile(fixturePath(kind))
	if err != nil {
		t.Fatalf("%v; go test -update creates it", err)
	}
	return data
}

func fixture(t *testing.T, kind string) *File {
	t.Helper()
	f, err := Parse("policy.json", fixtureBytes(t, kind))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func measured(t *testing.T, s *workload.Scenario, rule policy.Rule) *Measured {
	t.Helper()
	c, err := sim.Compare(t.Context(), s, []sim.Entrant{{Policy: policy.AdmitAll{}.New}, {Policy: rule.New}}, sim.Options{Seed: 1, Accuracy: 0.03})
	if err != nil {
		t.Fatal(err)
	}
	return &Measured{Revenue: c.Policies[1].Revenue, AdmitAll: c.Policies[0].Revenue, OverAdmitAll: c.Policies[1].OverFirst, UpperBound: c.UpperBound}
}

// A file of version 1 must always open, and earn what it earned when it was written.
func TestEveryKindOfVersion1StillRuns(t *testing.T) {
	for _, k := range policy.Kinds {
		t.Run(k.Name, func(t *testing.T) {
			if _, err := os.Stat(fixturePath(k.Name)); err != nil && *update {
				createFixture(t, k.Name)
			}
			f := fixture(t, k.Name)
			s, err := f.Fit(parseScenario(t, tiny))
			if err != nil {
				t.Fatal(err)
			}
			if notices := f.ScenarioNotices(s); f.Kind() != k.Name || notices != nil || f.Rule.Describe(f.Subject()) == "" {
				t.Errorf("it reads as kind %s, with the notices %q", f.Kind(), notices)
			}
			then, now := f.Measured.Revenue, measured(t, s, f.Rule).Revenue
			if math.Abs(now.Mean-then.Mean) > 2*(now.HalfWidth()+then.HalfWidth()) {
				t.Errorf("it earned %v, and now earns %v", then, now)
			}
			written, err := f.Encode()
			if err != nil {
				t.Fatal(err)
			}
			again, err := Parse("again.json", written)
			if err != nil {
				t.Fatal(err)
			}
			if rewritten, _ := again.Encode(); string(rewritten) != string(written) {
				t.Errorf("reading and writing turned\n%s\ninto\n%s", written, rewritten)
			}
		})
	}
}

func TestEveryMethodsRuleCanBeStored(t *testing.T) {
	s := parseScenario(t, tiny)
	for _, method := range train.Names() {
		trained, err := train.Run(t.Context(), s, train.Job{Method: method, Options: setup.Options{Budget: 1e5}})
		if err == nil {
			_, err = (&File{Scenario: s, Rule: trained.Rule}).Encode()
		}
		if err != nil {
			t.Errorf("%s: %v", method, err)
		}
	}
}

// createFixture takes the kind's preset, or else tries each method until one gives a rule of that kind.
func createFixture(t *testing.T, kind string) {
	const budget = 2e6
	f := &File{Scenario: parseScenario(t, tiny), Rule: &policy.AdmitAll{}, Training: Training{Method: "auto", Seed: 1, Options: Options{Budget: budget}}}
	if preset := policy.KindNamed(kind).Preset; preset != nil {
		f.Method, f.Options.Budget, f.Rule = kind, 0, preset(f.Options.Placement)
	}
	for _, method := range train.Names() {
		if k := policy.KindOf(f.Rule); k != nil && k.Name == kind {
			break
		}
		trained, err := train.Run(t.Context(), f.Scenario, train.Job{Method: method, Options: setup.Options{Seed: f.Seed, Budget: budget}})
		if err != nil {
			t.Fatal(err)
		}
		f.Method, f.Options.Budget, f.Rule = method, trained.Budget, trained.Rule
	}
	f.Measured = measured(t, f.Scenario, f.Rule)
	data, err := f.Encode()
	if err != nil || f.Kind() != kind {
		t.Fatalf("no method gives this kind by default (%v); write the fixture with usher train", err)
	}
	if err := os.WriteFile(fixturePath(kind), data, 0o644); err != nil {
		t.Fatal(err)
	}
}
