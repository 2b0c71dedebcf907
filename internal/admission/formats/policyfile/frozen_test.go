package policyfile

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/scheduler/schedulertest"
	"github.com/usher/usher/internal/numeric"
)

// eachFixture visits the one of each kind, and those that hold what the plain ones leave out.
func eachFixture(t *testing.T, visit func(t *testing.T, path string, text []byte, f *File)) {
	paths, _ := filepath.Glob(filepath.Join("testdata", "v*", "*.json"))
	for _, path := range paths {
		t.Run(path, func(t *testing.T) {
			text, _ := os.ReadFile(path) // Parse reports a failure
			f, err := Parse(path, text)
			if err != nil {
				t.Fatal(err)
			}
			visit(t, path, text, f)
		})
	}
}

func TestAFileIsWrittenInTheOldestVersionThatHoldsIt(t *testing.T) {
	eachFixture(t, func(t *testing.T, path string, _ []byte, f *File) {
		want := `"version": ` + strings.TrimPrefix(filepath.Base(filepath.Dir(path)), "v") + ","
		if written, err := f.Encode(); err != nil || !strings.Contains(string(written), want) {
			t.Errorf("got %.60s, %v; want %s", written, err, want)
		}
	})
}

// decisions spells what a rule answers as its cluster fills and drains: A admitted, r refused, - no room.
// It draws its own requests, so that a change to the simulator's streams leaves them alone.
func decisions(f *File) string {
	const requests, perLine = 600, 100
	spec, types, random := f.Scenario.Cluster, f.Subject().Types, numeric.Seed(1).Random()
	if len(types) == 0 {
		types = []cluster.Request{{Type: &cluster.Name{Text: "any"}, Demand: spec.Pools[0].Capacity, Count: 1}}
	}
	var (
		driver  = schedulertest.New(spec, f.Rule.New(), nil)
		running []place.AllocationID
		text    []byte
	)
	for i := range requests {
		now, r := cluster.Millis(i)*cluster.Minute, types[random.IntN(len(types))]
		r.DeclaredLifetime = cluster.Millis(random.IntN(4)) * cluster.Hour
		answer := driver.Ask(now, &r)
		running = slices.DeleteFunc(running, func(id place.AllocationID) bool { return slices.Contains(answer.Evicted, id) })
		if answer.Allocation != place.NoAllocation {
			running = append(running, answer.Allocation)
		}
		if text = append(text, "Ar--"[answer.Verdict]); i%perLine == perLine-1 {
			text = append(text, '\n')
		}
		if answer.Verdict != cluster.Admitted && len(running) > 0 && random.IntN(2) == 0 {
			at := random.IntN(len(running))
			driver.End(now, running[at])
			running = slices.Delete(running, at, at+1)
		}
	}
	return string(text)
}

func TestEveryFixtureDecidesAsItDid(t *testing.T) {
	eachFixture(t, func(t *testing.T, path string, _ []byte, f *File) {
		path, got := strings.TrimSuffix(path, ".json")+".decisions", decisions(f)
		if _, err := os.Stat(path); err != nil && *update {
			_ = os.WriteFile(path, []byte(got), 0o644) // reading it back reports a failure
		}
		if want, err := os.ReadFile(path); err != nil || got != string(want) {
			t.Errorf("got\n%swant\n%s%v; go test -update writes those that are missing", got, want, err)
		}
		if !strings.Contains(got, "A") || strings.Contains(got, "r") == (f.Kind() == "admit-all" || f.Kind() == "order") {
			t.Errorf("these decisions do not tell its rule from another:\n%s", got)
		}
	})
}

// A field that no fixture holds could be renamed unnoticed.
func TestEveryFieldIsInAFixture(t *testing.T) {
	var all string
	rules := map[string]string{}
	eachFixture(t, func(_ *testing.T, _ string, text []byte, f *File) {
		head, rule, _ := strings.Cut(string(text), `"rule":`)
		all, rules[f.Kind()] = all+head+`"rule":`, rules[f.Kind()]+rule
	})
	check := func(owner string, of reflect.Type, text string) {
		for _, key := range jsonKeys(of, map[reflect.Type]bool{}) {
			if !strings.Contains(text, `"`+key+`":`) {
				t.Errorf("no fixture has the field %q of %s", key, owner)
			}
		}
	}
	check("the file", reflect.TypeFor[stored](), all)
	for _, k := range policy.Kinds {
		check(k.Name, reflect.TypeOf(k.Rule), rules[k.Name])
	}
}

func jsonKeys(of reflect.Type, seen map[reflect.Type]bool) (keys []string) {
	for slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, of.Kind()) {
		of = of.Elem()
	}
	if of.Kind() != reflect.Struct || seen[of] {
		return nil
	}
	seen[of] = true
	for field := range of.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" {
			keys = append(keys, key)
		}
		keys = append(keys, jsonKeys(field.Type, seen)...)
	}
	return keys
}
