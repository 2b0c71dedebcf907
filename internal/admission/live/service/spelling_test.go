package service

import (
	"fmt"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/reconcile"
	"github.com/usher/usher/internal/admission/live/view"
)

const withQuotas = threeHosts + `
customers:
  - {name: Acme, quota: {cpu: 6}}
  - {name: few, max_running: 2}
  - {name: twin}
  - {name: TWIN}
other_customers: {limit: {cpu: 4}}
`

func TestACustomerInAnotherLetterCaseKeepsItsQuota(t *testing.T) {
	r := startFixed(t, withQuotas, &policy.AdmitAll{})
	for _, spellings := range [][2]string{{"ACME", "Acme"}, {"Unlisted", "Unlisted"}} {
		first, known := spellings[0], spellings[1]
		got := r.expect(first, catalog.Order{Type: "DEAR", Customer: first}, ledger.Admitted)
		if got.Type != "dear" || got.PricePerHour != 10 || got.Customer != known {
			t.Errorf("got %+v", got)
		}
		r.restart()
		other := strings.ToLower(first)
		if got := r.expect(other, catalog.Order{Type: "dear", Customer: other}, ledger.Rejected); !strings.Contains(got.Reasons[0], known) {
			t.Errorf("got %v", got.Reasons)
		}
		if page := must(r.Requests(r.ctx, ledger.Filter{Type: "Dear", Customer: other})); len(page.Requests) != 2 {
			t.Errorf("the filter finds %+v", page)
		}
	}
	r.expect("exact", catalog.Order{Type: "cheap", Customer: "TWIN"}, ledger.Admitted)
	wantKind(t, failure.Invalid, errorOf(r.Submit(r.ctx, "either", catalog.Order{Type: "cheap", Customer: "Twin"})))
}

func TestRequestsStoredInAnotherLetterCaseAreStillFound(t *testing.T) {
	const twins = "\ncustomers: [{name: acme, rejection_penalty: 1}, {name: ACME}, {name: twin}, {name: TWIN}]\n"
	r, reload := startReloading(t, threeHosts+twins)
	for _, name := range []string{"acme", "ACME", "twin", "TWIN"} {
		r.expect(name, catalog.Order{Type: "cheap", Customer: name}, ledger.Admitted)
	}
	must(reload(threeHosts + strings.Replace(twins, "{name: ACME}, ", "", 1)))
	for name, want := range map[string]int{"acme": 2, "ACME": 2, "twin": 1, "TWIN": 1} {
		listed, running := must(r.Requests(r.ctx, ledger.Filter{Customer: name})).Requests, must(r.Customer(r.ctx, name)).Running
		if len(listed) != want || running != want {
			t.Errorf("%s has %d listed and %d running, want %d", name, len(listed), running, want)
		}
	}

	r.expect("ended", catalog.Order{Type: "Odd", Demand: cpu(1)}, ledger.Admitted)
	must(r.Release(r.ctx, "ended"))
	r.restart()
	r.expect("later", catalog.Order{Type: "odd", Demand: cpu(1)}, ledger.Admitted)
	if page := must(r.Requests(r.ctx, ledger.Filter{Type: "Odd"})); len(page.Requests) != 2 {
		t.Errorf("the filter finds %+v", page)
	}
}

func TestAHostInAnotherLetterCaseIsTheSameHost(t *testing.T) {
	r := startFixed(t, threeHosts, &policy.AdmitAll{})
	r.expect("x", catalog.Order{Type: "cheap", Nodes: []string{"A"}}, ledger.Admitted)
	must(0, r.move("x", "B"))
	list := reconcile.List{AsOf: r.instant(), VMs: []reconcile.VM{
		{ID: "x", Order: catalog.Order{Type: "CHEAP", Nodes: []string{"B"}}}, {ID: "y", Order: catalog.Order{Type: "Dear", Nodes: []string{"C"}}},
	}}
	if d := must(r.Reconcile(r.ctx, list)); d.Matched != 1 || d.Added != 1 {
		t.Errorf("got %+v", d)
	}
	r.wantBookings("x:b:2 y:c:4")
	if page := must(r.Requests(r.ctx, ledger.Filter{Node: "C"})); len(page.Requests) != 1 {
		t.Errorf("the filter finds %+v", page)
	}
	if e := must(r.DeclareDead(r.ctx, "B")); e.Node.Name != "b" || len(e.Moved) != 1 {
		t.Errorf("got %+v", e)
	}
	must(r.AddNode(r.ctx, "New", ledger.Shape{Capacity: cpu(8)}))
	must(r.AddNode(r.ctx, "new", ledger.Shape{Capacity: cpu(8)}))
	if node := must(r.SetNodeState(r.ctx, "NEW", ledger.Cordoned)); node.Name != "New" || must(r.Status(r.ctx)).Nodes != 4 {
		t.Errorf("got %+v", node)
	}
}

