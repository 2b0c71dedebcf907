package report_test

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/formats/example"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/admission/report"
	"github.com/usher/usher/internal/page/pagetest"
)

func TestWaitsShowInTheTextAndOnThePage(t *testing.T) {
	scenario := example.Scenario()
	trace := example.Trace(scenario, example.Seed)
	trace.Rows, trace.Rows[0].Request.Type.Text = trace.Rows[:8000], hostileName
	if err := (backtest.Adjustments{Patience: cluster.Hour, KnownLifetimes: true}).Apply(trace); err != nil {
		t.Fatal(err)
	}
	trace.RecordsWaits = true
	r, err := backtest.Run(t.Context(), trace, scenario.Cluster, backtest.Options{Name: "auto", Policy: policy.AdmitAll{}.New, Discipline: queue.Slowdown})
	if err != nil {
		t.Fatal(err)
	}
	var html bytes.Buffer
	if err := (report.Backtest{Result: r}).Page(&html, "trace.csv"); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{(report.Backtest{Result: r}).Text(), pagetest.Render(t, html.Bytes()).Text} {
		for _, want := range []string{"auto has a mean bounded slowdown of", "of EASY backfilling", "Widest tenth", "fcfs", "recorded", "95% interval", "clearly wait longer", "<script>throw 1</script>"} {
			if !strings.Contains(text, want) || strings.Contains(text, "\x1b") {
				t.Fatalf("want %q, and no escape, in\n%s", want, text)
			}
		}
	}
}

func TestWhoWouldWaitLongerIsNamedAndListedFirst(t *testing.T) {
	change := func(mean, low, high float64) *backtest.Change {
		return &backtest.Change{Mean: mean, Low: &low, High: &high}
	}
	waits := func(meanSec, slowdown float64) *account.Breakdown {
		return &account.Breakdown{Summary: account.Summary{Started: 99, MeanSec: meanSec, MeanSlowdown: slowdown}}
	}
	r := &backtest.Result{
		Policy: "auto", Requests: 99, Hours: 1, Discipline: queue.Slowdown, RecordedWaits: waits(7200, 9),
		WaitChangeSec: change(-60, -90, -30), SlowdownChangeShare: change(-0.25, -0.4, -0.1),
	}
	r.Waits, r.AdmitAll.Waits = waits(540, 3), waits(600, 4)
	r.Customers = slices.Repeat([]backtest.Group{{Name: "big", WaitChangeSec: change(-120, -180, -60)}}, 12)
	r.Customers = append(r.Customers,
		backtest.Group{Name: "rare", WaitChangeSec: &backtest.Change{Mean: 5}}, backtest.Group{Name: "small", WaitChangeSec: change(3600, 60, 7200)})
	text := (report.Backtest{Result: r}).Text()
	for _, want := range []string{
		`^auto has a mean bounded slowdown of 3.0, 25% below the 4.0 of EASY backfilling \(95%: 10 to 40% below\)\n`,
		`The mean wait changes by -1.0 min \(95%: -1.5 min to -30 s\), from 10.0 min`,
		`clearly wait longer on average: small \(\+1.0 h\). Who may: rare \(\+5 s\)`,
		`95% interval\nsmall .* \+1.0 min to \+2.0 h +longer\nbig .* shorter\n`, `\(4 others\)`,
	} {
		if !regexp.MustCompile(want).MatchString(text) || strings.Contains(strings.ToLower(text), "revenue") {
			t.Errorf("want %s, and no revenue, in\n%s", want, text)
		}
	}
	r.SlowdownChangeShare = change(-0.25, -0.6, 0.1)
	if text := (report.Backtest{Result: r}).Text(); !strings.Contains(text, "which may be chance (95%: 60% below to 10% above)") {
		t.Errorf("got\n%s", text)
	}
	r.Waits.Dropped = 7
	if text := (report.Backtest{Result: r}).Text(); !strings.Contains(text, "among those that started; it drops 7, against 0\n") || strings.Contains(text, "own mean wait") {
		t.Errorf("got\n%s", text)
	}
}

func TestTheHistoryOfAQueuePointsToTheFlagsForOne(t *testing.T) {
	r := &backtest.Result{Policy: "auto", Requests: 2, Hours: 1.0 / 3600, RecordedWaits: &account.Breakdown{Summary: account.Summary{MeanSec: 90}}}
	for _, want := range []string{"waited, 1.5 min on average", "add --patience forever --objective slowdown", "over 1 second on"} {
		if text := (report.Backtest{Result: r}).Text(); !strings.Contains(text, want) {
			t.Errorf("want %q in\n%s", want, text)
		}
	}
}
