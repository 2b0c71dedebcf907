package service

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/inventory"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/reconcile"
	"github.com/usher/usher/internal/admission/live/requests"
	"github.com/usher/usher/internal/admission/live/view"
)

const threeHosts = `
nodes:
  - {names: [a, b, c], capacity: {cpu: 8, memory: 16}}
types:
  - {name: cheap, demand: {cpu: 2, memory: 2}, price_per_hour: 1}
  - {name: dear, demand: {cpu: 4, memory: 4}, price_per_hour: 10}
`

func runningOn(cores cluster.Amount, nodes ...string) catalog.Order {
	return catalog.Order{Demand: cpu(cores), Nodes: nodes}
}

// wantBookings checks what each running request has where, as in "x:a:2 y:b:4".
func (r *rig) wantBookings(want string) {
	r.t.Helper()
	var got []string
	used := map[string]cluster.Amount{}
	for _, request := range must(r.Requests(r.ctx, ledger.Filter{Status: ledger.Admitted})).Requests {
		got = append(got, fmt.Sprintf("%s:%s:%s", request.ID, strings.Join(request.Nodes, "+"), request.Demand["cpu"]))
		for _, node := range request.Nodes {
			used[node] += request.Demand["cpu"]
		}
	}
	slices.Sort(got)
	if strings.Join(got, " ") != want {
		r.t.Fatalf("the ledger has %v, want %s", got, want)
	}
	for _, node := range must(r.Nodes(r.ctx, inventory.Query{})).Nodes {
		if node.Used["cpu"] != used[node.Name] || node.Overfull != (used[node.Name] > node.Capacity["cpu"]) {
			r.t.Fatalf("%+v, but the ledger has %s cpu there", node, used[node.Name])
		}
	}
}

func (r *rig) move(id string, nodes ...string) error {
	return errorOf(r.Move(r.ctx, id, requests.Fact{Nodes: nodes}))
}

func TestFactsAreKeptWhateverThePolicySays(t *testing.T) {
	r := startFixed(t, twoNodes, keepHalf())
	r.expect("x", runningOn(6, "node-1"), ledger.Admitted)
	r.expect("y", catalog.Order{Type: "cheap", Nodes: []string{"node-1", "node-1"}}, ledger.Admitted)
	must(r.Try(r.ctx, "dry", runningOn(1, "node-0")))
	r.restart()
	r.wantBookings("x:node-1:6 y:node-1+node-1:2")
	if status := must(r.Status(r.ctx)); status.OverfullNodes != 1 {
		t.Errorf("%d nodes are overfull, want 1", status.OverfullNodes)
	}
	memory := catalog.Order{Demand: ledger.Amounts{"memory": cluster.Unit}, PricePerHour: new(100.0)}
	if got := must(r.Try(r.ctx, "m", memory)); !slices.Equal(got.Nodes, []string{"node-0"}) {
		t.Errorf("a request for memory alone goes to %v", got.Nodes)
	}
	must(0, r.move("x", "node-0"))
	r.expect("x", runningOn(6, "node-1"), ledger.Admitted) // a late repeat does not move it back
	wantKind(t, failure.Conflict, errorOf(r.Submit(r.ctx, "x", runningOn(6, "node-0"))))
	wantKind(t, failure.Invalid, r.move("x", "nowhere"))
	wantKind(t, failure.Invalid, r.move("y", "node-0"))
	wantKind(t, failure.NotFound, r.move("unknown", "node-0"))
	wantKind(t, failure.Invalid, errorOf(r.Submit(r.ctx, "z", runningOn(1, "nowhere"))))
	r.restart()
	r.wantBookings("x:node-0:6 y:node-1+node-1:2")
}

func TestAFactMayFollowTheAnswer(t *testing.T) {
	r := startFixed(t, threeHosts, &policy.AdmitAll{})
	r.expect("all", catalog.Order{Demand: cpu(8), Count: 3}, ledger.Admitted)
	r.expect("refused", catalog.Order{Demand: cpu(1)}, ledger.Rejected)
	r.expect("waits", catalog.Order{Demand: cpu(2), Patience: cluster.Hour}, ledger.Waiting)
	r.expect("refused", runningOn(1, "b"), ledger.Admitted)
	must(0, r.move("waits", "c"))
	must(r.Release(r.ctx, "all"))
	wantKind(t, failure.Conflict, r.move("all", "a", "b", "c"))
	must(0, r.move("refused", "a"))
	r.expect("refused", runningOn(1, "b"), ledger.Admitted)
	r.restart()
	r.expect("refused", catalog.Order{Demand: cpu(1)}, ledger.Admitted)
	r.wantBookings("refused:a:1 waits:c:2")
}

