package config_test

import (
	"fmt"
	"math"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/fault"
)

const pool = "nodes:\n  - capacity: {cpu: 8}\n"

func parse(t *testing.T, text string) *workload.Scenario {
	t.Helper()
	scenario, err := config.Parse("f", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return scenario
}

func TestReferenceIsAtLoadOneUnlessAFileHasItsName(t *testing.T) {
	t.Chdir(t.TempDir())
	scenario, err := config.Load("reference")
	if err != nil {
		t.Fatal(err)
	}
	if load, _ := scenario.LoadFactor(); math.Abs(load-1) > 0.001 || len(scenario.Types) != 7 || scenario.Cluster.Nodes() != 8 {
		t.Errorf("load %v, %d types, %d nodes", load, len(scenario.Types), scenario.Cluster.Nodes())
	}
	if err := os.WriteFile("reference", []byte(pool), 0o600); err != nil {
		t.Fatal(err)
	}
	if scenario, err = config.Load("reference"); err != nil || scenario.Cluster.Nodes() != 1 {
		t.Errorf("the file was not preferred: %v", err)
	}
	if _, err := config.Load("absent.yaml"); !fault.IsInput(err) {
		t.Errorf("a missing file gave %v", err)
	}
}

func TestTemplateLoadsAsItIsAndUncommented(t *testing.T) {
	text := string(config.Template())
	if load, _ := parse(t, text).LoadFactor(); load <= 1 {
		t.Errorf("at load %v there is nothing to show", load)
	}
	scenario := parse(t, regexp.MustCompile(`(?m)^( *)# (- | +\w+:|\w+:)`).ReplaceAllString(text, "$1$2"))
	if len(scenario.Cluster.Pools) != 2 || len(scenario.Types) != 4 || scenario.Types[1].Lifetime.Distribution != workload.Lognormal ||
		len(scenario.Terms.Promises) != 2 || scenario.Terms.HeadroomNodes != 1 || workload.Steady(scenario.Types) {
		t.Errorf("got %+v", scenario)
	}
}

func TestEveryField(t *testing.T) {
	scenario := parse(t, "\ufeff"+`Nodes:
  - &small {name: a, count: 2, capacity: {memory: 65536Mi, cpu: 0.99999999999}}
  - <<: *small
    name: b
    capacity: {CPU: 4, gpu: 2}
    devices: [gpu]
    labels: {zone: 1}
types:
  - {name: x, arrivals_per_hour: "1,5", mean_lifetime: 2d, demand: {cpu: 0.99999999999, gpu: 1}, count: 3,
     selector: {zone: 1}, lifetime_distribution: Pareto, max_rejected_share: 5%}
  - {name: y, Price per hour: $0.25}`)
	const unit = cluster.Unit
	wantSpec := &cluster.Spec{Resources: []string{"memory", "cpu", "gpu"}, Pools: []cluster.Pool{
		{Name: "a", Count: 2, Capacity: cluster.Vector{64 * unit, unit - 1, 0}},
		{Name: "b", Count: 2, Capacity: cluster.Vector{0, 4 * unit, 2 * unit}, Devices: []int{2}, Labels: map[string]string{"zone": "1"}},
	}}
	if !reflect.DeepEqual(scenario.Cluster, wantSpec) {
		t.Errorf("got %+v", scenario.Cluster)
	}
	if got := fmt.Sprintf("%v %v", scenario.Terms.Promises[0].Party, scenario.Terms.Promises[0].MaxRejectedShare); len(scenario.Terms.Promises) != 1 || got != "type x 0.05" {
		t.Errorf("the promises are %+v", scenario.Terms.Promises)
	}
	for i, want := range []string{"x [0 1 1] 0.5 3 zone=1 1.5 {pareto 172800000 0 2.5}", "y [0 0 0] 0.25 1  0 {exponential 0 0 0}"} {
		kind := scenario.Types[i]
		r := kind.Request
		if got := fmt.Sprintln(kind.Name(), r.Demand, r.PricePerHour, r.Count, r.Selector, kind.ArrivalsPerHour, kind.Lifetime); got != want+"\n" {
			t.Errorf("got %swant %s", got, want)
		}
	}
}

func TestFaultsNameLineAndCause(t *testing.T) {
	levels := []string{"x-0: &a0 {k: 1}\n"}
	for i := range 14 {
		levels = append(levels, fmt.Sprintf("x-%d: &a%d {<<: [%s]}\n", i+1, i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9)))
	}
	bomb := strings.Join(levels, "")
	kind := func(fields string) string { return pool + "types:\n  - {name: x, " + fields + "}\n" }
	for text, want := range map[string]string{
		"":                                 "f: is empty",
		"types: []":                        "f:1: the file lists no nodes",
		"nodes: 8":                         "f:1: nodes must be a list",
		"nodes:\n\t- x":                    "f:2: is not valid YAML",
		"apiVersion: v1":                   "kubectl get nodes -o json",
		pool + "---\n" + pool:              "f:3: a second YAML document",
		pool + "    cuont: 2":              `f:3: unknown key "cuont"; did you mean "count"?`,
		pool + "    capacity: {}":          "f:3: ",
		pool + "    count: 1.5":            `f:3: count "1.5" is not a count`,
		pool + "    count: 1000001":        "from 1 to 1000000",
		pool + "    name: a b":             `f:3: name "a b" cannot name nodes`,
		pool + "    devices: [gpu]":        `f:3: device "gpu" is not in`,
		pool + "  - capacity: {cpu: 1}":    `f:3: the pool on line 2 is called "node" too`,
		"nodes: [{capacity: {cpu: -1}}]":   `f:1: cpu "-1" is negative`,
		"nodes: [{capacity: {cpu: .inf}}]": "not a finite number",
		"nodes: [{capacity: {cpu: 1,5}}]":  "use decimal points",
		"nodes: [{capacity: {count: 1}}]":  "cannot name a resource",

		"nodes: [{capacity: {gpu: 1.5}, devices: [gpu]}]": "not a whole number",
		"nodes: [{capacity: {gpu: 65}, devices: [gpu]}]":  "above the limit of 64",
		"nodes: [{count: 1e6, capacity: {cpu: 1e8}}]":     "the cluster has over",
		"nodes: &a [{<<: *a}]":                            "f:1: ",
		"nodes: " + strings.Repeat("[", 100_000):          "f:1: is not valid YAML",
		bomb + "nodes: [{capacity: *a14}]":                "alias",

		kind("demand: {cpu: 9}"):                                 `f:4: type "x" fits no node even when the cluster is empty`,
		kind("demand: {cpus: 1}"):                                `did you mean "cpu"?`,
		kind("selector: zone=a"):                                 "no pool has the labels zone=a",
		kind("price: 1"):                                         `did you mean "price_per_hour"?`,
		kind("price_per_hour: .nan"):                             "not a finite number",
		kind("max_rejected_share: 20"):                           "more than all",
		kind("arrivals_per_hour: 1, demand: {cpu: 1}"):           "no mean_lifetime",
		kind("arrivals_per_hour: 1, mean_lifetime: 1"):           "no demand",
		kind("lifetime_shape: 2"):                                "for Pareto",
		kind("lifetime_distribution: pareto, lifetime_shape: 1"): "has no mean",
		kind("") + "  - name: x":                                 `f:5: the type on line 4 is called "x" too`,
	} {
		if _, err := config.Parse("f", []byte(text)); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q gave %v, want %q", text, err, want)
		}
	}
}

