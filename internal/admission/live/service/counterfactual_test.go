package service

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
)

func (r *rig) wantRevenue(policys, admitAlls float64) view.Overview {
	r.t.Helper()
	o := must(r.Overview(r.ctx, 48))
	if p, a := floats.Sum(o.PolicyRevenue), floats.Sum(o.AdmitAllRevenue); math.Abs(p-policys) > 1e-9 || math.Abs(a-admitAlls) > 1e-9 {
		r.t.Fatalf("the policy earned %g and admit-all %g, want %g and %g", p, a, policys, admitAlls)
	}
	return o
}

func TestShadowModeAdmitsAllAndRecordsThePolicy(t *testing.T) {
	s := scenarioOf(t, twoNodes)
	r := start(t, Options{Scenario: s, Policy: fixed(s, keepHalf()), Shadow: true})
	r.expect("a", catalog.Order{Type: "dear", Count: 2}, ledger.Admitted)
	if got := r.expect("b", cheap, ledger.Admitted); got.Shadow != "refused" || !strings.Contains(got.Reasons[0], "would have rejected") {
		t.Fatalf("got %+v", got)
	}
	r.pass(90 * cluster.Minute)
	r.wantRevenue(30, 31.5)
	r.restart()
	r.pass(30 * cluster.Minute)
	if got := r.wantRevenue(40, 42).Types[0]; got.Name != "cheap" || got.Refused != 0 || got.PolicyRejected != 1 || got.AdmitAllRejected != 0 {
		t.Fatalf("got %+v", got)
	}

	r.options.Shadow = false
	r.restart()
	r.pass(cluster.Hour)
	r.wantRevenue(21, 21) // what the policy would have earned in shadow mode is not what it has earned
	if got := must(r.Request(r.ctx, "b", 0)); got.Shadow != "refused" {
		t.Fatalf("after shadow mode, got %+v", got)
	}
}

func TestShadowModeTellsWhoWouldHaveWaitedLonger(t *testing.T) {
	s := scenarioOf(t, twoNodes)
	r := start(t, Options{Scenario: s, Policy: fixed(s, keepHalf()), Shadow: true})
	r.expect("a", catalog.Order{Type: "dear", Count: 2}, ledger.Admitted)
	r.expect("b", patient(cheap, cluster.Hour), ledger.Admitted)
	r.pass(10 * cluster.Minute)
	must(r.Release(r.ctx, "a"))
	o := must(r.Overview(r.ctx, 1))
	if len(o.ShadowWaits) != 2 || o.ShadowWaits[1].Customer != "acme" || o.ShadowWaits[1].MeanSec != 600 || o.Waits[1].MeanSec != 0 {
		t.Fatalf("they waited %+v, and would have waited %+v", o.Waits, o.ShadowWaits)
	}
}

func TestWhatOnlyTheCounterfactualAdmittedLeavesItAgain(t *testing.T) {
	r := startFixed(t, twoNodes, keepHalf())
	r.expect("a", catalog.Order{Type: "dear", Count: 2}, ledger.Admitted)
	r.expect("b", catalog.Order{Type: "cheap", ExpiresAfter: 1000 * cluster.Day}, ledger.Rejected)
	stay := must(r.options.Store.Requests(r.ctx, ledger.Filter{Status: ledger.Rejected}))[0].HeldUntil - monday
	if stay <= 0 {
		t.Fatal("the counterfactual did not take it")
	}
	r.restart()
	r.pass(30 * cluster.Hour)
	r.wantRevenue(600, 600+min(stay.Hours(), 30))
}

// The counterfactual never learns how long a refused request would have run, yet its estimate must be near the truth.
func TestTheEstimateOfAdmitAllIsNearItsBacktest(t *testing.T) {
	t.Parallel()
	s := scenarioOf(t, mixedCloud)
	rule := &policy.Reserve{Prices: []float64{0.1, 0.01, 1}, StayHours: 1, MaxFreeShare: 1, Tiers: []policy.Tier{{Keep: policy.Keep{FreeShare: 0.4}}, {FromWorth: 1}}}
	trace := traceOf(s, 3000, 11)
	_, want := decisionsOf(t, trace, s.Cluster, rule)
	r := startFixed(t, mixedCloud, rule)
	r.feed(trace, 1100)
	o := must(r.Overview(r.ctx, 100))
	if got := floats.Sum(o.PolicyRevenue); math.Abs(got/want.Revenue-1) > 1e-6 {
		t.Errorf("the policy earned %g, and in the backtest %g", got, want.Revenue)
	}
	if got := floats.Sum(o.AdmitAllRevenue); math.Abs(got/want.AdmitAllRevenue-1) > 0.08 {
		t.Errorf("admit-all is estimated at %g, and in the backtest earned %g", got, want.AdmitAllRevenue)
	}
	var requests int64
	for _, typ := range o.Types {
		requests += typ.Requests
	}
	if requests != 3000 {
		t.Errorf("%d requests were counted", requests)
	}
}

func TestInShadowModeThePolicyKnowsWhoOutrunsDeclarations(t *testing.T) {
	s, rule := scenarioOf(t, twoNodes), keepHalf()
	rule.StayPerDeclaredHour, rule.StayExponent = 1, 1 // the briefer, the less room it must leave
	r := start(t, Options{Scenario: s, Policy: fixed(s, rule), Shadow: true})
	lie := catalog.Order{Type: "cheap", Customer: "liar", DeclaredLifetime: cluster.Second, ExpiresAfter: 2 * cluster.Hour}
	r.expect("half", catalog.Order{Type: "dear", Count: 2}, ledger.Admitted)
	first := r.expect("0", lie, ledger.Admitted)
	var last view.Request
	for i := range 10 {
		r.pass(3 * cluster.Hour)
		last = r.expect(fmt.Sprint(i+1), lie, ledger.Admitted)
	}
	if first.Shadow != "admitted" || last.Shadow != "refused" {
		t.Errorf("the first lie would be %s, and the last %s", first.Shadow, last.Shadow)
	}
}

func TestARestartDoesNotRepeatTheGuessesBeforeIt(t *testing.T) {
	r := startFixed(t, twoNodes, keepHalf())
	r.expect("a", catalog.Order{Type: "dear", Count: 2}, ledger.Admitted)
	for _, id := range []string{"b", "c"} {
		r.restart()
		r.expect(id, cheap, ledger.Rejected)
	}
	if rows := must(r.options.Store.Requests(r.ctx, ledger.Filter{Status: ledger.Rejected})); rows[0].HeldUntil == rows[1].HeldUntil {
		t.Errorf("both are guessed to run for %d ms", rows[0].HeldUntil-monday)
	}
}
