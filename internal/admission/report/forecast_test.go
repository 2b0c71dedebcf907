package report_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/advice/projection"
	"github.com/usher/usher/internal/admission/formats/example"
	"github.com/usher/usher/internal/admission/report"
	"github.com/usher/usher/internal/page/pagetest"
)

func TestForecastPageDrawsItsChartsAndKeepsNamesText(t *testing.T) {
	const name = "</script><b>x"
	scenario := example.Scenario()
	trace := example.Trace(scenario, example.Seed)
	trace.Types.All()[0].Text = name
	result, err := projection.Make(t.Context(), trace, projection.Options{Hours: 24, Cluster: scenario.Cluster})
	if err != nil {
		t.Fatal(err)
	}
	var html bytes.Buffer
	if err := (report.Forecast{Result: result}).Page(&html, "example"); err != nil {
		t.Fatal(err)
	}
	if seen := pagetest.Render(t, html.Bytes()); seen.Drawn != 2+7 || !strings.Contains(seen.Text, name) {
		t.Errorf("%d charts are drawn, with the text %s", seen.Drawn, seen.Text)
	}
}