// listOf reads VMs as wantBookings writes them.
func listOf(asOf cluster.Millis, vms string) reconcile.List {
	list := reconcile.List{AsOf: asOf}
	for vm := range strings.FieldsSeq(vms) {
		parts := strings.Split(vm, ":")
		cores := cluster.Amount(must(strconv.Atoi(parts[2])))
		order := runningOn(cores, strings.Split(parts[1], "+")...)
		order.Demand["memory"] = 0
		list.VMs = append(list.VMs, reconcile.VM{ID: parts[0], Order: order})
	}
	return list
}

// instant returns a time between what has happened and what is to come.
func (r *rig) instant() cluster.Millis {
	r.pass(2 * cluster.Second)
	return cluster.Millis(r.clock.Load()) - cluster.Second
}

func TestReconcilingMendsDriftAndLeavesWhatIsNewer(t *testing.T) {
	r := startFixed(t, threeHosts, &policy.AdmitAll{})
	for _, id := range []string{"same", "moved", "grown", "gone", "movedSince", "endedSince", "endedBefore"} {
		r.expect(id, runningOn(1, "a"), ledger.Admitted)
	}
	must(r.Release(r.ctx, "endedBefore"))
	list := listOf(r.instant(), "same:a:1 moved:b:1 grown:a:7 movedSince:a:1 endedSince:a:1 endedBefore:c:1 lost:b:2 overtaken:c:1")
	r.expect("new", runningOn(1, "c"), ledger.Admitted)
	must(0, r.move("movedSince", "c"))
	must(r.Release(r.ctx, "endedSince"))
	wantKind(t, failure.NotFound, errorOf(r.Release(r.ctx, "overtaken")))
	r.restart()

	list.DryRun = true
	before := must(r.Status(r.ctx)).Position
	planned := must(r.Reconcile(r.ctx, list))
	if position := must(r.Status(r.ctx)).Position; position != before {
		t.Fatalf("a dry run took the ledger from %d to %d", before, position)
	}
	list.DryRun, planned.DryRun = false, false
	d := must(r.Reconcile(r.ctx, list))
	if got := []int{d.Matched, d.Added, d.Moved, d.Resized, d.Released, d.Newer}; !slices.Equal(got, []int{1, 2, 1, 1, 1, 4}) || !reflect.DeepEqual(d, planned) {
		t.Fatalf("the drift is %+v, and the dry run's %+v", d, planned)
	}
	const want = "endedBefore:c:1 grown:a:7 lost:b:2 moved:b:1 movedSince:c:1 new:c:1 same:a:1"
	r.wantBookings(want)
	r.expect("lost", catalog.Order{Type: "cheap"}, ledger.Admitted) // its order comes after all
	r.restart()
	if again := must(r.Reconcile(r.ctx, list)); again.Matched != 5 {
		t.Fatalf("a repeat gives %+v", again)
	}
	r.wantBookings(want)
}

func TestAListedTypeGivesItsSize(t *testing.T) {
	r := startFixed(t, threeHosts, &policy.AdmitAll{})
	r.expect("x", catalog.Order{Type: "cheap", Nodes: []string{"a"}}, ledger.Admitted)
	wantSize := func(listed catalog.Order, want string) {
		t.Helper()
		listed.Nodes = []string{"a"}
		must(r.Reconcile(r.ctx, reconcile.List{AsOf: r.instant(), VMs: []reconcile.VM{{ID: "x", Order: listed}}}))
		x := must(r.Request(r.ctx, "x", 0))
		if got := fmt.Sprintf("%s cpu, %s memory, at %g", x.Demand["cpu"], x.Demand["memory"], x.PricePerHour); got != want {
			t.Fatalf("listed as %s with %v, it has %s, want %s", listed.Type, listed.Demand, got, want)
		}
	}
	wantSize(catalog.Order{Type: "dear"}, "4 cpu, 4 memory, at 10")
	wantSize(catalog.Order{Type: "cheap"}, "2 cpu, 2 memory, at 1")
	wantSize(catalog.Order{Type: "dear", Demand: ledger.Amounts{"CPU": 5 * cluster.Unit}}, "5 cpu, 4 memory, at 10")
	wantSize(catalog.Order{Type: "dear"}, "5 cpu, 4 memory, at 10") // a size of its own stays
}

