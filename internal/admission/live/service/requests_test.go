package service

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
)

var cheap, dear = catalog.Order{Type: "cheap"}, catalog.Order{Type: "dear"}

func TestARepeatDecidesNothingUntilTheIDIsForgotten(t *testing.T) {
	r := startFixed(t, twoNodes, &policy.AdmitAll{})
	first := r.expect("a", dear, ledger.Admitted)
	r.restart()
	if again := r.expect("a", dear, ledger.Admitted); again.Position != first.Position || must(r.Status(r.ctx)).Running != 1 {
		t.Fatalf("the repeat was decided anew: %+v", again)
	}
	wantKind(t, failure.Conflict, errorOf(r.Submit(r.ctx, "a", cheap)))

	must(r.Release(r.ctx, "a"))
	must(r.Release(r.ctx, "a"))
	r.restart()
	r.pass(DefaultRemember)
	r.expect("a", dear, ledger.Released)
	wantKind(t, failure.Conflict, errorOf(r.Submit(r.ctx, "a", cheap)))
	r.pass(1)
	wantKind(t, failure.NotFound, errorOf(r.Request(r.ctx, "a", 0)))
	r.expect("a", cheap, ledger.Admitted)
}

func TestDigestsAreStable(t *testing.T) {
	price := 0.5
	o := catalog.Order{Type: "t", Customer: "c", Selector: "a=b", Demand: cpu(1), PricePerHour: &price, Count: 2, DeclaredLifetime: 3, Patience: 4, ExpiresAfter: 5, Fastest: true}
	if got := o.Digest(); got != -2498889629455024504 {
		t.Fatalf("the digest is %d; with it changed, a repeat across an upgrade would be a conflict", got)
	}
}

func TestConcurrentCallersNeverOverfill(t *testing.T) {
	r := startFixed(t, twoNodes, &policy.AdmitAll{})
	var group sync.WaitGroup
	answers := make([]view.Request, 200)
	for i := range answers {
		group.Go(func() { answers[i] = must(r.Submit(r.ctx, strconv.Itoa(i/2), cheap)) })
	}
	group.Wait()
	admitted := 0
	for i := 0; i < len(answers); i += 2 {
		if answers[i].Position != answers[i+1].Position {
			t.Fatalf("one id was decided twice: %+v and %+v", answers[i], answers[i+1])
		}
		admitted += len(answers[i].Nodes)
	}
	if admitted != 8 {
		t.Fatalf("%d were admitted where 8 fit", admitted)
	}
}

func TestADryRunChangesNothing(t *testing.T) {
	r := startFixed(t, twoNodes, keepHalf())
	before := must(r.Status(r.ctx))
	if got := must(r.Try(r.ctx, "a", dear)); got.Status != ledger.Admitted || got.Position != 0 {
		t.Fatalf("got %+v", got)
	}
	if after := must(r.Status(r.ctx)); after.Position != before.Position || after.Used["cpu"] != 0 {
		t.Fatalf("the status went from %+v to %+v", before, after)
	}
	wantKind(t, failure.NotFound, errorOf(r.Request(r.ctx, "a", 0)))
}

func TestADryRunKeepsNoName(t *testing.T) {
	r := startFixed(t, twoNodes, keepHalf())
	r.expect("half", catalog.Order{Type: "dear", Count: 2}, ledger.Admitted)
	var tried view.Request
	var order catalog.Order
	for i := range 5 {
		order = catalog.Order{Type: fmt.Sprint("type ", i), Customer: fmt.Sprint("customer ", i), Demand: cpu(1), PricePerHour: new(0.1)}
		tried = must(r.Try(r.ctx, "a", order))
	}
	if types := len(r.catalog().Types.Names()); types > 3 {
		t.Errorf("there are %d types", types)
	}
	if got := r.expect("a", order, ledger.Rejected); tried.Status != got.Status || tried.Type != got.Type || tried.Customer != got.Customer {
		t.Errorf("the dry run gave %+v, and the real one %+v", tried, got)
	}
}

func TestExpiryHappensAtItsOwnInstantEvenDuringAnOutage(t *testing.T) {
	r := startFixed(t, twoNodes, &policy.AdmitAll{})
	r.expect("a", catalog.Order{Demand: cpu(8), Count: 2, ExpiresAfter: cluster.Hour}, ledger.Admitted)
	r.pass(cluster.Hour - 1)
	r.expect("b", cheap, ledger.Rejected)
	r.stop()
	r.pass(5 * cluster.Hour)
	r.restart()
	r.expect("c", cheap, ledger.Admitted)
	if got := must(r.Request(r.ctx, "a", 0)); got.Status != ledger.Released || got.EndedAt != view.Time(monday+cluster.Hour) {
		t.Fatalf("got %+v", got)
	}
}

func TestBadOrdersNameTheirCause(t *testing.T) {
	r := startFixed(t, twoNodes, &policy.AdmitAll{})
	nan := math.NaN()
	for cause, o := range map[string]catalog.Order{
		"asks for nothing":  {},
		"no demand for":     {Type: "cheep"},
		`no resource "gpu"`: {Demand: ledger.Amounts{"gpu": 1}},
		"given twice":       {Demand: ledger.Amounts{"cpu": 1, "CPU": 1}},
		"count must":        {Type: "cheap", Count: catalog.MaxCopies + 1},
		"price_per_hour":    {Type: "cheap", PricePerHour: &nan},
		"control":           {Type: "cheap", Customer: "a\x00"},
		"LABEL=VALUE":       {Type: "cheap", Selector: "zone"},
	} {
		_, err := r.Submit(r.ctx, "a", o)
		if wantKind(t, failure.Invalid, err); !strings.Contains(err.Error(), cause) {
			t.Errorf("%q lacks %q", err, cause)
		}
	}
	wantKind(t, failure.Invalid, errorOf(r.Submit(r.ctx, strings.Repeat("a", catalog.MaxIDBytes+1), cheap)))
}

