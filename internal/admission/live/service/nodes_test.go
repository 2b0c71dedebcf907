package service

import (
	"slices"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/inventory"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/fault"
)

func (r *rig) wantNodes(want string) {
	r.t.Helper()
	for range 2 {
		var got []string
		for q := (inventory.Query{Limit: 2}); ; {
			page := must(r.Nodes(r.ctx, q))
			for _, n := range page.Nodes {
				got = append(got, n.Name+":"+string(n.State)+":"+n.Used["cpu"].String()+"/"+n.Capacity["cpu"].String())
			}
			if q.After = page.Next; q.After == "" {
				break
			}
		}
		if strings.Join(got, " ") != want {
			r.t.Fatalf("the nodes are %v, want %s", got, want)
		}
		r.restart()
	}
}

func TestNodesComeAndGo(t *testing.T) {
	r := startFixed(t, twoNodes, keepHalf())
	r.expect("a", dear, ledger.Admitted)
	wantKind(t, failure.Conflict, errorOf(r.SetNodeState(r.ctx, "node-0", ledger.Removed)))
	must(r.SetNodeState(r.ctx, "node-0", ledger.Draining))
	must(r.SetNodeState(r.ctx, "node-1", ledger.Cordoned))
	r.expect("b", dear, ledger.Rejected)

	big := ledger.Shape{Capacity: cpu(64), Labels: map[string]string{"size": "big"}}
	must(r.AddNode(r.ctx, "like", ledger.Shape{}))
	must(r.AddNode(r.ctx, "big", big))
	must(r.AddNode(r.ctx, "big", big))
	wantKind(t, failure.Conflict, errorOf(r.AddNode(r.ctx, "like", big)))
	r.expect("c", catalog.Order{Demand: cpu(1), Selector: "size=big"}, ledger.Admitted)
	r.wantNodes("node-0:draining:4/8 node-1:cordoned:0/8 like:open:0/8 big:open:1/64")

	must(r.Release(r.ctx, "a"))
	must(r.SetNodeState(r.ctx, "like", ledger.Draining))
	must(r.SetNodeState(r.ctx, "node-1", ledger.Open))
	r.wantNodes("node-1:open:0/8 big:open:1/64")

	must(r.AddNode(r.ctx, "node-0", big))
	r.wantNodes("node-1:open:0/8 big:open:1/64 node-0:open:0/64")
	must(r.SetNodeState(r.ctx, "node-0", ledger.Removed))
	r.wantNodes("node-1:open:0/8 big:open:1/64")
}

func TestAMisspeltPoolIsNamed(t *testing.T) {
	r := startFixed(t, twoNodes, &policy.AdmitAll{})
	if _, err := r.AddNode(r.ctx, "extra", ledger.Shape{Pool: "nod"}); err == nil || !strings.Contains(err.Error(), `no pool "nod"`) {
		t.Fatalf("got %v", err)
	}
}

func TestAClusterFileThatWouldLoseARequestIsRefused(t *testing.T) {
	r := start(t, Options{Scenario: scenarioOf(t, twoNodes)})
	r.expect("a", catalog.Order{Demand: cpu(8), Count: 2}, ledger.Admitted)
	r.stop()
	for _, change := range [][2]string{{"count: 2", "count: 1"}, {"cpu: 8", "cpu: 7"}, {"cpu", "cores"}} {
		r.options.Scenario = scenarioOf(t, strings.ReplaceAll(twoNodes, change[0], change[1]))
		if err := r.run(); !fault.IsInput(err) || !strings.Contains(err.Error(), `"a"`) {
			t.Fatalf("with %s: %v", change[1], err)
		}
	}
	r.options.Scenario = scenarioOf(t, "nodes: [{name: node, count: 3, capacity: {disk: 1, memory: 16, cpu: 9}}]")
	r.wantNodesAfterStart("node-0:open:8/9 node-1:open:8/9 node-2:open:0/9")
}

func (r *rig) wantNodesAfterStart(want string) {
	r.t.Helper()
	r.restart()
	r.wantNodes(want)
}

func TestFastestGoesByFreshReports(t *testing.T) {
	r := startFixed(t, strings.Replace(twoNodes, "count: 2", "count: 4", 1), &policy.AdmitAll{})
	report := func(node string, index float64) {
		if err := r.ReportLoad(r.ctx, node, index); err != nil {
			t.Fatal(err)
		}
	}
	wantOn := func(id string, o catalog.Order, nodes ...string) {
		t.Helper()
		if got := r.expect(id, o, ledger.Admitted); !slices.Equal(got.Nodes, nodes) {
			t.Fatalf("%s went to %v (%v), want %v", id, got.Nodes, got.Reasons, nodes)
		}
	}
	report("node-1", 3)
	report("node-2", 1.1)
	report("node-3", 1)
	fast := catalog.Order{Type: "cheap", Fastest: true}
	wantOn("a", fast, "node-3")
	wantOn("b", fast, "node-2") // node-3 has taken work since it reported
	wantOn("c", catalog.Order{Demand: cpu(8), Count: 2, Fastest: true}, "node-1", "node-0")
	r.pass(place.StaleReport)
	wantOn("d", fast, "node-2")
	report("node-3", 50)
	wantOn("e", fast, "node-3")
	wantOn("f", cheap, "node-2")
}

func TestFastestIsStillAdmittedByValue(t *testing.T) {
	r := startFixed(t, twoNodes, keepHalf())
	r.expect("a", catalog.Order{Type: "dear", Count: 2}, ledger.Admitted)
	if err := r.ReportLoad(r.ctx, "node-1", 1); err != nil {
		t.Fatal(err)
	}
	r.expect("b", catalog.Order{Type: "cheap", Fastest: true}, ledger.Rejected)
}

func TestAPolicyForFixedNodesRefusesALedgerWithAddedOnes(t *testing.T) {
	s := scenarioOf(t, twoNodes)
	general, byType := fixed(s, &policy.AdmitAll{}), fixed(s, &policy.Threshold{Rank: 1})
	r := start(t, Options{Scenario: s, Policy: general})
	must(r.AddNode(r.ctx, "new", ledger.Shape{}))
	r.stop()
	r.options.Policy = byType
	if err := r.run(); err == nil || !strings.Contains(err.Error(), `"new" has been added`) {
		t.Fatalf("starting gave %v", err)
	}
	r.options.Policy = general
	r.restart()
	must(r.SetNodeState(r.ctx, "new", ledger.Removed))
	r.options.Policy = byType
	r.restart()
}
