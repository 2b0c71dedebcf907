package report

import (
	"math"
	"slices"
	"strconv"

	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/page"
)

const strictnessMeaning = "Strictness moves all promises together: 0 is none, 1 is as promised, and 2 would reject nothing. " +
	"Each figure is a run of its own on the same requests, less any penalties, so a small cost may be noise."

func (t termsReport) eachCost() page.Table {
	group := "Revenue" + t.per
	table := page.Table{Columns: slices.Concat(promiseColumns, []page.Column{
		{Group: group, Title: "with it"}, {Group: group, Title: "without"}, {Group: group, Title: "cost"}, {Title: "Share"},
	})}
	for _, c := range t.costs.Each {
		cost, share := t.revenue(c.Cost), "-"
		if c.HalfWidth != nil {
			cost += " ±" + t.revenue(*c.HalfWidth)
		}
		if c.RevenueWithout > 0 {
			share = formatGain(c.Cost/c.RevenueWithout) + "%"
		}
		table.Rows = append(table.Rows, append(promiseCells(c.Label), t.revenue(t.costs.Revenue), t.revenue(c.RevenueWithout), cost, share))
	}
	return table
}

// hasBounds reports whether there is a model to bound the revenue by. Without promises there is then always a bound.
func (t termsReport) hasBounds() bool { return t.costs.Curve[0].Bound != nil }

func (t termsReport) curve() page.Table {
	table := page.Table{Columns: []page.Column{{Title: "Strictness"}, {Title: "Revenue" + t.per}, {Title: "Windows kept"}}}
	if t.hasBounds() {
		table.Columns = append(table.Columns, page.Column{Title: "Bound"})
	}
	for _, p := range t.costs.Curve {
		row := []string{strconv.FormatFloat(p.Strictness, 'f', 2, 64), t.revenue(p.Revenue), "-"}
		if p.Windows > 0 {
			row[2] = formatCount(p.Kept) + " of " + formatCount(p.Windows)
		}
		if p.Bound != nil {
			row = append(row, t.revenue(*p.Bound))
		} else if t.hasBounds() {
			row = append(row, "ruled out")
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func (t termsReport) curveCharts() []page.Chart {
	along := func(value func(terms.Point) float64) (values []float64) {
		for _, p := range t.costs.Curve {
			values = append(values, value(p))
		}
		return values
	}
	x, own := along(func(p terms.Point) float64 { return p.Strictness }), t.sides[0].name
	revenue := page.Chart{Title: "Revenue" + t.per + " against strictness", XLabel: "strictness", X: x, Lines: []page.Line{
		{Label: own, Values: along(func(p terms.Point) float64 { return p.Revenue })},
	}}
	if t.hasBounds() {
		revenue.Lines = append(revenue.Lines, page.Line{Label: "bound", Colour: 1, Values: along(func(p terms.Point) float64 {
			if p.Bound == nil {
				return math.NaN()
			}
			return *p.Bound
		})})
	}
	plain := t.sides[len(t.sides)-1]
	revenue.Lines = append(revenue.Lines, page.Line{Label: plain.name, Grey: true, Values: slices.Repeat([]float64{plain.revenue - plain.Penalties}, len(x))})
	kept := page.Chart{Title: "Windows kept against strictness", XLabel: "strictness", X: x, Percent: true, YMax: 1, Lines: []page.Line{
		{Label: own, Values: along(func(p terms.Point) float64 { return float64(p.Kept) / float64(p.Windows) })},
	}}
	return []page.Chart{revenue, kept}
}
