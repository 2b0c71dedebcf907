package backtest_test

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay/backtest"
)

// looselyDeclared is a busy queue whose limits are 2, 8 or 32 hours, whichever is the first to be twice the lifetime.
func looselyDeclared(t *testing.T) *workload.Trace {
	t.Helper()
	trace := busyQueue(t, 3)
	for i := range trace.Rows {
		limit := &trace.Rows[i].Request.DeclaredLifetime
		for *limit = 2 * cluster.Hour; *limit < 2*trace.Rows[i].Lifetime; {
			*limit *= 4
		}
	}
	return trace
}

func decisionsOf(t *testing.T, trace *workload.Trace, estimates bool) (*backtest.Result, [][]string) {
	t.Helper()
	var out strings.Builder
	options := waitingBy(queue.Slowdown)
	options.Decisions, options.Estimates = &out, estimates
	result := run(t, trace, nodes(2, 8), options)
	records, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return result, records
}

func TestStartEstimates(t *testing.T) {
	trace := looselyDeclared(t)
	result, with := decisionsOf(t, trace, true)
	if e := result.Estimates; e.ByLatestShare < 0.85 || e.ByLatestShare > 0.95 || e.MedianErrorSec > e.LimitsMedianErrorSec/2 {
		t.Errorf("got %+v", e)
	}
	if want := []string{"id", "node", "start", "expected_start", "latest_start", "verdict"}; !slices.Equal(with[0], want) {
		t.Fatalf("the columns are %q", with[0])
	}
	t.Run("change no decision", func(t *testing.T) {
		_, without := decisionsOf(t, trace, false)
		if !slices.EqualFunc(with, without, func(a, b []string) bool { return slices.Equal(a[:3], b[:3]) }) {
			t.Error("the decisions differ")
		}
	})
	t.Run("do not look ahead", func(t *testing.T) {
		prefix := *trace
		prefix.Rows = slices.Clone(trace.Rows[:len(trace.Rows)/2])
		prefix.Rows[len(prefix.Rows)-1].Lifetime *= 100
		_, early := decisionsOf(t, &prefix, true)
		for i, record := range early {
			if !slices.Equal(record[3:5], with[i][3:5]) {
				t.Fatalf("%q is told otherwise in the whole trace: %q", record, with[i])
			}
		}
	})
}

func TestChangesAreAgainstTheSitesSchedulerWhereThatIsKnown(t *testing.T) {
	trace := gaps(t, 40)
	trace.RecordsWaits = true
	for i := range trace.Rows {
		trace.Rows[i].RecordedWait = cluster.Hour
	}
	options := waitingBy(queue.Slowdown)
	options.Site, options.Rivals = queue.FCFS, []queue.Discipline{queue.WFP3}
	r := run(t, trace, nodes(1, 4), options)
	if r.Site.Waits.MeanSec != 2*3600 || r.WaitChangeSec.Mean != r.Waits.MeanSec-2*3600 {
		t.Errorf("the site's mean wait is %v, and the change %+v", r.Site.Waits.MeanSec, r.WaitChangeSec)
	}
	if f := r.Fidelity; f.Replay != "fcfs" || f.ReplayedMeanSec != 2*3600 || f.RecordedMeanSec != 3600 || f.ReplayedSlowdown != 3 {
		t.Errorf("got %+v", f)
	}
	if best, worst := r.Rivals[0], r.Rivals[len(r.Rivals)-1]; best.Waits.MeanSlowdown != 2 || worst.Name != "fcfs" {
		t.Errorf("the rivals are %+v", r.Rivals)
	}
}
