package service

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
)

var wholeCluster = catalog.Order{Demand: cpu(8), Count: 2}

func patient(o catalog.Order, patience cluster.Millis) catalog.Order {
	o.Patience, o.Customer = patience, "acme"
	return o
}

func TestAWaitingRequestSurvivesARestartAndAnswersItsPoll(t *testing.T) {
	r := startFixed(t, twoNodes, &policy.AdmitAll{})
	r.expect("full", wholeCluster, ledger.Admitted)
	r.expect("a", patient(dear, cluster.Hour), ledger.Waiting)
	r.expect("too large", patient(catalog.Order{Demand: cpu(9)}, cluster.Hour), ledger.Rejected)
	r.restart()
	if got := must(r.Request(r.ctx, "a", time.Millisecond)); got.Status != ledger.Waiting || must(r.Status(r.ctx)).Waiting != 1 {
		t.Fatalf("got %+v", got)
	}
	wantKind(t, failure.Conflict, errorOf(r.Resize(r.ctx, "a", cpu(1), nil)))
	answer := make(chan view.Request)
	go func() { answer <- must(r.Request(r.ctx, "a", MaxWait)) }()
	r.pass(10 * cluster.Minute)
	must(r.Release(r.ctx, "full"))
	if got := <-answer; got.Status != ledger.Admitted || got.StartedAt != view.Time(monday+10*cluster.Minute) {
		t.Fatalf("got %+v", got)
	}
	r.pass(cluster.Hour)
	r.restart()
	r.eventually("the waits of the type and the customer", func() bool {
		waits := must(r.Overview(r.ctx, 1)).Waits
		return len(waits) == 2 && waits[0].Type == "dear" && waits[1].Customer == "acme" && waits[1].MeanSec == 600
	})
}

func TestPatienceEndsAndAWaitCanBeCalledOff(t *testing.T) {
	r := startFixed(t, twoNodes, &policy.AdmitAll{})
	r.expect("full", wholeCluster, ledger.Admitted)
	r.expect("a", patient(dear, cluster.Minute), ledger.Waiting)
	r.expect("b", patient(dear, cluster.Forever), ledger.Waiting)
	r.expect("c", patient(dear, cluster.Forever), ledger.Waiting)
	must(r.Release(r.ctx, "b"))
	r.pass(cluster.Minute + 1)
	if got := must(r.Request(r.ctx, "a", MaxWait)); got.Status != ledger.Rejected || !strings.Contains(got.Reasons[0], "patience") {
		t.Fatalf("got %+v", got)
	}
	r.restart()
	must(r.AddNode(r.ctx, "new", ledger.Shape{}))
	if b, c := r.statusOf("b"), r.statusOf("c"); b != ledger.Released || c != ledger.Admitted {
		t.Fatalf("b is %s and c is %s", b, c)
	}
	if got := must(r.Overview(r.ctx, 1)).Types[0]; got.Requests != 3 || got.NoRoom != 1 || got.AdmitAllRejected != 1 {
		t.Fatalf("got %+v", got)
	}
}

func TestNobodyStartsDuringAnOutage(t *testing.T) {
	r := startFixed(t, twoNodes, &policy.AdmitAll{})
	r.expect("full", catalog.Order{Demand: cpu(8), Count: 2, ExpiresAfter: cluster.Minute}, ledger.Admitted)
	r.expect("a", patient(catalog.Order{Type: "dear", ExpiresAfter: cluster.Minute}, cluster.Forever), ledger.Waiting)
	r.stop()
	r.pass(cluster.Hour)
	r.restart()
	if got := must(r.Request(r.ctx, "a", 0)); got.Status != ledger.Admitted || got.StartedAt != view.Time(monday+cluster.Hour) {
		t.Fatalf("got %+v", got)
	}
}