func node(name, zone, spec string) string {
	return fmt.Sprintf(`{"kind": "Node", "metadata": {"name": %q, "labels": {"kubernetes.io/hostname": "h%s", "zone": %q}}, "spec": {%s},
"status": {"allocatable": {"pods": "110", "cpu": "7910m", "memory": "33554432Ki", "nvidia.com/gpu": "4", "hugepages-2Mi": "0", "ephemeral-storage": "2147483648"}}}`,
		name, name, zone, spec)
}

func nodeList(nodes ...string) string {
	return `{"apiVersion": "v1", "items": [` + strings.Join(nodes, ",\n") + `], "kind": "List"}`
}

func TestKubernetesNodesFormPools(t *testing.T) {
	path := t.TempDir() + "/nodes.json"
	text := nodeList(node("a", "1", ""), node("b", "2", `"taints": [{"key": "gpu", "effect": "NoSchedule"}]`), node("c", "1", ""),
		node("d", "1", `"unschedulable": true`), node("e", "1", `"taints": [{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}]`))
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	scenario, notices, err := config.LoadWithNotices(path)
	if err != nil {
		t.Fatal(err)
	}
	const want = "{[cpu memory gpu ephemeral-storage pods] [{pool0 2 [7.91 32 4 2 110] [] [] map[zone:1] 0 [a c]} {pool1 1 [7.91 32 4 2 110] [] [] map[zone:2] 0 [b]}] <nil>}"
	if got := fmt.Sprint(*scenario.Cluster); got != want {
		t.Errorf("got %s", got)
	}
	if len(notices) != 2 || !strings.HasSuffix(notices[0], ": d, e") || !strings.HasSuffix(notices[1], ": b") {
		t.Errorf("got notices %q", notices)
	}
	if _, err := config.Parse("f", []byte(nodeList(node("a", "1", ""), node("a", "1", "")))); err == nil || !strings.HasPrefix(err.Error(), `f:3: node "a" is already on line 1`) {
		t.Errorf("a repeated node gave %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(config.Template())
	f.Add([]byte(siteRules))
	f.Add([]byte("nodes: [&a {capacity: {gpu: 2}, devices: [gpu]}, {<<: *a, name: b}]"))
	f.Add([]byte(nodeList(node("a", "1", ""))))
	f.Fuzz(func(t *testing.T, data []byte) {
		scenario, err := config.Parse("f", data)
		if err != nil {
			if !fault.IsInput(err) {
				t.Fatalf("not an input fault: %v", err)
			}
			return
		}
		if load, _ := scenario.LoadFactor(); scenario.Cluster.Nodes() < 1 || math.IsNaN(load) || math.IsInf(load, 0) {
			t.Fatalf("%d nodes at load %v", scenario.Cluster.Nodes(), load)
		}
	})
}
