package backtest_test

import (
	"math"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay/backtest"
)

// spreadOut is ten hours on two nodes of 4 cpu, where spreading two small requests kept out a large one.
func spreadOut() *workload.Trace {
	trace := &workload.Trace{RecordsNodes: true}
	add(trace, 0, 10, "small", 1, 1)
	add(trace, 0, 10, "small", 1, 1)
	add(trace, 0, 10, "large", 4, 4)
	add(trace, 0, 10, "medium", 2, 2)
	add(trace, 10, 1, "small", 1, 1)
	for i, node := range []string{"a", "b", "", "a", "a"} {
		trace.Rows[i].RecordedNode = node
	}
	return trace
}

func wantSplit(t *testing.T, got *backtest.GainSplit, placement, admission float64) {
	t.Helper()
	if got == nil || math.Abs(got.PlacementShare-placement) > 1e-12 || math.Abs(got.AdmissionShare-admission) > 1e-12 {
		t.Errorf("the gain is split as %+v, want %g and %g", got, placement, admission)
	}
}

func TestEachGainIsSplitIntoPlacementAndAdmission(t *testing.T) {
	// It really earned 40, and admit-all would have earned 80. Refusing the small ones leaves 60.
	options := priceFloor{price: 2}.options()
	options.Split = true
	r := run(t, spreadOut(), nodes(2, 4), options)
	if facts := r.Recorded; facts.Revenue != 40 || facts.Admitted != 4 || facts.Rejected != 1 || *facts.Gain.Share != 0.5 {
		t.Errorf("got %+v", facts)
	}
	wantSplit(t, r.Recorded.GainSplit, 1, -0.5)
	wantSplit(t, r.GainSplit, 0, -0.25)

	// This one spreads too, so that admitting all earns 40, but makes up for some of it by refusing.
	options = priceFloor{AdmitAll: policy.AdmitAll{Placement: place.LeastUtilised}, price: 2}.options()
	options.Split = true
	r = run(t, spreadOut(), nodes(2, 4), options)
	wantSplit(t, r.Recorded.GainSplit, 0, 0.5)
	wantSplit(t, r.GainSplit, -0.5, 0.25)
}

func TestWhatReallyHappenedHeedsEvictionsWaitsAndResizes(t *testing.T) {
	trace := spreadOut()
	trace.Rows[0].RecordedEviction, trace.Rows[1].RecordedWait = 3*cluster.Hour, 4*cluster.Hour
	trace.Resizes = map[string][]workload.Resize{"r3": {{After: 5 * cluster.Hour, Demand: vector(1), PricePerHour: 1}}}
	if facts := run(t, trace, nodes(2, 4), admitAll).Recorded; facts.Revenue != 3+6+15 || facts.Evicted != 1 {
		t.Errorf("got %+v", facts)
	}
}

func TestThereIsNoGainOverAHistoryThatLacksFacts(t *testing.T) {
	served := spreadOut()
	served.Rows[2].RecordedNode = "b"
	for want, r := range map[string]*backtest.Result{
		"records no refusal":                    run(t, served, nodes(2, 4), admitAll),
		"names 2 nodes, but this cluster has 3": run(t, spreadOut(), nodes(3, 4), admitAll),
	} {
		if r.Recorded.Gain != nil || !strings.Contains(r.Recorded.WhyNoGain, want) {
			t.Errorf("got %+v, want %q", r.Recorded, want)
		}
	}
}
