package backtest_test

import (
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/testrun"
)

func drawTrace(t *rapid.T) *workload.Trace {
	trace, now := &workload.Trace{}, 0.0
	for range rapid.IntRange(1, 40).Draw(t, "rows") {
		now += float64(rapid.IntRange(0, 3).Draw(t, "gap"))
		request := add(trace, now, float64(rapid.IntRange(0, 40).Draw(t, "lifetime"))/4, rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "type"),
			float64(rapid.IntRange(0, 3).Draw(t, "price")), float64(rapid.IntRange(0, 5).Draw(t, "cpu")))
		request.Count = rapid.IntRange(1, 3).Draw(t, "count")
	}
	return trace
}

func TestChartsAddUpToTheAccounts(t *testing.T) {
	testrun.Property(t, func(rt *rapid.T) {
		r := run(t, drawTrace(rt), nodes(3, 4), priceFloor{price: 2, fullness: 0.5}.options())
		charted := 0.0
		for _, flow := range r.Timeline.Types {
			charted += stat.Mean(flow.RevenuePerHour, nil) * r.Hours
		}
		if !near(charted, r.Revenue) || r.Admitted+r.Rejected() != r.Requests {
			rt.Errorf("charted %v and counted %+v of %d requests", charted, r.Tally, r.Requests)
		}
		if r.Stranded["cpu"] < 0 || r.Stranded["cpu"] > 1 || r.Utilisation["cpu"] > r.PeakUtilisation+1e-9 {
			rt.Errorf("utilisation %v, peak %v, stranded %v", r.Utilisation, r.PeakUtilisation, r.Stranded)
		}
	})
}

func TestPrefixGetsTheSameDecisions(t *testing.T) {
	testrun.Property(t, func(rt *rapid.T) {
		trace := drawTrace(rt)
		decide := func() string {
			var decisions strings.Builder
			options := priceFloor{price: 2, fullness: 0.5}.options()
			options.Decisions = &decisions
			run(t, trace, nodes(3, 4), options)
			return decisions.String()
		}
		whole := decide()
		trace.Rows = trace.Rows[:rapid.IntRange(0, len(trace.Rows)).Draw(rt, "cut")]
		if prefix := decide(); !strings.HasPrefix(whole, prefix) {
			rt.Errorf("the whole trace got\n%sand its prefix\n%s", whole, prefix)
		}
	})
}
