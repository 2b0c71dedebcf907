package backtest_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/testrun"
)

func waitingBy(discipline queue.Discipline) backtest.Options {
	return backtest.Options{Policy: policy.AdmitAll{}.New, Discipline: discipline}
}

func waitForEver(t *testing.T, trace *workload.Trace) *workload.Trace {
	t.Helper()
	if err := (backtest.Adjustments{Patience: cluster.Forever, KnownLifetimes: true}).Apply(trace); err != nil {
		t.Fatal(err)
	}
	return trace
}

// gaps returns spells in each of which a brief request fills a gap under EASY, and waits 3 hours under FCFS.
func gaps(t *testing.T, spells int) *workload.Trace {
	t.Helper()
	trace := &workload.Trace{}
	for i := range spells {
		at := 10 * float64(i)
		add(trace, at, 3, "first", 1, 3)
		add(trace, at, 1, "wide", 1, 4)
		add(trace, at+1, 1, "brief", 1, 1).Customer = trace.Customers.Intern("team")
	}
	return waitForEver(t, trace)
}

func changeOf(groups []backtest.Group, name string) *backtest.Change {
	return groups[slices.IndexFunc(groups, func(g backtest.Group) bool { return g.Name == name })].WaitChangeSec
}

func TestChangesInWaitsAreThePolicysLessEASYs(t *testing.T) {
	r := run(t, gaps(t, 40), nodes(1, 4), waitingBy(queue.FCFS))
	for want, got := range map[float64]*backtest.Change{3600: r.WaitChangeSec, 3 * 3600: changeOf(r.Customers, "team"), 0: changeOf(r.Types, "wide")} {
		if got.Mean != want || got.Low == nil || *got.Low > want || *got.High < want || *got.High-*got.Low > want {
			t.Errorf("got %+v, want a narrow interval around %v", got, want)
		}
	}
	// Slowdowns of 1, 4 and 1 become 1, 4 and 4.
	if got := r.SlowdownChangeShare.Mean; got != 0.5 {
		t.Errorf("the slowdown changes by %v", got)
	}
}

func TestAFewChangedWaitsGetNoInterval(t *testing.T) {
	if got := changeOf(run(t, gaps(t, 10), nodes(1, 4), waitingBy(queue.FCFS)).Customers, "team"); got.Mean != 3*3600 || got.Low != nil {
		t.Errorf("got %+v", got)
	}
}

func TestAWaitBehindWhatIsStillRunningEndsWithTheTrace(t *testing.T) {
	trace := gaps(t, 1)
	trace.Rows[0].Lifetime = 3650 * cluster.Day
	if r := run(t, trace, nodes(1, 4), waitingBy(queue.EASY)); r.StuckWaits != 1 || r.OverlongWaits != 0 || r.Waits.MeanSec != 3600/3 {
		t.Errorf("%d waits are stuck and %d too long, of %+v", r.StuckWaits, r.OverlongWaits, r.Waits.Summary)
	}
	trace.Rows[0].Lifetime = 2 * cluster.Day
	if r := run(t, trace, nodes(1, 4), waitingBy(queue.EASY)); r.StuckWaits != 0 || r.OverlongWaits != 1 || r.Waits.MeanSec != 48*3600/3 {
		t.Errorf("%d waits are stuck and %d too long, of %+v", r.StuckWaits, r.OverlongWaits, r.Waits.Summary)
	}
}

// busyQueue loads 16 processors to 70% for 600 mean lifetimes, which are lognormal.
func busyQueue(t *testing.T, seed numeric.Seed) *workload.Trace {
	t.Helper()
	trace, random := &workload.Trace{}, seed.Random()
	for now := 0.0; now < 600; now += random.ExpFloat64() / 4.67 {
		kind, width := "narrow", 1.0
		if random.IntN(5) == 0 {
			kind, width = "wide", 8
		}
		add(trace, now, math.Exp(1.2*random.NormFloat64()-0.72), kind, 1, width)
	}
	return waitForEver(t, trace)
}

func TestCoverageOfTheChangesInWaits(t *testing.T) {
	testrun.Long(t)
	const traces = 100
	changes := map[string][]*backtest.Change{}
	for i := range traces {
		r := run(t, busyQueue(t, numeric.Seed(1).Child(i)), nodes(2, 8), waitingBy(queue.Slowdown))
		for name, change := range map[string]*backtest.Change{
			"slowdown": r.SlowdownChangeShare, "wait": r.WaitChangeSec, "narrow": changeOf(r.Types, "narrow"), "wide": changeOf(r.Types, "wide"),
		} {
			changes[name] = append(changes[name], change)
		}
	}
	for name, all := range changes {
		var means []float64
		for _, change := range all {
			means = append(means, change.Mean)
		}
		truth, given, covering, misleading := stat.Mean(means, nil), 0, 0, 0
		for _, change := range all {
			if change.Low == nil {
				continue
			}
			if given++; *change.Low <= truth && truth <= *change.High {
				covering++
			} else if *change.Low*truth < 0 && *change.High*truth < 0 {
				misleading++
			}
		}
		if t.Logf("%s: %d of %d intervals hold %.3g, and %d have the wrong sign", name, covering, given, truth, misleading); given < traces/2 || 100*covering < 92*given || misleading > traces/40 {
			t.Errorf("%s has too few intervals that hold, or too many that mislead", name)
		}
	}
}

func TestRecordedWaitsAreTheHistorysOwn(t *testing.T) {
	trace := gaps(t, 1)
	trace.RecordsWaits = true
	trace.Rows[0].RecordedWait, trace.Rows[1].RecordedWait, trace.Rows[2].RecordedWait = -1, cluster.Hour, 7*cluster.Hour
	got := run(t, trace, nodes(1, 4), waitingBy(queue.EASY)).RecordedWaits
	if got.Started != 2 || got.MeanSec != 4*3600 || got.Customers[0].MeanSec != 7*3600 {
		t.Errorf("got %+v", got)
	}
	if err := (backtest.Adjustments{ArrivalScale: 0.5}).Apply(trace); err != nil {
		t.Fatal(err)
	}
	if got := run(t, trace, nodes(1, 4), waitingBy(queue.EASY)).RecordedWaits; got != nil {
		t.Errorf("another load has the recorded waits %+v", got)
	}
}
