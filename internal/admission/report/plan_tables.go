package report

import (
	"cmp"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/advice/plan"
	"github.com/usher/usher/internal/page"
)

const planTextRows, planPageRows = 10, 200

// Text returns the plan for the terminal, the answer first.
func (p Planning) Text() string {
	return strings.Join([]string{
		lead(p.answer()),
		page.TableText(p.plans(planTextRows)) + p.plansMeaning() + "\n",
		page.TableText(p.sizes()) + p.sizesMeaning() + "\n",
	}, "\n")
}

// Page writes the plan as one HTML file.
func (p Planning) Page(w io.Writer, path string) error {
	out := page.Page{Title: "usher plan · " + filepath.Base(path)}
	out.Headline, out.Notes = p.answer()
	for _, warning := range p.Warnings() {
		out.Warnings = append(out.Warnings, strings.ToUpper(warning[:1])+warning[1:]+".")
	}
	out.Sections = []page.Section{
		{Title: p.heightName() + " against nodes", Note: p.sizesMeaning(), Charts: []page.Chart{p.chart()}, Tables: []page.Table{p.sizes()}},
		{Title: "Plans", Note: p.plansMeaning(), Tables: []page.Table{p.plans(planPageRows)}},
	}
	return out.Write(w)
}

func (p Planning) plansMeaning() string {
	if p.Trace != nil {
		return "Sums are for an hour. Intervals are 95%, by block bootstrap over the trace."
	}
	return "Sums are for an hour. Intervals are 95%, on seeds that neither training nor the search used."
}

// plans sets the plans side by side, with at most that many shapes and promises.
func (p Planning) plans(mostRows int) page.Table {
	plans := []*plan.Plan{&p.PresentAdmitAll, &p.Present}
	table := page.Table{Columns: []page.Column{{IsText: true}, {Group: "Present", Title: "admit-all"}, {Group: "Present", Title: "usher"}}}
	if p.Best != nil {
		plans = append(plans, p.BestAdmitAll, p.Best)
		table.Columns = append(table.Columns, page.Column{Group: "Best", Title: "admit-all"}, page.Column{Group: "Best", Title: "usher"})
	}
	row := func(applies bool, title string, cell func(*plan.Plan) string) {
		if applies {
			cells := []string{title}
			for _, each := range plans {
				cells = append(cells, cell(each))
			}
			table.Rows = append(table.Rows, cells)
		}
	}
	money := func(sum float64) string { return formatMoney(sum, p.Present.Revenue.Mean) }
	give := func(e plan.Estimate) string {
		if e.Low == nil {
			return money(e.Mean)
		}
		return money(e.Mean) + " ±" + money(*e.High-e.Mean)
	}
	row(true, "Nodes", func(x *plan.Plan) string { return formatCount(x.Nodes) })
	for i, pool := range p.Present.Pools {
		differs := slices.ContainsFunc(plans, func(x *plan.Plan) bool { return x.Pools[i] != pool })
		row(len(p.Present.Pools) > 1 && (i < mostRows || differs), "  "+formatName(pool.Name), func(x *plan.Plan) string { return formatCount(x.Pools[i].Count) })
	}
	row(true, p.revenueName(), func(x *plan.Plan) string { return give(x.Revenue) })
	row(slices.ContainsFunc(plans, func(x *plan.Plan) bool { return x.Penalties > 0 }), "Penalties", func(x *plan.Plan) string { return money(x.Penalties) })
	row(p.Present.Cost != nil, "Cost", func(x *plan.Plan) string { return money(*x.Cost) })
	row(p.Present.Profit != nil, "Profit", func(x *plan.Plan) string { return give(*x.Profit) })
	row(p.Present.MeanWaitSeconds != nil, "Mean wait", func(x *plan.Plan) string { return formatWait(*x.MeanWaitSeconds) })
	row(slices.ContainsFunc(plans, func(x *plan.Plan) bool { return x.Evicted > 0 }), "Evicted", func(x *plan.Plan) string {
		return formatMoney(x.Evicted, p.PresentAdmitAll.Evicted)
	})
	row(true, "Rejected", func(x *plan.Plan) string { return formatShare(x.RejectedShare) })
	for _, i := range mostStrained(plans, mostRows) {
		label := promiseCells(p.Present.Promises[i].Label)
		row(true, "  "+label[0]+", "+label[1]+" ≤ "+label[2], func(x *plan.Plan) string {
			share := formatPromised(x.Promises[i].Share, x.Promises[i].Label)
			if plan.Breach(x.Promises[i]) > 0 {
				return "broken, " + share
			}
			return share
		})
	}
	return table
}

