package report_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/backtest"
	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/admission/example"
	"github.com/usher/usher/internal/admission/policy"
	"github.com/usher/usher/internal/admission/queue"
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
	r, err := backtest.Run(t.Context(), trace, scenario.Cluster, backtest.Options{Name: "auto", Policy: policy.AdmitAll{}.New, Discipline: queue.Slowdown})
	if err != nil {
		t.Fatal(err)
	}
	var html bytes.Buffer
	if err := report.BacktestPage(&html, r, "trace.csv"); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{backtestText(t, r), pagetest.Render(t, html.Bytes()).Text} {
		for _, want := range []string{"auto has a mean bounded slowdown of", "of EASY backfilling", "Widest tenth", "fcfs", "<script>throw 1</script>"} {
			if !strings.Contains(text, want) || strings.Contains(text, "\x1b") {
				t.Fatalf("want %q, and no escape, in\n%s", want, text)
			}
		}
	}
}
