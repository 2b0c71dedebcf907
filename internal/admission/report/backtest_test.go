package report_test

import (
	"bytes"
	"strconv"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/formats/example"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/admission/report"
	"github.com/usher/usher/internal/page/pagetest"
)

func TestBacktestLeadsWithTheAnswer(t *testing.T) {
	for _, c := range []struct {
		gain   []float64 // the share, and its interval if any
		noRoom int
		want   string
	}{
		{[]float64{0.24, 0.19, 0.28}, 1, "auto earns 24% more than admit-all (95%: 19 to 28%)"},
		{[]float64{0.012, 0.0003, 0.024}, 1, "auto earns 1.2% more than admit-all (95%: 0.03 to 2.4%)"},
		{[]float64{-0.03, -0.05, -0.01}, 1, "auto loses: it earns 3.0% less than admit-all (95%: 1.0 to 5.0%)"},
		{[]float64{-0.01, -0.04, 0.02}, 1, "auto's gain over admit-all is not distinguishable from zero: -1.0% (95%: -4.0 to 2.0%)"},
		{[]float64{0.24}, 1, "auto earns 24% more than admit-all (the trace is too short for an interval)"},
		{[]float64{0, 0, 0}, 1, "auto would gain nothing here: it found no request worth refusing"},
		{[]float64{0, 0, 0}, 0, "Admission control would gain nothing here: the cluster was never full"},
	} {
		r := &backtest.Result{Policy: "auto", Requests: 2, Hours: 1, Gain: backtest.Gain{Share: &c.gain[0]}}
		r.Revenue, r.AdmitAll.Tally = 1+c.gain[0], backtest.Tally{Revenue: 1, Admitted: 1, NoRoom: c.noRoom}
		if len(c.gain) > 1 {
			r.Gain.Low, r.Gain.High = &c.gain[1], &c.gain[2]
		}
		if got, _, _ := strings.Cut((report.Backtest{Result: r}).Text(), "\n"); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}

func TestFarFewerEvictionsLeadUnlessRevenueDiffers(t *testing.T) {
	for high, want := range map[float64]string{
		0.02:   "auto evicts 3 requests, 97% fewer than admit-all's 100.\nauto's gain over admit-all is not distinguishable from zero",
		-0.005: "auto loses: it earns 1.0% less than admit-all (95%: 0.5 to 4.0%)\nauto evicts 3 requests",
	} {
		r := &backtest.Result{Policy: "auto", Requests: 200, Hours: 1, Gain: backtest.Gain{Share: new(-0.01), Low: new(-0.04), High: &high}}
		r.Revenue, r.Evicted, r.AdmitAll.Tally = 0.99, 3, backtest.Tally{Revenue: 1, Admitted: 200, Evicted: 100}
		if got := (report.Backtest{Result: r}).Text(); !strings.HasPrefix(got, want) {
			t.Errorf("got %.200s", got)
		}
	}
}

const hostileName = "<script>throw 1</script>\x1b[2J"

// manyCustomers replays a few days of the example, with a customer for each request.
func manyCustomers(t *testing.T) *backtest.Result {
	t.Helper()
	scenario := example.Scenario()
	trace := example.Trace(scenario, example.Seed)
	trace.Rows, trace.Rows[0].Request.Type.Text = trace.Rows[:8000], hostileName
	for i := range trace.Rows {
		trace.Rows[i].Request.Customer = trace.Customers.Intern("c" + strconv.Itoa(i))
	}
	r, err := backtest.Run(t.Context(), trace, scenario.Cluster, backtest.Options{Name: "spread", Policy: policy.AdmitAll{Placement: place.LeastUtilised}.New})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestBacktestTextStaysShortAndInert(t *testing.T) {
	text := (report.Backtest{Result: manyCustomers(t)}).Text()
	if strings.Count(text, "\n") > 60 || !strings.Contains(text, "(7,991 others)     7,991") || strings.Contains(text, "\x1b") {
		t.Errorf("got\n%s", text)
	}
}

func TestBacktestPageDrawsItsCharts(t *testing.T) {
	var html bytes.Buffer
	if err := (report.Backtest{Result: manyCustomers(t)}).Page(&html, "trace.csv"); err != nil {
		t.Fatal(err)
	}
	if html.Len() > 250<<10 {
		t.Errorf("the page has %d bytes", html.Len())
	}
	rendered := pagetest.Render(t, html.Bytes())
	// The customers' four charts are all but grey, as no one customer stands out.
	if rendered.Figures != 14 || rendered.Drawn < 10 {
		t.Errorf("%d of %d charts are drawn, want 14", rendered.Drawn, rendered.Figures)
	}
	for _, want := range []string{"spread loses", "<script>throw 1</script>", "(7,976 others)", "Stranded memory"} {
		if !strings.Contains(rendered.Text, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}
