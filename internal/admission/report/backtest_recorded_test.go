package report_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/formats/example"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/admission/report"
)

func TestEachFormOfABacktestHasWhatReallyHappened(t *testing.T) {
	scenario := example.Scenario()
	trace := example.Trace(scenario, example.Seed)
	trace.Rows, trace.RecordsNodes = trace.Rows[:2000], true
	for i := range 1000 {
		trace.Rows[2*i].RecordedNode = strings.Repeat("n", 1+i%scenario.Cluster.Nodes())
	}
	result, err := backtest.Run(t.Context(), trace, scenario.Cluster, backtest.Options{Name: "admit-all", Policy: policy.AdmitAll{}.New, Split: true})
	if err != nil {
		t.Fatal(err)
	}
	b := report.Backtest{Result: result}
	var html bytes.Buffer
	if err := b.Page(&html, "trace.csv"); err != nil {
		t.Fatal(err)
	}
	for _, form := range []string{b.Text(), html.String()} {
		for _, want := range []string{"What really happened", "1,000", "more than what really happened", "and admission for 0.0"} {
			if !strings.Contains(form, want) {
				t.Errorf("%q is missing from\n%.2000s", want, form)
			}
		}
	}
	encoded, err := json.Marshal(b.JSON())
	if err != nil || !strings.Contains(string(encoded), `"admitted":1000,"rejected":1000,"evicted":0,"nodes":40,"gain_share":{"mean":`) {
		t.Errorf("got %v, %s", err, encoded)
	}
}
