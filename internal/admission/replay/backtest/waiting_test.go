package backtest_test

import (
	"context"
	"encoding/csv"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/testrun"
)

func drawWaiting(t *rapid.T) (*workload.Trace, backtest.Options) {
	trace, options := drawTrace(t), priceFloor{price: 2, fullness: 0.5}.options()
	for i := range trace.Rows {
		r := &trace.Rows[i].Request
		r.Patience = rapid.SampledFrom([]cluster.Millis{cluster.Forever, 2 * cluster.Hour, 0}).Draw(t, "patience")
		r.DeclaredLifetime = cluster.Hour * cluster.Millis(rapid.IntRange(0, 10).Draw(t, "declared"))
	}
	trace.Rows[0].Request.Patience = cluster.Forever
	options.Discipline = rapid.SampledFrom([]queue.Discipline{queue.Revenue, queue.Slowdown, queue.EASY, queue.FCFS}).Draw(t, "discipline")
	return trace, options
}

// A decided row is one of the decisions CSV. One that did not run starts at cluster.Forever.
type decided struct {
	id, nodes, verdict string
	start              cluster.Millis
}

func decide(t *testing.T, trace *workload.Trace, options backtest.Options) (*backtest.Result, []decided) {
	t.Helper()
	var text strings.Builder
	options.Decisions = &text
	result := run(t, trace, nodes(3, 4), options)
	records, err := csv.NewReader(strings.NewReader(text.String())).ReadAll()
	if err != nil || !slices.Equal(records[0], []string{"id", "node", "start", "verdict"}) || len(records) != 1+len(trace.Rows) {
		t.Fatalf("%v in\n%s", err, &text)
	}
	var rows []decided
	for _, record := range records[1:] {
		row := decided{record[0], record[1], record[3], cluster.Forever}
		if seconds, err := strconv.ParseFloat(record[2], 64); err == nil {
			row.start = cluster.FromHours(seconds / 3600)
		}
		rows = append(rows, row)
	}
	return result, rows
}

func TestWaitingDecisionsBearOutTheAccounts(t *testing.T) {
	testrun.Property(t, func(rt *rapid.T) {
		trace, options := drawWaiting(rt)
		r, rows := decide(t, trace, options)
		revenue, waited, last := 0.0, 0.0, trace.Rows[len(rows)-1].Arrival
		for i, got := range rows {
			row := &trace.Rows[i]
			if got.id != row.ID || got.nodes == "" && row.Request.Patience == cluster.Forever && got.verdict != "too large" {
				rt.Fatalf("row %d is %+v", i, got)
			}
			if got.nodes == "" {
				continue
			}
			if got.start < row.Arrival || got.start-row.Arrival > row.Request.Patience || overfull(trace, rows, got.start) {
				rt.Fatalf("%+v got %+v", row, got)
			}
			revenue += row.Request.RevenuePerHour() * cluster.Overlap(got.start, got.start+row.Lifetime, 0, last).Hours()
			waited += (got.start - row.Arrival).Hours()
		}
		charted := stat.Mean(r.Timeline.Total.RevenuePerHour, nil) * r.Hours
		if !near(revenue, r.Revenue) || !near(charted, r.Revenue) || !near(waited, r.Waits.MeanSec*float64(r.Admitted)/3600) {
			rt.Errorf("the rows earn %v and wait %v h, the chart shows %v; got %v and %+v", revenue, waited, charted, r.Revenue, r.Waits.Summary)
		}
	})
}

func overfull(trace *workload.Trace, rows []decided, at cluster.Millis) bool {
	used := map[string]cluster.Amount{}
	for i, got := range rows {
		if got.start <= at && at < got.start+trace.Rows[i].Lifetime {
			for node := range strings.FieldsSeq(got.nodes) {
				if used[node] += trace.Rows[i].Request.Demand[0]; used[node] > 4*cluster.Unit {
					return true
				}
			}
		}
	}
	return false
}

// A request that still waits where the prefix ends may be overtaken by a later one.
func TestAPrefixStartsTheSameRequestsUntilItsEnd(t *testing.T) {
	testrun.Property(t, func(rt *rapid.T) {
		trace, options := drawWaiting(rt)
		_, whole := decide(t, trace, options)
		trace.Rows = trace.Rows[:rapid.IntRange(1, len(trace.Rows)).Draw(rt, "cut")]
		_, prefix := decide(t, trace, options)
		for i, got := range prefix {
			if min(got.start, whole[i].start) < trace.Rows[len(prefix)-1].Arrival && got != whole[i] {
				rt.Errorf("the whole trace got %+v, and its prefix %+v", whole[i], got)
			}
		}
	})
}

