package policy_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/scheduler/schedulertest"
)

// twoNodes has 4 cpu on each node, and the types small and large, of 1 and 2.
func twoNodes() policy.Subject {
	return policy.Subject{
		Cluster: &cluster.Spec{Resources: []string{"cpu"}, Pools: []cluster.Pool{{Name: "node", Count: 2, Capacity: cluster.Vector{4 * cluster.Unit}}}},
		Types:   []cluster.Request{*ofCPU("small", 0, 1), *ofCPU("large", 1, 2)},
	}
}

func ofCPU(name string, index int, cpu cluster.Amount) *cluster.Request {
	return &cluster.Request{Type: &cluster.Name{Index: index, Text: name}, Demand: cluster.Vector{cpu * cluster.Unit}, Count: 1}
}

// askAll returns what is said to each request in turn, a line for each.
func askAll(spec *cluster.Spec, p policy.Policy, requests ...*cluster.Request) string {
	s := schedulertest.New(spec, p, nil)
	var lines []string
	for _, r := range requests {
		lines = append(lines, s.Ask(0, r).Why)
	}
	return strings.Join(lines, "\n")
}

const (
	tableJSON = `{"placement": "most-utilised", "types": [
		{"name": "small", "states": 9, "admit": true, "except": ["1,0x2", "2,1"], "seats": {"1,0": "0,0"}},
		{"name": "large", "states": 9, "admit": true}]}`
	thresholdJSON = `{"placement": "least-utilised", "rank": 2, "types": [{"name": "small", "admit_below_share": 0.25}]}`
)

func TestTableAndThresholdDecideAsWritten(t *testing.T) {
	// A trace numbers its types in its own way, and may bring others.
	small, unknown := ofCPU("small", 7, 1), ofCPU("unknown", 0, 1)
	for _, c := range []struct {
		rule              policy.Rule
		text, said, words string
	}{
		{&policy.Table{}, tableJSON, `admitted to node-0, which was 0% full
admitted to node-1, which was 0% full
refused because the room is worth more than small pays: the table says so for the state "1,0x2", with the cluster 25% full
admitted to node-0, which was 25% full`, "small: admitted whenever it fits and the cluster has more than 6 cpu free; refused in 2 of the 9 states"},
		{&policy.Threshold{}, thresholdJSON, `admitted to node-0, which was 0% full
refused to keep room: the 2nd least utilised node is 25% full, and small is admitted only below 25%
refused to keep room: the 2nd least utilised node is 25% full, and small is admitted only below 25%
admitted to node-1, which was 0% full`, "small: admitted while that node is less than 25% full.\n  large: admitted whenever it fits."},
	} {
		if err := json.Unmarshal([]byte(c.text), c.rule); err != nil || c.rule.Check(twoNodes()) != nil {
			t.Fatal(err, c.rule.Check(twoNodes()))
		}
		if said := askAll(twoNodes().Cluster, c.rule.New(), small, small, small, unknown); said != c.said {
			t.Errorf("it said\n%s\nand not\n%s", said, c.said)
		}
		if words := c.rule.Describe(twoNodes()); !strings.Contains(words, c.words) {
			t.Errorf("want %q in\n%s", c.words, words)
		}
	}
}

func TestDamagedTablesAndThresholdsAreCaught(t *testing.T) {
	for _, edit := range [][2]string{
		{"1,0x2", "1,0 1,0"}, {"1,0x2", "3,0"}, {"2,1", "2,1,0"}, {"2,1", "5:2,1"}, {"2,1", "2,-1"}, {`"0,0"`, `""`},
		{"large", "small"}, {"large", "huge"}, {`"rank": 2`, `"rank": 0`}, {`"rank": 2`, `"rank": 3`}, {"0.25", "25"},
	} {
		text, rule := tableJSON, policy.Rule(&policy.Table{})
		if !strings.Contains(text, edit[0]) {
			text, rule = thresholdJSON, &policy.Threshold{}
		}
		if err := json.Unmarshal([]byte(strings.Replace(text, edit[0], edit[1], 1)), rule); err != nil || rule.Check(twoNodes()) == nil {
			t.Errorf("changing %s to %s passes the check (%v)", edit[0], edit[1], err)
		}
	}
}

func TestATableIgnoresTheNumbersOfNodes(t *testing.T) {
	s := twoNodes()
	for smalls := range place.NodeID(2) {
		admitAll := &policy.Table{Types: []policy.TableType{{Name: s.Types[0].Type.Text, Admit: true}, {Name: s.Types[1].Type.Text, Admit: true}}}
		driver := schedulertest.New(s.Cluster, admitAll.New(), nil)
		driver.Occupy(1-smalls, &s.Types[1])
		for range 2 {
			driver.Occupy(smalls, &s.Types[0])
		}
		if d := driver.Try(0, &s.Types[0]); d.Seats[0].Node != smalls {
			t.Errorf("it took node %d, and the small ones are on %d", d.Seats[0].Node, smalls)
		}
	}
}

func FuzzTable(f *testing.F) {
	f.Add(tableJSON)
	f.Fuzz(func(t *testing.T, text string) {
		s, table := twoNodes(), &policy.Table{}
		if json.Unmarshal([]byte(text), table) != nil || table.Check(s) != nil {
			return
		}
		if table.Describe(s) == "" || askAll(s.Cluster, table.New(), &s.Types[0], &s.Types[1], &s.Types[0]) == "" {
			t.Error("a table that passes its check has nothing to say")
		}
	})
}
