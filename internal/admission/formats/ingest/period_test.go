package ingest_test

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/advice/projection"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/ingest"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/numeric"
)

const (
	day      = 86400
	february = 1769904000 // 2026-02-01
)

// orders returns the rows of a steady stream from one time to another, less those that ended before listedFrom.
func orders(seed numeric.Seed, from, to, meanLifetime, listedFrom float64) string {
	var text strings.Builder
	random := seed.Random()
	for i, at := 0, from; at < to; i, at = i+1, at+600*random.ExpFloat64() {
		if lifetime := meanLifetime * random.ExpFloat64(); at+lifetime >= listedFrom {
			fmt.Fprintf(&text, "vm%d,%.0f,%.0f,1,2\n", i, at, lifetime)
		}
	}
	return text.String()
}

func TestOneStrayRowChangesNothing(t *testing.T) {
	for _, start := range []float64{february, 400 * day} {
		rows := header + orders(1, start, start+21*day, day, 0)
		clean, summary := mustRead(t, rows, "", ingest.Options{})
		if len(summary.Notices) > 0 {
			t.Errorf("a clean history got %q", summary.Notices)
		}
		for _, at := range []float64{0, start - 365*day, start - 30*day, start + 60*day, start + 4000*day} {
			trace, summary := mustRead(t, rows+fmt.Sprintf("stray,%.0f,3600,7,2\n", at), "", ingest.Options{})
			if !reflect.DeepEqual(trace, clean) || len(summary.Notices) != 1 {
				t.Errorf("a row at %.0f changed the history that starts at %.0f, or got the notices %q", at, start, summary.Notices)
			}
		}
	}
}

func TestOlderRequestsThatStillRanAreAlreadyRunning(t *testing.T) {
	for seed, meanLifetime := range []float64{3 * day, 10 * day, 60 * day} {
		trace, _ := mustRead(t, header+orders(numeric.Seed(seed), february-365*day, february+28*day, meanLifetime, february), "", ingest.Options{})
		// Requests that arrived shortly before the month nearly all last into it, so the start may be that much earlier.
		from, _ := trace.Period()
		if early := february - float64(from/cluster.Second); early < -day/4 || early > meanLifetime {
			t.Errorf("with lifetimes of %.0f days the history starts %.1f days early", meanLifetime/day, early/day)
		}
		if row := trace.Rows[0]; !row.AlreadyRunning || row.Arrival != from || row.Arrival+row.Lifetime < february*cluster.Second-cluster.Second {
			t.Errorf("the oldest request is %+v", row)
		}
	}
}

func TestAHistoryWithNoStraysIsWhole(t *testing.T) {
	for seed := range numeric.Seed(60) {
		rows := orders(seed, february, february+float64(1+seed%20)*day, float64(1+seed*seed)*600, 0)
		if trace, summary := mustRead(t, header+rows, "", ingest.Options{}); len(trace.Arrivals()) != strings.Count(rows, "\n") {
			t.Errorf("seed %d: %q", seed, summary.Notices)
		}
	}
}

func TestTheFlagsChooseThePeriod(t *testing.T) {
	const text = "id,arrival,lifetime,cpu,declared_lifetime,recorded_wait\n" +
		"ended,0,50,1,,0\nqueued,10,20,1,,100\nrunning,20,100,1,200,10\ninside,150,10,1,,0\nlater,300,10,1,,0\n"
	tell(t, []story{
		{
			name: "both", text: text, opts: ingest.Options{FromTime: "100", ToTime: "4m"},
			want: "id,arrival,lifetime,type,cpu,declared_lifetime,recorded_wait,already_running,history_start,history_end\n" +
				"running,100,30,1cpu,1,130,,true,100,240\nqueued,100,20,1cpu,1,,10,false,100,240\ninside,150,10,1cpu,1,,0,false,100,240\n",
			says: []string{"covers 100 s to 240 s (1 row already running at its start; 1 row already waiting at its start; 1 row ended before it"},
		},
		{name: "backwards", text: text, opts: ingest.Options{FromTime: "100", ToTime: "50"}, fault: []string{"--to-time is not after"}},
		{name: "empty", text: text, opts: ingest.Options{FromTime: "1d"}, fault: []string{"no requests in the period"}},
		{name: "a date for seconds", text: text, opts: ingest.Options{ToTime: "2026-02-01"}, fault: []string{"--to-time is a date"}},
	})
	trace, _ := mustRead(t, header+"a,2026-02-02 00:00,1,1,1\n", "", ingest.Options{FromTime: "2026-02-01", ToTime: "1 March 2026"})
	if from, to := trace.Period(); from != february*cluster.Second || to-from != 28*cluster.Day {
		t.Errorf("the period is %d to %d", from, to)
	}
}

