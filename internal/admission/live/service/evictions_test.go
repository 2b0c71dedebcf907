package service

import (
	"fmt"
	"math"
	"slices"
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

const oneNode = "nodes: [{name: node, count: 1, capacity: {cpu: 8}}]\n"

func spot(cores cluster.Amount) catalog.Order {
	return catalog.Order{Type: "spot", Demand: cpu(cores), PricePerHour: new(1.0), Evictable: new(true)}
}

func firm(cores cluster.Amount) catalog.Order {
	return catalog.Order{Type: "firm", Demand: cpu(cores), PricePerHour: new(10.0)}
}

func (r *rig) wantEvicts(got view.Request, ids ...string) {
	r.t.Helper()
	if !slices.Equal(got.Evicts, ids) {
		r.t.Fatalf("%s evicts %v (%v), want %v", got.ID, got.Evicts, got.Reasons, ids)
	}
}

// evictMany has so many requests evicted, an hour apart.
func (r *rig) evictMany(from, to int) {
	for i := from; i <= to; i++ {
		r.expect(fmt.Sprint("spot", i), spot(8), ledger.Admitted)
		r.wantEvicts(r.expect(fmt.Sprint("firm", i), firm(8), ledger.Admitted), fmt.Sprint("spot", i))
		must(r.Release(r.ctx, fmt.Sprint("firm", i)))
		r.pass(cluster.Hour)
	}
}

func TestAnEvictionIsStoredWithItsAnswer(t *testing.T) {
	r := startFixed(t, oneNode, &policy.AdmitAll{})
	for _, id := range []string{"a", "b", "c", "d"} {
		r.expect(id, spot(2), ledger.Admitted)
		r.pass(cluster.Minute)
	}
	r.wantEvicts(must(r.Try(r.ctx, "firm", firm(3))), "d", "c")
	r.restart()
	r.wantEvicts(r.expect("firm", firm(3), ledger.Admitted), "d", "c")

	r.crash()
	r.eventually("the lead", r.Leading)
	r.wantEvicts(r.expect("firm", firm(3), ledger.Admitted), "d", "c")
	if d := r.expect("d", spot(2), ledger.Evicted); d.EvictedBy != "firm" || d.EvictionNumber != 1 || !d.StopBy.IsZero() {
		t.Errorf("got %+v", d)
	}
	if got := must(r.Release(r.ctx, "d")); got.Status != ledger.Evicted {
		t.Errorf("once released it is %s", got.Status)
	}
	if c := must(r.Overview(r.ctx, 1)).Comparison; c.Policy.Evicted != 2 {
		t.Errorf("after a crash the tallies have %+v", c)
	}

	r.wantEvicts(must(r.Resize(r.ctx, "firm", cpu(6), nil)), "d", "c", "b")
	if status := must(r.Status(r.ctx)); status.Evictions != 3 || status.Running != 2 || status.Used["cpu"] != 8*cluster.Unit {
		t.Errorf("got %+v", status)
	}
}

func TestWhoeverGetsRoomUnderNoticeIsToldWhenItIsFree(t *testing.T) {
	s := scenarioOf(t, oneNode)
	r := start(t, Options{Scenario: s, Policy: fixed(s, &policy.AdmitAll{}), EvictionNotice: 2 * cluster.Minute})
	noticeEnds := view.Time(monday + 2*cluster.Minute)
	wantReady := func(id string, o catalog.Order, at time.Time) {
		t.Helper()
		if got := r.expect(id, o, ledger.Admitted).ReadyAt; !got.Equal(at) {
			t.Fatalf("%s is ready at %v, want %v", id, got, at)
		}
	}
	wantReady("spot", spot(7), time.Time{})
	wantReady("evictor", firm(2), noticeEnds)
	if got := must(r.Request(r.ctx, "spot", 0)); !got.StopBy.Equal(noticeEnds) {
		t.Fatalf("got %+v", got)
	}
	r.pass(cluster.Minute)
	r.restart()
	wantReady("bystander", firm(2), noticeEnds)
	must(r.Release(r.ctx, "evictor"))
	must(r.Release(r.ctx, "bystander"))
	wantReady("fits beside it", firm(1), time.Time{})
	r.pass(cluster.Minute)
	wantReady("later", firm(7), time.Time{})
}

func TestEvictionsAreFollowedWithoutAGap(t *testing.T) {
	s := scenarioOf(t, oneNode)
	r := start(t, Options{Scenario: s, Policy: fixed(s, &policy.AdmitAll{}), Retention: cluster.Day})
	want := func(after *int64, limit int, wait time.Duration, text string) {
		t.Helper()
		page := must(r.Evictions(r.ctx, after, limit, wait))
		var ids []string
		for _, evicted := range page.Evictions {
			ids = append(ids, evicted.ID)
		}
		if got := fmt.Sprint(ids, page.Cursor, page.Latest); got != text {
			t.Errorf("got %s, want %s", got, text)
		}
	}
	want(nil, 0, time.Millisecond, "[] 0 0")
	r.evictMany(1, 3)
	r.restart()
	want(new(int64(0)), 2, 0, "[spot1 spot2] 2 3")
	want(new(int64(2)), 2, time.Minute, "[spot3] 3 3")
	wantKind(t, failure.Gone, errorOf(r.Evictions(r.ctx, new(int64(4)), 0, 0)))

	polled := make(chan struct{})
	go func() {
		defer close(polled)
		want(new(int64(3)), 1, time.Minute, "[spot4] 4 4")
	}()
	r.pass(22*cluster.Hour + cluster.Minute) // the first two are now past the retention
	r.evictMany(4, 4)
	<-polled
	r.pass(-cluster.Hour)
	r.restart() // which prunes at once
	r.eventually("a cursor that is too old", func() bool { return failure.Is(errorOf(r.Evictions(r.ctx, new(int64(1)), 0, 0)), failure.Gone) })
	want(new(int64(2)), 0, 0, "[spot3 spot4] 4 4")
	want(nil, 0, 0, "[spot3 spot4] 4 4")
}

func TestTheServiceAndItsCounterfactualEvictAsTheBacktestDoesAcrossRestarts(t *testing.T) {
	t.Parallel()
	s := scenarioOf(t, mixedCloud)
	s.Types[0].Request.Evictable = true
	trace := traceOf(s, 700, 5)
	nodes, want := decisionsOf(t, trace, s.Cluster, &policy.AdmitAll{})
	r := start(t, Options{Scenario: s, Policy: fixed(s, &policy.AdmitAll{})})
	r.feed(trace, 97)
	for i, row := range trace.Rows {
		if got := strings.Join(must(r.Request(r.ctx, row.ID, 0)).Nodes, " "); got != nodes[i] {
			t.Fatalf("%s went to %q, and in the backtest to %q", row.ID, got, nodes[i])
		}
	}
	c := must(r.Overview(r.ctx, 100)).Comparison
	if want.Evicted < 20 || c.Policy.Evicted != int64(want.Evicted) || math.Abs(c.Policy.Revenue/want.Revenue-1) > 1e-6 {
		t.Errorf("live it is %+v, and in the backtest %+v", c.Policy, want.Tally)
	}
	if c.Compared.Evicted != c.Policy.Evicted || math.Abs(*c.GainShare) > 1e-9 || math.Abs(c.GainSplit.PlacementShare) > 1e-9 {
		t.Errorf("admit-all differs from itself: %+v, %+v", c, c.GainSplit)
	}
}

func TestWhatTheControlPlaneEvictsRunsOnUnderThePolicy(t *testing.T) {
	s := scenarioOf(t, oneNode)
	r := start(t, Options{Scenario: s, Policy: fixed(s, &policy.AdmitAll{}), Shadow: true})
	o := spot(2)
	o.ExpiresAfter = 5 * cluster.Hour
	r.expect("spot", o, ledger.Admitted)
	r.pass(cluster.Hour)
	for range 2 {
		if got := must(r.ReportEviction(r.ctx, "spot")); got.Status != ledger.Evicted || got.EvictionNumber != 1 || got.EvictedBy != "" {
			t.Fatalf("got %+v", got)
		}
	}
	r.restart()
	r.pass(10 * cluster.Hour)
	if c := r.wantRevenue(5, 1).Comparison; c.Policy.Evicted != 0 || c.Compared.Evicted != 1 {
		t.Errorf("got %+v", c)
	}
}

func TestPromisesOnEvictionOutlastARestart(t *testing.T) {
	r := startFixed(t, oneNode+"min_run_time: 1h\nmax_evicted_share: {day: 50%}\n", &policy.AdmitAll{})
	r.expect("a", spot(4), ledger.Admitted)
	r.expect("b", spot(4), ledger.Admitted)
	r.pass(59 * cluster.Minute)
	r.restart()
	r.expect("too early", firm(4), ledger.Rejected)
	r.pass(cluster.Minute)
	r.wantEvicts(r.expect("one of two", firm(4), ledger.Admitted), "b")
	r.crash()
	r.eventually("the lead", r.Leading)
	r.expect("two of two", firm(4), ledger.Rejected)

	must(r.Release(r.ctx, "one of two"))
	for _, id := range []string{"c", "d"} {
		r.expect(id, spot(2), ledger.Admitted)
	}
	r.restart()
	r.wantEvicts(r.expect("two of four", firm(4), ledger.Admitted), "a")
	if p := must(r.Overview(r.ctx, 1)).EvictionPromises; len(p) != 1 || p[0].Admitted != 4 || p[0].Evicted != 2 {
		t.Errorf("the promise stands at %+v", p)
	}
}
