package transcripts

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/usher/usher/internal/cli"
	"github.com/usher/usher/internal/testrun"
)

func saved(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	must(0, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func traceFile(t *testing.T, jobs []job) string {
	var text strings.Builder
	text.WriteString("id,arrival,lifetime,declared_lifetime,type,customer,selector,count,price_per_hour,cpu,memory,gpu\n")
	for _, j := range jobs {
		declared := ""
		if j.declared > 0 {
			declared = fmt.Sprint(j.declared)
		}
		fmt.Fprintf(&text, "%s,%d,%d,%s,%s,%s,%s,%d,%g,%g,%g,%g\n",
			j.id, j.arrival, j.lifetime, declared, j.kind, j.customer, j.selector, j.count, j.price, j.cpu, j.memory, j.gpu)
	}
	return saved(t, "trace.csv", text.String())
}

// figures runs a command, and returns a line for each number under those fields of its JSON.
func figures(t *testing.T, args []string, fields ...string) (lines []string) {
	t.Helper()
	var out bytes.Buffer
	command := cli.New()
	command.SetArgs(append(args, "--json"))
	command.SetOut(&out)
	command.SetErr(io.Discard)
	if err := command.ExecuteContext(t.Context()); err != nil {
		t.Fatal(err)
	}
	var result map[string]json.RawMessage
	must(0, json.Unmarshal(out.Bytes(), &result))
	for _, field := range fields {
		lines = append(lines, numbersIn(field, result[field])...)
	}
	if len(lines) == 0 {
		t.Fatalf("none of %v is among %v", fields, slices.Sorted(maps.Keys(result)))
	}
	return lines
}

// numbersIn rounds to seven digits, since the order of a sum is no decision.
func numbersIn(path string, value json.RawMessage) (lines []string) {
	var (
		number *float64
		object map[string]json.RawMessage
		list   []json.RawMessage
	)
	switch {
	case json.Unmarshal(value, &number) == nil && number != nil:
		return []string{fmt.Sprintf("%s %.7g", path, *number)}
	case json.Unmarshal(value, &object) == nil:
		for _, key := range slices.Sorted(maps.Keys(object)) {
			lines = append(lines, numbersIn(path+"."+key, object[key])...)
		}
	case json.Unmarshal(value, &list) == nil:
		for i, item := range list {
			lines = append(lines, numbersIn(fmt.Sprint(path, ".", i), item)...)
		}
	}
	return lines
}

func TestBacktest(t *testing.T) {
	testrun.Long(t)
	for name, c := range map[string]struct {
		cluster, flags string
		jobs           int
		load           float64
	}{
		"admit-all":         {nodes, "--policy admit-all", 2000, 1.3},
		"round-robin":       {nodes, "--policy admit-all --placement round-robin", 2000, 1.3},
		"best-fit":          {nodes, "--policy admit-all --placement best-fit", 2000, 1.3},
		"least-utilised":    {nodes, "--policy easy --placement least-utilised --patience 2h", 2000, 0.9},
		"easy":              {nodes, "--policy easy --patience forever", 2000, 0.85},
		"fcfs":              {nodes, "--policy fcfs --patience 3h", 2000, 0.8},
		"slowdown":          {nodes, "--objective slowdown --patience forever", 2000, 0.85},
		"slowdown-promises": {nodes + terms, "--objective slowdown --patience 1h", 2000, 0.9},
		"auto":              {nodes, "", 3000, 1.5},
		"auto-promises":     {nodes + terms, "", 1500, 1.3},
		"auto-waiting":      {nodes, "--patience 30m", 2000, 1.3},
		"auto-forever":      {nodes + terms, "--patience forever", 1000, 0.8},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			decisions := filepath.Join(t.TempDir(), "decisions.csv")
			args := []string{"backtest", traceFile(t, history(1, c.jobs, c.load)), "--cluster", saved(t, "cluster.yaml", c.cluster), "--decisions", decisions}
			totals := figures(t, append(args, strings.Fields(c.flags)...), "admitted", "refused", "revenue", "admit_all_revenue", "penalties", "rejected_share")
			check(t, append(abridged(strings.Split(strings.TrimSpace(string(must(os.ReadFile(decisions)))), "\n")), totals...))
		})
	}
}

func TestSimulate(t *testing.T) {
	for name, c := range map[string]struct{ scenario, flags string }{
		"admit-all": {nodes + types, "--policy admit-all"},
		"easy":      {nodes + types + terms, "--policy easy --patience 20m --known-lifetimes"},
		"slowdown":  {nodes + types, "--objective slowdown --patience 1h --load 0.8"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			args := append([]string{"simulate", saved(t, "scenario.yaml", c.scenario), "--max-events", "200000"}, strings.Fields(c.flags)...)
			check(t, figures(t, args, "revenue_per_node_hour", "events", "rejected_share", "waits"))
		})
	}
}

func TestTrain(t *testing.T) {
	testrun.Long(t)
	for _, method := range []string{"auto", "threshold", "basis"} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			args := []string{"train", "reference", "--nodes", "12", "--load", "1.4", "--method", method, "--budget", "1e6", "--max-events", "200000"}
			check(t, figures(t, append(args, "--out", filepath.Join(t.TempDir(), "policy.json")), "revenue_per_node_hour"))
		})
	}
}

func TestPlan(t *testing.T) {
	testrun.Long(t)
	const priced = "nodes: [{name: gpu, count: 6, capacity: {cpu: 16, memory: 64, gpu: 2}, labels: {zone: b}, cost: {per_hour: 0.9}}]\n"
	args := []string{"plan", traceFile(t, history(2, 1200, 1.2)), "--cluster", saved(t, "cluster.yaml", priced), "--budget", "2e6"}
	check(t, figures(t, args, "present", "present_admit_all", "best", "best_admit_all"))
}