// outcomes is a Learner that notes each verdict that it is told, and when.
type outcomes struct{ notes *[]string }

func (outcomes) Policy() policy.Policy { return policy.AdmitAll{} }

func (outcomes) Heed(*terms.Keeper) {}

func (d outcomes) Notify(e *scheduler.Event) {
	if e.Kind == scheduler.Started || e.Kind == scheduler.Rejected {
		*d.notes = append(*d.notes, strconv.Itoa(int(e.At.Hours()))+" "+e.Request.Type.Text+" "+e.Verdict.String())
	}
}

func (outcomes) Retune(context.Context, cluster.Millis, *scheduler.Scheduler) (string, error) {
	return "", nil
}

func TestALearnerHearsOfEachRequestOnceItsOutcomeIsFinal(t *testing.T) {
	trace, d := &workload.Trace{}, outcomes{new([]string)}
	add(trace, 0, 5, "first", 1, 4)
	add(trace, 1, 1, "patient", 1, 4).Patience = cluster.Forever
	add(trace, 1, 1, "hasty", 1, 4).Patience = 2 * cluster.Hour
	r := run(t, trace, nodes(1, 4), backtest.Options{Learner: d, Explain: []string{"r1"}})
	if want := []string{"0 first admitted", "3 hasty no room", "5 patient admitted"}; !slices.Equal(*d.notes, want) {
		t.Errorf("got %q", *d.notes)
	}
	if why := r.Explained[0].Reason; !strings.HasPrefix(why, "at first no node has 4 cpu free") || !strings.Contains(why, "after 4h0m0s, admitted to node-0") {
		t.Error(why)
	}
}

func TestDatesAreScaledFromTheFirstArrival(t *testing.T) {
	for dated, want := range map[bool]cluster.Millis{false: 7 * cluster.Hour, true: 12 * cluster.Hour} {
		trace := &workload.Trace{Dated: dated}
		add(trace, 10, 1, "a", 1, 1)
		add(trace, 14, 1, "a", 1, 1)
		if err := (backtest.Adjustments{ArrivalScale: 0.5}).Apply(trace); err != nil || trace.Rows[1].Arrival != want {
			t.Errorf("dated %v: got %d, %v", dated, trace.Rows[1].Arrival, err)
		}
	}
}

func TestThoseWhoWaitLeaveTheHeadroomFree(t *testing.T) {
	trace := &workload.Trace{}
	for range 6 {
		add(trace, 0, 5, "a", 1, 4).Patience = cluster.Forever
	}
	for _, d := range []queue.Discipline{queue.Revenue, queue.Slowdown} {
		r := run(t, trace, nodes(2, 4), backtest.Options{Policy: admitAll.Policy, Discipline: d, Terms: workload.Terms{HeadroomNodes: 1}})
		if r.Admitted != 6 || r.PeakUtilisation != 0.5 {
			t.Errorf("%s: %d ran, and use peaked at %v", d, r.Admitted, r.PeakUtilisation)
		}
	}
}

// Long jobs that can wait would fill the cluster, and shut out brief ones that cannot.
func TestPromisesHoldBesideThoseWhoWait(t *testing.T) {
	terms := workload.Terms{Promises: []workload.Promise{{Party: workload.Party{Name: "brief"}, MaxRejectedShare: 0.05, Window: workload.LongRun}}}
	for _, patience := range []cluster.Millis{6 * cluster.Hour, cluster.Forever} {
		trace := &workload.Trace{}
		for i := range 4000 {
			if i%400 == 0 {
				for range 60 {
					add(trace, float64(i)/10, 4, "long", 1, 1).Patience = patience
				}
			}
			add(trace, float64(i)/10, 0.05, "brief", 1, 1)
		}
		for _, d := range []queue.Discipline{queue.Revenue, queue.Slowdown} {
			r := run(t, trace, nodes(4, 4), backtest.Options{Policy: admitAll.Policy, Discipline: d, Terms: terms})
			if r.RejectedShare["brief"] > 0.05 || r.AdmitAll.RejectedShare["brief"] < 0.15 || patience == cluster.Forever && r.RejectedShare["long"] > 0 {
				t.Errorf("%s, patience %d: rejects %v, and admit-all %v", d, patience, r.RejectedShare, r.AdmitAll.RejectedShare)
			}
		}
	}
}
