package policyfile

import (
	"reflect"
	"strings"
	"testing"

	"github.com/usher/usher/internal/fault"
)

func TestFit(t *testing.T) {
	const twoPools = "count: 1, capacity: {cpu: 4, memory: 8}}\n  - {name: more, count: 1, capacity: {cpu: 4, memory: 8}}"
	for _, c := range []struct {
		from, to string
		// What a rule that goes by type, and a general one, give: an error or a notice.
		byType, general string
	}{
		{"memory: 8", "memory: 8, gpu: 1", "the resources cpu, memory, but this cluster has cpu, memory, gpu", ""},
		{"memory: 8", "memory: 9", "nodes of {4 cpu, 8 memory}, but this cluster has nodes of {4 cpu, 9 memory}", ""},
		{"memory: 8}", "memory: 8}, devices: [cpu]", "has nodes of {4 cpu, 8 memory with devices cpu}", ""},
		{"count: 2", "count: 3", "2 nodes, but this one has 3; train again with --nodes 3", ""},
		{"count: 2, capacity: {cpu: 4, memory: 8}}", twoPools, "another order, split or labels", "fits"},
		{"name: node", "name: host, labels: {zone: a}", "fits", ""},
		{"memory: 1.5", "memory: 1", `"cheap" that asks for {1 cpu, 1.5 memory}, but in this scenario it asks for {1 cpu, 1 memory}`, "notice: policy.json was trained for other demands"},
		{"name: dear", "name: gold", `the types cheap, dear, but this scenario has type "gold"`, "notice: policy.json was trained for other types"},
		{"arrivals_per_hour: 10", "arrivals_per_hour: 12", "notice: policy.json was trained for other arrival rates (load factor 1.75, and 2 here)", ""},
		{"price_per_hour: 3", "price_per_hour: 4, lifetime_distribution: pareto", "notice: policy.json was trained for other lifetimes, prices;", ""},
	} {
		if c.general == "" {
			c.general = c.byType
		}
		for kind, want := range map[string]string{"table": c.byType, "reserve": c.general} {
			f, got := fixture(t, kind), "fits"
			s, err := f.Fit(parseScenario(t, strings.Replace(tiny, c.from, c.to, 1)))
			if fault.IsInput(err) {
				got = err.Error()
			} else if notices := f.ScenarioNotices(s); notices != nil {
				got = "notice: " + notices[0]
			}
			if !strings.Contains(got, want) {
				t.Errorf("%s with %q: got %s, want %s", kind, c.to, got, want)
			}
		}
	}
}

func TestFitPutsResourcesInTheRulesOrder(t *testing.T) {
	text := strings.Replace(tiny, "{cpu: 4, memory: 8}", "{cpu: 4, memory: 8}, devices: [cpu]", 1)
	f := fixture(t, "reserve")
	f.Scenario = parseScenario(t, text)
	swapped := parseScenario(t, strings.Replace(text, "{cpu: 4, memory: 8}", "{memory: 8, cpu: 4}", 1))
	got, err := f.Fit(swapped)
	if err != nil || !reflect.DeepEqual(got, f.Scenario) {
		t.Errorf("got %+v, %v", got, err)
	}
	if swapped.Cluster.Resources[0] != "memory" || swapped.Cluster.Pools[0].Devices[0] != 1 {
		t.Errorf("the scenario given was changed to %+v", swapped.Cluster)
	}
}
