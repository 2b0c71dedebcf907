package service

import (
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/replay/backtest"
)

func TestRoomForStrictPromisesIsAsInTheBacktestAcrossRestarts(t *testing.T) {
	s := scenarioOf(t, strings.NewReplacer("name: large,", "name: large, max_rejected_share: 2%,", "name: share,", "name: share, max_rejected_share: {day: 1%},").Replace(mixedCloud))
	rule := &policy.Reserve{Prices: []float64{0.1, 0.01, 1}, StayHours: 1, MaxFreeShare: 1, Tiers: []policy.Tier{{}}}
	trace := traceOf(s, 500, 13)
	r := start(t, Options{Scenario: s, Policy: fixed(s, rule)})
	r.feed(trace, 23)

	want, _ := replayed(t, trace, s.Cluster, backtest.Options{Policy: rule.New, Terms: s.Terms, Types: s.Types})
	for i, row := range trace.Rows {
		if got := strings.Join(must(r.Request(r.ctx, row.ID, 0)).Nodes, " "); got != want[i] {
			t.Fatalf("%s went to %q, and in the backtest to %q", row.ID, got, want[i])
		}
	}
	if promises := must(r.Overview(r.ctx, 1)).Promises; promises[0].KeptNodes == 0 {
		t.Errorf("no room is kept: %+v", promises)
	}
}