// mostStrained returns the indexes of the promises that the plans break worst, in the order of the terms.
func mostStrained(plans []*plan.Plan, most int) []int {
	order, breaches := make([]int, len(plans[0].Promises)), make([]float64, len(plans[0].Promises))
	for i := range order {
		order[i] = i
		for _, each := range plans {
			breaches[i] += plan.Breach(each.Promises[i])
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(breaches[b], breaches[a]) })
	return slices.Sorted(slices.Values(order[:min(len(order), most)]))
}

func (p Planning) revenueName() string {
	if p.Priced {
		return "Revenue"
	}
	return "Use"
}

func (p Planning) heightName() string {
	switch {
	case p.Goal == plan.MostProfit:
		return "Profit"
	case p.PresentAdmitAll.Penalties > 0:
		return p.revenueName() + " less penalties"
	default:
		return p.revenueName()
	}
}

func (p Planning) sizesMeaning() string {
	meaning := p.heightName() + " an hour for the same demand."
	if p.Trace == nil {
		meaning = p.heightName() + " an hour for the same demand, from the search's shorter runs."
	}
	if len(p.Present.Pools) > 1 && p.Best != nil {
		meaning += " The shapes are in the best plan's proportions."
	}
	if len(p.Present.Promises) > 0 {
		meaning += " * marks a broken promise."
	}
	return meaning
}

func (p Planning) sizes() page.Table {
	table := page.Table{Columns: []page.Column{{Title: "Nodes"}, {Group: p.heightName(), Title: "admit-all"}, {Group: p.heightName(), Title: "usher"}}}
	cell := func(h plan.Height) string {
		if !h.KeepsPromises {
			return "* " + formatMoney(h.PerHour, p.Present.Revenue.Mean)
		}
		return formatMoney(h.PerHour, p.Present.Revenue.Mean)
	}
	for _, point := range p.Curve {
		table.Rows = append(table.Rows, []string{formatCount(point.Nodes), cell(point.AdmitAll), cell(point.Usher)})
	}
	return table
}

// chart draws each policy as a solid line where it keeps the promises, and dashed up to there. It marks the present size and the best.
func (p Planning) chart() page.Chart {
	chart := page.Chart{Title: p.heightName() + " an hour", Wide: true, XLabel: "nodes"}
	var ushers, plains []plan.Height
	for _, point := range p.Curve {
		chart.X, ushers, plains = append(chart.X, float64(point.Nodes)), append(ushers, point.Usher), append(plains, point.AdmitAll)
	}
	draw := func(name string, colour int, heights []plan.Height) {
		kept, broken := slices.Repeat([]float64{math.NaN()}, len(heights)), slices.Repeat([]float64{math.NaN()}, len(heights))
		for i, h := range heights {
			if h.KeepsPromises {
				kept[i] = h.PerHour
			}
			if !h.KeepsPromises || i > 0 && !heights[i-1].KeepsPromises {
				broken[i] = h.PerHour
			}
		}
		chart.Lines = append(chart.Lines, page.Line{Label: name, Values: kept, Colour: colour})
		if slices.ContainsFunc(heights, func(h plan.Height) bool { return !h.KeepsPromises }) {
			chart.Lines = append(chart.Lines, page.Line{Label: name + ", breaking a promise", Values: broken, Colour: colour, Dashed: true})
		}
	}
	draw("usher", 0, ushers)
	draw("admit-all", 1, plains)
	if len(p.Present.Pools) == 1 || p.Best == nil { // otherwise the curve is of another mix of nodes
		chart.Marks = []page.Mark{{X: float64(p.Present.Nodes), Label: "present: " + formatCountOf(p.Present.Nodes, "node")}}
	}
	if p.Best != nil {
		chart.Marks = append(chart.Marks, page.Mark{X: float64(p.Best.Nodes), Label: "best: " + formatCountOf(p.Best.Nodes, "node")})
	}
	return chart
}