func TestAListDoesNotUndoAMoveThatAwaitsANotice(t *testing.T) {
	s := scenarioOf(t, twoNodes)
	r := start(t, Options{Scenario: s, Policy: fixed(s, &policy.AdmitAll{}), EvictionNotice: cluster.Minute})
	victim := spot(8)
	victim.Nodes = []string{"node-1"}
	r.expect("spot", victim, ledger.Admitted)
	r.expect("x", runningOn(8, "node-0"), ledger.Admitted)
	must(r.DeclareDead(r.ctx, "node-0"))
	must(r.Reconcile(r.ctx, listOf(r.instant(), "x:node-0:8 spot:node-1:8")))
	r.wantBookings("x:node-1:8")
	must(r.SetNodeState(r.ctx, "node-0", ledger.Open))
	r.pass(cluster.Minute)
	must(r.Reconcile(r.ctx, listOf(r.instant(), "x:node-0:8")))
	r.wantBookings("x:node-0:8")
}

func TestADoubtfulListChangesNothing(t *testing.T) {
	const all = "v:a:1 w:a:1 x:a:1 y:b:1 z:b:1"
	r := startFixed(t, threeHosts, &policy.AdmitAll{})
	earlier, asOf := r.instant(), r.instant()
	must(r.Reconcile(r.ctx, listOf(asOf, all)))
	for vms, kind := range map[string]failure.Kind{
		"": failure.Conflict, "v:c:1 w:a:1": failure.Conflict, all + " v:c:1": failure.Invalid, "u:c:1 " + all + " t:nowhere:1": failure.Invalid,
	} {
		wantKind(t, kind, errorOf(r.Reconcile(r.ctx, listOf(asOf, vms))))
	}
	wantKind(t, failure.Conflict, errorOf(r.Reconcile(r.ctx, listOf(earlier, all+" old:a:1"))))
	wantKind(t, failure.Invalid, errorOf(r.Reconcile(r.ctx, listOf(asOf+cluster.Hour, all))))
	r.wantBookings(all)

	empty := reconcile.List{AsOf: asOf, MaxReleased: new(5)}
	must(r.Reconcile(r.ctx, empty))
	r.wantBookings("")
	must(r.Reconcile(r.ctx, listOf(asOf, all))) // the right list of the same time undoes that
	r.wantBookings(all)
	if types := must(r.Overview(r.ctx, 1)).Types; slices.ContainsFunc(types, func(k view.TypeOverview) bool { return k.Requests > 0 }) {
		t.Errorf("what was found counts as arrivals: %+v", types)
	}
}

func TestAListMayEmptyADrainingNodeAndFillItAgain(t *testing.T) {
	r := startFixed(t, threeHosts, &policy.AdmitAll{})
	r.expect("x", runningOn(1, "a"), ledger.Admitted)
	r.expect("y", runningOn(2, "b"), ledger.Admitted)
	must(r.SetNodeState(r.ctx, "a", ledger.Draining))
	must(r.Reconcile(r.ctx, listOf(r.instant(), "x:b:1 y:a:2")))
	r.restart()
	r.wantBookings("x:b:1 y:a:2")
}

