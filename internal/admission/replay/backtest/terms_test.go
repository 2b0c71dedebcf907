package backtest_test

import (
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/example"
	"github.com/usher/usher/internal/admission/learn/auto"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/testrun"
)

// Each type is promised admit-all's worst daily share plus five points.
func TestAutoKeepsDailyPromisesAndStillGains(t *testing.T) {
	testrun.Long(t)
	s := example.Scenario()
	trace := example.Trace(s, 7)
	var terms workload.Terms
	for _, name := range trace.Types.All() {
		terms.Promises = append(terms.Promises, workload.Promise{Party: workload.Party{Name: name.Text}, Window: workload.PerDay})
	}
	plain, err := backtest.Run(t.Context(), trace, s.Cluster, backtest.Options{Policy: policy.AdmitAll{}.New, Plain: true, Terms: terms})
	if err != nil {
		t.Fatal(err)
	}
	for i, record := range plain.Promises {
		terms.Promises[i].MaxRejectedShare = min(record.WorstShare+0.05, 0.99)
	}
	learner := auto.NewLearner(nil, place.MostUtilised, 1).Rehearse(auto.DefaultDelay)
	result, err := backtest.Run(t.Context(), trace, s.Cluster, backtest.Options{Learner: learner, Terms: terms})
	if err != nil {
		t.Fatal(err)
	}
	if kept, all := result.Windows(); all < 7*14 || float64(kept) < 0.95*float64(all) || result.Revenue <= result.AdmitAllRevenue {
		t.Errorf("kept %d of %d windows, and earned %.0f to admit-all's %.0f", kept, all, result.Revenue, result.AdmitAllRevenue)
	}
	if result.AdmitAllRevenue != plain.Revenue {
		t.Error("the promises changed what admit-all does")
	}
}

func TestAssumedWeekdaysFollowTheTracesClock(t *testing.T) {
	s := &workload.Scenario{Types: []workload.Type{{ByWeekday: []float64{7, 0, 0, 0, 0, 0, 0}}}}
	for dated, monday := range map[bool]cluster.Millis{false: 0, true: 4 * cluster.Day} {
		if factor := backtest.AssumedTypes(s, dated)[0].Factor(monday); factor != 7 {
			t.Errorf("dated %v: Monday's factor is %v", dated, factor)
		}
	}
}
