package page_test

import (
	"bytes"
	"math"
	"strings"
	"testing"

	"github.com/usher/usher/internal/page"
	"github.com/usher/usher/internal/page/pagetest"
)

func TestChartsAreDrawnAndTextStaysText(t *testing.T) {
	const markup = `</script><script>throw 1</script><img src=x>`
	lines := []page.Line{{Label: markup, Values: page.Values{1, math.NaN(), 3}}, {Label: "b", Values: page.Values{2, 2, 1}, Grey: true}}
	p := page.Page{
		Title: markup, Headline: markup, Notes: []string{markup}, Warnings: []string{markup}, Figures: []page.Figure{{Value: markup}},
		Sections: []page.Section{{
			Title: markup,
			Charts: []page.Chart{
				{Title: markup, XLabel: "hours", X: []float64{0, 1, 2}, Lines: lines, Percent: true},
				{Title: "dated", X: []float64{1e9, 1e9 + 9e4, 1e9 + 18e4}, Lines: lines, Stacked: true, Wide: true},
			},
			Tables: []page.Table{{Columns: []page.Column{{Group: markup, Title: markup}}, Rows: [][]string{{markup}}}},
		}},
	}
	var html bytes.Buffer
	if err := p.Write(&html); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(html.String(), "The MIT License") {
		t.Error("uPlot's licence is missing")
	}
	rendered := pagetest.Render(t, html.Bytes())
	if shown := strings.Count(rendered.Text, markup); rendered.Drawn != 2 || shown != 12 {
		t.Errorf("%d of 2 charts are drawn, and the markup shows as text %d times of 12:\n%s", rendered.Drawn, shown, rendered.Text)
	}
}