func TestAQuoteHeedsQuotas(t *testing.T) {
	r := startFixed(t, withQuotas, &policy.AdmitAll{})
	for customer, room := range map[string]int{"acme": 3, "few": 2, "newcomer": 2} {
		order := catalog.Order{Type: "cheap", Customer: customer}
		for left := room; left >= 0; left-- {
			q, tried := must(r.Quote(r.ctx, order)), must(r.Try(r.ctx, "try", order))
			got := must(r.Submit(r.ctx, fmt.Sprint(customer, left), order))
			fits := left > 0
			if q.Fits != left || q.Admitted != fits || (q.LowestPrice != nil) != fits || (got.Status == ledger.Admitted) != fits || tried.Status != got.Status {
				t.Errorf("with room for %d of %s, the quote is %+v, a dry run %s and the order %s", left, customer, q, tried.Status, got.Status)
			}
		}
	}
	tooLarge := catalog.Order{Demand: cpu(5), Customer: "never seen"}
	if q := must(r.Quote(r.ctx, tooLarge)); q.Admitted || q.Fits != 0 || !strings.Contains(q.Reasons[0], "limit of 4 cpu") {
		t.Errorf("got %+v", q)
	}
}

func TestAListGivesAVMItsNewType(t *testing.T) {
	r := startFixed(t, threeHosts, &policy.AdmitAll{})
	r.expect("x", catalog.Order{Demand: ledger.Amounts{"cpu": cluster.Unit}, PricePerHour: new(0.5), Nodes: []string{"a"}}, ledger.Admitted)
	for _, step := range []struct {
		listed catalog.Order
		want   string
	}{
		{catalog.Order{Type: "m1.tiny"}, "1cpu at 0.5"}, // a name alone, which the cluster file lacks
		{catalog.Order{Demand: ledger.Amounts{"cpu": 2 * cluster.Unit, "memory": 2 * cluster.Unit}}, "2cpu-2GiB at 1"},
		{catalog.Order{PricePerHour: new(3.0), Type: "m1.large", Demand: cpu(3)}, "m1.large at 3"},
		{catalog.Order{Type: "dear"}, "dear at 10"},
		{catalog.Order{Type: "cheap"}, "cheap at 1"},
	} {
		step.listed.Nodes = []string{"a"}
		must(r.Reconcile(r.ctx, reconcile.List{AsOf: r.instant(), VMs: []reconcile.VM{{ID: "x", Order: step.listed}}}))
		r.restart()
		if x := must(r.Request(r.ctx, "x", 0)); fmt.Sprint(x.Type, " at ", x.PricePerHour) != step.want {
			t.Fatalf("it is %s at %g, want %s", x.Type, x.PricePerHour, step.want)
		}
	}
}

func TestANewVMWithNoMemoryRefusesTheList(t *testing.T) {
	r := startFixed(t, threeHosts, &policy.AdmitAll{})
	list := listOf(r.instant(), "x:a:1 y:b:2")
	delete(list.VMs[1].Demand, "memory")
	if _, err := r.Reconcile(r.ctx, list); !failure.Is(err, failure.Invalid) || !strings.Contains(err.Error(), "--map memory=COLUMN") {
		t.Fatalf("got %v", err)
	}
	r.wantBookings("")
}

func TestAListMovesNothingBackOntoADeadNode(t *testing.T) {
	r := startFixed(t, threeHosts, &policy.AdmitAll{})
	r.expect("moved", runningOn(1, "a"), ledger.Admitted)
	r.expect("ended", runningOn(1, "a"), ledger.Admitted)
	to := must(r.DeclareDead(r.ctx, "a")).Moved[0].Nodes[0]
	must(r.Release(r.ctx, "ended"))
	r.restart()

	const stale = "moved:a:1 ended:a:1 unknown:a:1"
	if d := must(r.Reconcile(r.ctx, listOf(r.instant(), stale))); d.OnDeadNodes != 2 || d.Added != 1 || d.Changes[0].Kind != view.OnDeadNode {
		t.Errorf("got %+v", d)
	}
	r.wantBookings("moved:" + to + ":1 unknown:a:1") // which is stranded, until the node is declared dead again

	must(r.SetNodeState(r.ctx, "a", ledger.Open))
	must(r.Reconcile(r.ctx, listOf(r.instant(), stale)))
	r.wantBookings("ended:a:1 moved:a:1 unknown:a:1")
}
