package terms_test

import (
	"testing"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/samples/vmorders"
)

// backtests holds admit-all to a promise on twenty small clouds, with their load multiplied.
func backtests(t *testing.T, share, load float64) (results []*backtest.Result) {
	for i := range 20 {
		trial := vmorders.NewTrial(numeric.Seed(1).Named("test").Child(i), share)
		trial.Hosts, trial.Load = 8+i/2, load*trial.Load
		trace, s, err := trial.Read(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		result, err := backtest.Run(t.Context(), trace, s.Cluster, backtest.Options{Policy: policy.AdmitAll{}.New, Terms: s.Terms})
		if err != nil {
			t.Fatal(err)
		}
		results = append(results, result)
	}
	return results
}

func TestAStrictPromiseIsMostlyKeptWhereAdmitAllBreaksIt(t *testing.T) {
	kept, keptByAdmitAll, gain := 0, 0, 0.0
	for _, r := range backtests(t, 0.01, 1) {
		kept, keptByAdmitAll, gain = kept+r.Promises[0].Kept, keptByAdmitAll+r.AdmitAll.Promises[0].Kept, gain+(r.Revenue/r.AdmitAllRevenue-1)/20
	}
	t.Log(kept, keptByAdmitAll, gain)
	if kept < 15 || keptByAdmitAll > 5 || gain < -0.1 {
		t.Errorf("%d of 20 are kept, and %d by admit-all, for a gain of %.3f", kept, keptByAdmitAll, gain)
	}
}

func TestAStrictPromiseCostsNothingWhileRoomIsPlentiful(t *testing.T) {
	for i, r := range backtests(t, 0.005, 0.3) {
		if r.Revenue != r.AdmitAllRevenue {
			t.Errorf("cloud %d earns %v, and under admit-all %v", i, r.Revenue, r.AdmitAllRevenue)
		}
	}
}