func TestResizing(t *testing.T) {
	r := startFixed(t, twoNodes, keepHalf())
	r.expect("a", cheap, ledger.Admitted)
	r.expect("b", dear, ledger.Admitted)
	wantKind(t, failure.Conflict, errorOf(r.Resize(r.ctx, "a", cpu(5), nil)))
	if got := must(r.Resize(r.ctx, "a", cpu(4), nil)); got.PricePerHour != 2 || got.Demand["memory"] != 2*cluster.Unit {
		t.Fatalf("got %+v", got)
	}
	must(r.Resize(r.ctx, "a", cpu(1), nil))
	r.expect("c", catalog.Order{Type: "dear", Demand: cpu(8)}, ledger.Admitted)
	_, err := r.Resize(r.ctx, "a", cpu(2), nil)
	if wantKind(t, failure.Conflict, err); !strings.Contains(err.Error(), "free") {
		t.Fatalf("the policy's reason is missing from %q", err)
	}
	r.restart()
	if used := must(r.Node(r.ctx, "node-0")).Used["cpu"]; used != 5*cluster.Unit {
		t.Fatalf("%s cpu are in use, want 5", used)
	}
	must(r.Release(r.ctx, "a"))
	wantKind(t, failure.Conflict, errorOf(r.Resize(r.ctx, "a", cpu(1), nil)))
}

func TestAResizedRequestKeepsItsDevices(t *testing.T) {
	r := startFixed(t, "nodes: [{name: g, count: 1, capacity: {gpu: 4}, devices: [gpu]}]", &policy.AdmitAll{})
	gpus := func(quarters cluster.Amount) ledger.Amounts {
		return ledger.Amounts{"gpu": quarters * cluster.Unit / 4}
	}
	r.expect("a", catalog.Order{Demand: gpus(2)}, ledger.Admitted)
	r.expect("b", catalog.Order{Demand: gpus(1)}, ledger.Admitted)
	r.expect("c", catalog.Order{Demand: gpus(4)}, ledger.Admitted)
	wantKind(t, failure.Conflict, errorOf(r.Resize(r.ctx, "a", gpus(4), nil))) // it would have to move
	must(r.Release(r.ctx, "a"))
	must(r.Release(r.ctx, "b"))
	r.restart()
	if got := must(r.Resize(r.ctx, "c", gpus(8), nil)); !slices.Equal(got.Devices[0], []int{0, 1}) {
		t.Fatalf("it has the devices %v", got.Devices)
	}
}

func TestListingPagesAndFilters(t *testing.T) {
	r := startFixed(t, twoNodes, &policy.AdmitAll{})
	for i := range 7 {
		must(r.Submit(r.ctx, strconv.Itoa(i), dear))
	}
	var ids []string
	for f := (ledger.Filter{Status: ledger.Admitted, Limit: 3}); ; {
		page := must(r.Requests(r.ctx, f))
		for _, request := range page.Requests {
			ids = append(ids, request.ID)
		}
		if page.Next == "" {
			break
		}
		f.Before = new(must(strconv.ParseInt(page.Next, 10, 64)))
	}
	if got := strings.Join(ids, ""); got != "3210" {
		t.Fatalf("listed %s", got)
	}
}

func TestRetentionRemovesOnlyWhatHasEnded(t *testing.T) {
	r := startFixed(t, twoNodes, &policy.AdmitAll{})
	r.expect("stays", cheap, ledger.Admitted)
	r.expect("goes", catalog.Order{Type: "cheap", ExpiresAfter: 1}, ledger.Admitted)
	r.pass(DefaultRetention + cluster.Hour)
	r.restart()
	r.pass(doubtSpan)
	if rows := r.rowsAfterPruning(); rows != 1 {
		t.Fatalf("%d rows are left", rows)
	}
	r.restart()
	if got := r.statusOf("stays"); got != ledger.Admitted {
		t.Fatalf("the live request is %s", got)
	}
}

func TestAnOrderTakesAPodSlotUnasked(t *testing.T) {
	const threeSlots = `
nodes: [{name: node, count: 1, capacity: {cpu: 64, pods: 3}}]
types:
  - {name: web, demand: {cpu: 1}}
  - {name: priced, price_per_hour: 1}
  - {name: daemon, demand: {cpu: 1, pods: 0}}
`
	r := startFixed(t, threeSlots, &policy.AdmitAll{})
	r.expect("a", catalog.Order{Demand: cpu(1)}, ledger.Admitted)
	r.expect("b", catalog.Order{Type: "web"}, ledger.Admitted)
	r.expect("c", catalog.Order{Type: "priced", Demand: cpu(1)}, ledger.Admitted)
	must(r.Resize(r.ctx, "a", cpu(2), nil))
	r.expect("d", catalog.Order{Demand: cpu(1)}, ledger.Rejected)
	r.expect("e", catalog.Order{Type: "daemon"}, ledger.Admitted)
	r.expect("f", catalog.Order{Demand: ledger.Amounts{"cpu": cluster.Unit, "Pods": 0}}, ledger.Admitted)
	wantKind(t, failure.Invalid, errorOf(r.Submit(r.ctx, "g", catalog.Order{Type: "priced"})))
}