func TestAConvertedHistoryKeepsTheChosenPeriod(t *testing.T) {
	// Left to itself, usher would take the first row for a stray.
	rows := header + fmt.Sprintf("early,%d,60,1,2\n", february-20*day) + orders(1, february, february+7*day, day, 0)
	direct, summary := mustRead(t, rows, "", ingest.Options{FromTime: "2026-01-01", ToTime: "2026-03-01", KeepStrays: true})
	converted := written(direct, summary)
	if again, _ := mustRead(t, converted, "", ingest.Options{}); !reflect.DeepEqual(again, direct) {
		t.Errorf("read %d rows with %d ms before them; want %d and %d", len(again.Rows), again.LeadIn, len(direct.Rows), direct.LeadIn)
	}
	march := written(mustRead(t, header+"m,2026-03-05,60,1,2\n", "", ingest.Options{FromTime: "2026-03-01", ToTime: "2026-04-01"}))
	for flag, wantDays := range map[string]cluster.Millis{"": 90, "2026-02-01": 59} {
		joined, _ := mustRead(t, converted+march, "", ingest.Options{FromTime: flag})
		if from, to := joined.Period(); to-from != wantDays*cluster.Day {
			t.Errorf("with --from-time %q, two joined files cover %v hours", flag, (to - from).Hours())
		}
	}
}

func TestOldRequestsAreLoadButNotArrivals(t *testing.T) {
	const nodes = "nodes: [{count: 8, capacity: {cpu: 64, memory: 128}}]"
	rows := header + orders(1, february, february+21*day, day, 0)
	var old strings.Builder
	for i := range 100 {
		fmt.Fprintf(&old, "old%d,%d,%d,1,2\n", i, february-(30+3*i)*day, (400+3*i)*day)
	}
	clean, _ := mustRead(t, rows, nodes, ingest.Options{})
	trace, _ := mustRead(t, rows+old.String(), nodes, ingest.Options{})
	forecast := func(trace *workload.Trace) *projection.Result {
		result, err := projection.Make(t.Context(), trace, projection.Options{Hours: 24})
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
	with, without := forecast(trace), forecast(clean)
	if with.Types[0].PerHour != without.Types[0].PerHour || math.Abs(with.Resources[0].Now-without.Resources[0].Now-100) > 0.01 {
		t.Errorf("got %v an hour and a load of %v; without them %v and %v",
			with.Types[0].PerHour, with.Resources[0].Now, without.Types[0].PerHour, without.Resources[0].Now)
	}
	result, err := backtest.Run(t.Context(), trace, scenarioOf(t, nodes).Cluster, backtest.Options{Policy: refuseAll{}.New})
	if err != nil {
		t.Fatal(err)
	}
	if want := 100 * result.Hours / 64; result.Admitted != 100 || math.Abs(result.Hours-21*24) > 2 || math.Abs(result.Revenue/want-1) > 1e-9 {
		t.Errorf("admitted %d, who earned %v in %v hours; want the 100 that were running, and %v", result.Admitted, result.Revenue, result.Hours, want)
	}
}

type refuseAll struct{ policy.AdmitAll }

func (r refuseAll) New() policy.Policy                                     { return r }
func (refuseAll) Admit(*policy.State, *cluster.Request, []place.Seat) bool { return false }