func TestACounterfactualThatStartsLateRunsForTheRealLifetime(t *testing.T) {
	s := scenarioOf(t, twoNodes)
	r := start(t, Options{Scenario: s, Policy: fixed(s, keepHalf()), Shadow: true})
	r.expect("a", catalog.Order{Type: "dear", Count: 2, ExpiresAfter: 30 * cluster.Minute}, ledger.Admitted)
	if got := r.expect("b", patient(catalog.Order{Type: "cheap", ExpiresAfter: cluster.Hour}, cluster.Hour), ledger.Admitted); got.Shadow != "waiting" {
		t.Fatalf("got %+v", got)
	}
	r.pass(cluster.Hour)
	r.wantRevenue(10.5, 11)
	r.pass(5 * cluster.Hour)
	r.wantRevenue(11, 11)
}

func TestPromisesAreKeptAcrossRestarts(t *testing.T) {
	r := startFixed(t, twoNodes+"customers: [{name: acme, max_rejected_share: {day: 25%}, rejection_penalty: 0.00001}]\n", keepHalf())
	r.expect("half", catalog.Order{Type: "dear", Count: 2}, ledger.Admitted)
	rejected := 0
	for i := range 200 {
		if i%30 == 0 {
			r.restart()
		}
		r.pass(cluster.Minute)
		if must(r.Submit(r.ctx, strconv.Itoa(i), catalog.Order{Type: "cheap", Customer: "acme", ExpiresAfter: cluster.Second})).Status == ledger.Rejected {
			rejected++
		}
	}
	r.expect("other", cheap, ledger.Rejected)
	r.restart()
	o := must(r.Overview(r.ctx, 1))
	if got := o.Promises[0]; rejected == 0 || rejected > 50 || got.Requests != 200 || got.Rejected != int64(rejected) || !got.Kept || o.Penalties < 0.0000099*float64(rejected) {
		t.Fatalf("%d were rejected, with penalties of %g: %+v", rejected, o.Penalties, got)
	}
}

func TestAPromiseCountsHoweverManyCustomersCameBefore(t *testing.T) {
	r := startFixed(t, twoNodes+"customers: [{name: acme, max_rejected_share: 25%}]\n", keepHalf())
	for i := range 1 << 16 { // as many as the catalog keeps
		must(r.catalog().Prepare("other", &catalog.Order{Type: "cheap", Customer: strconv.Itoa(i)}))
	}
	r.expect("a", catalog.Order{Type: "cheap", Customer: "acme"}, ledger.Admitted)
	if got := must(r.Overview(r.ctx, 1)).Promises[0]; got.Requests != 1 {
		t.Fatalf("got %+v", got)
	}
}

func TestHeadroomStaysFree(t *testing.T) {
	r := startFixed(t, twoNodes+"headroom_nodes: 1\n", &policy.Reserve{Prices: []float64{1, 0}, StayHours: 1, Tiers: []policy.Tier{{}}})
	r.expect("a", catalog.Order{Type: "dear", Count: 2}, ledger.Admitted)
	if got := r.expect("b", dear, ledger.Rejected); !strings.Contains(got.Reasons[0], "headroom") {
		t.Fatalf("got %+v", got)
	}
}

func TestGrowthLeavesTheRoomThatIsKeptForOneThatWaits(t *testing.T) {
	r := startFixed(t, "nodes: [{name: node, count: 1, capacity: {cpu: 8}}]", &policy.AdmitAll{})
	r.expect("short", catalog.Order{Demand: cpu(4), DeclaredLifetime: cluster.Hour}, ledger.Admitted)
	r.expect("long", catalog.Order{Demand: cpu(1), DeclaredLifetime: cluster.Day}, ledger.Admitted)
	r.expect("waits", patient(catalog.Order{Demand: cpu(6)}, cluster.Day), ledger.Waiting)
	wantKind(t, failure.Conflict, errorOf(r.Resize(r.ctx, "long", cpu(3), nil)))
	must(r.Resize(r.ctx, "long", cpu(2), nil))
	must(r.Resize(r.ctx, "short", cpu(6), nil)) // it will have gone by then
	must(r.Release(r.ctx, "short"))
	if got := r.statusOf("waits"); got != ledger.Admitted {
		t.Fatalf("the one that waited is %s", got)
	}
}
