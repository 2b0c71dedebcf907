package report

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/admission/replay/sim"
	"github.com/usher/usher/internal/page"
)

const evictionsMeaning = "Admit-all evicts as clouds do: a request that is not evictable takes the node where the fewest evictions " +
	"make room, the latest admitted first. An evicted request pays for the time that it ran."

// evictionsAgainst reads "81% fewer than admit-all's 27,157".
func evictionsAgainst(own, admitAll float64, written string) string {
	switch change := own/admitAll - 1; {
	case admitAll == 0:
		return "where admit-all evicts none"
	case math.Abs(change) < 0.005:
		return "about as many as admit-all's " + written
	case change < 0:
		return fmt.Sprintf("%.0f%% fewer than admit-all's %s", math.Floor(-100*change), written)
	default:
		return fmt.Sprintf("%.0f%% more than admit-all's %s", 100*change, written)
	}
}

// An earningCurve is the revenue that a policy had earned by each count of evictions. Both rise.
type earningCurve struct {
	line                page.Line
	evictions, revenues []float64
}

// revenueAgainstEvictions draws each curve up to its last eviction, so the line that ends higher and further left is better.
func revenueAgainstEvictions(title, xLabel string, curves []earningCurve) page.Chart {
	const steps = 100
	chart := page.Chart{Title: title, XLabel: xLabel}
	for _, c := range curves {
		most := slices.Max(c.evictions)
		chart.X = append(append(chart.X, floats.Span(make([]float64, steps+1), 0, most)[:steps]...), most)
	}
	slices.Sort(chart.X)
	chart.X = slices.Compact(chart.X)
	for _, c := range curves {
		for _, x := range chart.X {
			c.line.Values = append(c.line.Values, c.at(x))
		}
		chart.Lines = append(chart.Lines, c.line)
	}
	return chart
}

func (c *earningCurve) at(evictions float64) float64 {
	next := sort.Search(len(c.evictions), func(i int) bool { return c.evictions[i] > evictions })
	switch {
	case c.evictions[next-1] == evictions:
		return c.revenues[next-1]
	case next == len(c.evictions):
		return math.NaN()
	}
	part := (evictions - c.evictions[next-1]) / (c.evictions[next] - c.evictions[next-1])
	return c.revenues[next-1] + part*(c.revenues[next]-c.revenues[next-1])
}

func (b Backtest) anyEvictable() bool { return b.Evictable+b.AdmitAll.Evictable > 0 }

func (b Backtest) evictionNotes() []string {
	if b.Evicted+b.AdmitAll.Evicted == 0 {
		return nil
	}
	note := fmt.Sprintf("%s evicts %s", formatName(b.Policy), formatCountOf(b.Evicted, "request"))
	if b.IsBaseline {
		return []string{note + ", " + formatShare(b.ShareEvicted()) + " of the evictable ones that it admits."}
	}
	return []string{note + ", " + evictionsAgainst(float64(b.Evicted), float64(b.AdmitAll.Evicted), formatCount(b.AdmitAll.Evicted)) + "."}
}

func (b Backtest) evictionSection() page.Section {
	curve := func(line page.Line, flow *backtest.Flow) earningCurve {
		soFar := func(perHour []float64) []float64 {
			sums := append([]float64{0}, perHour...)
			floats.Scale(b.Hours/backtest.Periods, floats.CumSum(sums, sums))
			return sums
		}
		return earningCurve{line, soFar(flow.EvictedPerHour), soFar(flow.RevenuePerHour)}
	}
	own, plain := &b.Timeline.Total, &b.AdmitAll.Timeline.Total
	curves := beside(b.Result, curve(page.Line{Label: formatName(b.Policy)}, own), curve(page.Line{Label: baselineName, Grey: true}, plain))
	return page.Section{Title: "Evictions", Note: evictionsMeaning, Charts: []page.Chart{
		revenueAgainstEvictions("Revenue so far against evictions so far", "evictions", curves),
		b.chart("Evictions per hour", b.pair(pooled(own.EvictedPerHour), pooled(plain.EvictedPerHour))),
	}}
}

func formatEvictionRate(perNodeHour float64) string { return fmt.Sprintf("%.3g", perNodeHour) }

func anyEvicted(policies []sim.Outcome) bool {
	return slices.ContainsFunc(policies, func(o sim.Outcome) bool { return o.Evicted > 0 })
}

func (s Simulation) evictionNotes() []string {
	if !anyEvicted(s.Policies) {
		return nil
	}
	own, plain := s.chosen().Evicted, s.Policies[0].Evicted
	note := fmt.Sprintf("%s evicts %s requests per node-hour", formatName(s.Name), formatEvictionRate(own))
	if len(s.Policies) > 1 {
		note += ", " + evictionsAgainst(own, plain, formatEvictionRate(plain))
	}
	return []string{note + "."}
}

func (s Simulation) evictionRows() [][]string {
	if !workload.Evicts(s.Scenario.Types) {
		return nil
	}
	return [][]string{
		append([]string{"Evicted per node-hour"}, s.beside("", func(o *sim.Outcome) string { return formatEvictionRate(o.Evicted) })...),
		append([]string{"  of the evictable admitted"}, s.beside("", func(o *sim.Outcome) string { return formatShare(o.EvictedShare) })...),
	}
}

func (s Simulation) evictionSections() []page.Section {
	if !anyEvicted(s.Policies) {
		return nil
	}
	curve := func(line page.Line, o *sim.Outcome) earningCurve {
		return earningCurve{line, []float64{0, o.Evicted}, []float64{0, o.Revenue.Mean}}
	}
	curves := []earningCurve{curve(page.Line{Label: formatName(s.Name)}, s.chosen())}
	if len(s.Policies) > 1 {
		curves = append(curves, curve(page.Line{Label: baselineName, Grey: true}, &s.Policies[0]))
	}
	chart := revenueAgainstEvictions("Revenue against evictions, over a node-hour", "evictions", curves)
	chart.Wide = true
	return []page.Section{{Title: "Evictions", Note: evictionsMeaning, Charts: []page.Chart{chart}}}
}

// evictionPromises lists the promises on the share evicted.
func (t termsReport) evictionPromises(mostRows int) page.Table {
	table := page.Table{Columns: slices.Clone(promiseColumns)}
	for _, group := range []string{"Evicted", "Windows kept"} {
		for _, side := range t.sides {
			table.Columns = append(table.Columns, page.Column{Group: group, Title: side.name})
		}
	}
	own := t.sides[0].EvictionPromises
	for i, promise := range own[:min(len(own), mostRows)] {
		label := terms.Label{Type: promise.Type, Customer: promise.Customer, Window: promise.Window, Limit: promise.Limit}
		var shares, kept []string
		for _, side := range t.sides {
			r := side.EvictionPromises[i]
			shares = append(shares, formatPromised(float64(r.Evicted)/float64(max(r.Admitted, 1)), label))
			kept = append(kept, formatCount(r.Kept)+" of "+formatCount(r.Windows))
		}
		table.Rows = append(table.Rows, slices.Concat(promiseCells(label), shares, kept))
	}
	return table
}