func TestOnlyWhatRanOnADeadNodeGetsTheHeadroom(t *testing.T) {
	r := startFixed(t, threeHosts+"headroom_nodes: 1", &policy.AdmitAll{})
	for id, o := range map[string]catalog.Order{"big": runningOn(6, "a"), "small": runningOn(2, "a"), "x": runningOn(4, "b"), "y": runningOn(4, "c")} {
		r.expect(id, o, ledger.Admitted)
	}
	r.expect("waits", catalog.Order{Demand: cpu(2), Patience: cluster.Day}, ledger.Waiting)
	declare := func(want string) {
		t.Helper()
		e := must(r.DeclareDead(r.ctx, "a"))
		ids := func(all []view.Request) (ids []string) {
			for _, request := range all {
				ids = append(ids, request.ID)
			}
			return slices.Sorted(slices.Values(ids))
		}
		if got := fmt.Sprintf("%s %v %v", e.Node.State, ids(e.Moved), ids(e.Stranded)); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	declare("dead [small] [big]")
	r.restart()
	declare("dead [small] [big]")
	r.expect("other", catalog.Order{Demand: cpu(1)}, ledger.Rejected)
	r.wantBookings("big:a:6 small:b:2 x:b:4 y:c:4")
	must(r.AddNode(r.ctx, "d", ledger.Shape{}))
	declare("dead [big small] []")
	must(r.SetNodeState(r.ctx, "a", ledger.Open))
	r.restart()
	if status := must(r.Status(r.ctx)); status.DeadNodes != 0 || status.OpenNodes != 4 || status.Waiting != 0 {
		t.Fatalf("once it is back, the status is %+v", status)
	}
	declare("dead [] []")
}

func TestASpreadGroupAndOvercommitOutlastARestart(t *testing.T) {
	r := startFixed(t, "nodes: [{names: [a], capacity: {cpu: 8}, overcommit: {cpu: 2}}]", &policy.AdmitAll{})
	must(r.AddNode(r.ctx, "b", ledger.Shape{}))
	member := catalog.Order{Demand: cpu(8), SpreadGroup: "db"}
	r.expect("x", member, ledger.Admitted)
	r.restart()
	r.expect("large", catalog.Order{Demand: cpu(9)}, ledger.Rejected)
	r.expect("y", member, ledger.Admitted)
	r.expect("z", member, ledger.Rejected)
	r.expect("pair", catalog.Order{Demand: cpu(8), Count: 2}, ledger.Admitted)
	r.wantBookings("pair:a+b:8 x:a:8 y:b:8")
}

func TestAQuoteIsTheLowestPriceThatIsAdmitted(t *testing.T) {
	r := startFixed(t, twoNodes, keepHalf())
	cheap := catalog.Order{Type: "cheap"}
	if q := must(r.Quote(r.ctx, cheap)); *q.LowestPrice != 0 || q.Fits != 8 || !q.Admitted {
		t.Fatalf("the empty cluster quotes %+v", q)
	}
	r.expect("x", runningOn(7, "node-0"), ledger.Admitted)
	r.expect("y", runningOn(3, "node-1"), ledger.Admitted)
	before := must(r.Status(r.ctx)).Position
	q := must(r.Quote(r.ctx, cheap))
	if q.Fits != 2 || q.Admitted || must(r.Status(r.ctx)).Position != before {
		t.Fatalf("got %+v", q)
	}
	if none := must(r.Quote(r.ctx, catalog.Order{Demand: cpu(6)})); none.LowestPrice != nil || none.Fits != 0 {
		t.Errorf("what has no room is quoted %+v", none)
	}
	r.expect("under", catalog.Order{Type: "cheap", PricePerHour: new(*q.LowestPrice * 0.999)}, ledger.Rejected)
	r.expect("at", catalog.Order{Type: "cheap", PricePerHour: q.LowestPrice}, ledger.Admitted)
}

// BenchmarkAdoptingAFleet is the first reconciling of 100,000 VMs, with its commit to SQLite.
func BenchmarkAdoptingAFleet(b *testing.B) {
	const hosts, vms = 5000, 100_000
	scenario := must(config.Parse("cluster.yaml", fmt.Appendf(nil, "nodes: [{count: %d, capacity: {cpu: 64}}]", hosts)))
	var list reconcile.List
	for i := range vms {
		list.VMs = append(list.VMs, reconcile.VM{ID: fmt.Sprint("vm-", i), Order: runningOn(2, fmt.Sprint("node-", i%hosts))})
	}
	for b.Loop() {
		store := must(ledger.OpenFolder(b.Context(), b.TempDir()))
		s := must(New(Options{Scenario: scenario, Store: store}))
		ctx, stop := context.WithCancel(b.Context())
		go func() { _ = s.Run(ctx) }()
		for !s.Leading() {
			time.Sleep(time.Millisecond)
		}
		list.AsOf = cluster.Millis(time.Now().UnixMilli())
		if added := must(s.Reconcile(ctx, list)).Added; added != vms {
			b.Fatalf("added %d", added)
		}
		stop()
		<-s.stopped
		must(0, store.Close())
	}
}
