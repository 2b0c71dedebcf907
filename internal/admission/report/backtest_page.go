package report

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/page"
)

const (
	pageGroupRows, pageReasonTypes = 25, 10
	periodsPerPool                 = 3
)

// Page writes the backtest as one HTML file.
func (b Backtest) Page(w io.Writer, tracePath string) error {
	p := page.Page{Title: "usher backtest · " + filepath.Base(tracePath), Warnings: b.Warnings()}
	p.Headline, p.Notes = backtestAnswer(b.Result)
	if b.Requests > 0 {
		p.Figures, p.Sections = b.figures(), slices.Insert(b.sections(), 1, b.terms().sections()...)
		p.Warnings = append(p.Warnings, b.PromiseWarnings()...)
	}
	return p.Write(w)
}

func (b Backtest) figures() []page.Figure {
	busiest := b.Resources[0]
	for _, resource := range b.Resources {
		if b.Utilisation[resource] >= b.Utilisation[busiest] { // of cpu and gpu in step, the gpu
			busiest = resource
		}
	}
	figure := func(label, value, admitAll string) page.Figure {
		if b.IsBaseline {
			return page.Figure{Label: label, Value: value}
		}
		return page.Figure{Label: label, Value: value, Detail: baselineName + ": " + admitAll}
	}
	var figures []page.Figure
	if b.Waits != nil {
		figures = []page.Figure{
			figure("Mean wait", formatWait(b.Waits.MeanSec), formatWait(b.AdmitAll.Waits.MeanSec)),
			figure("Mean bounded slowdown", formatSlowdown(b.Waits.MeanSlowdown), formatSlowdown(b.AdmitAll.Waits.MeanSlowdown)),
		}
		if site := b.Site; site != nil && !b.IsSite {
			figures[0].Detail = siteName + ": " + formatWait(site.Waits.MeanSec)
			figures[1].Detail = siteName + ": " + formatSlowdown(site.Waits.MeanSlowdown)
		}
	}
	if !isOnlyOfWaits(b.Result) {
		figures = append(figures,
			figure("Revenue", b.revenue(b.Revenue), b.revenue(b.AdmitAll.Revenue)),
			figure("Requests rejected", formatShare(b.ShareRejected()), formatShare(b.AdmitAll.ShareRejected())))
	}
	if b.anyEvictable() {
		figures = append(figures, figure("Evicted", formatCount(b.Evicted), formatCount(b.AdmitAll.Evicted)))
	}
	return append(figures,
		figure("Utilisation of "+formatName(busiest), formatShare(b.Utilisation[busiest]), formatShare(b.AdmitAll.Utilisation[busiest])),
		figure("Stranded "+formatName(busiest), formatShare(b.Stranded[busiest]), formatShare(b.AdmitAll.Stranded[busiest])),
	)
}

func (b Backtest) sections() []page.Section {
	var sections []page.Section
	if waits := waitsOfBacktest(b.Result); waits != nil {
		sections = append(sections, waits.section())
	}
	if !isOnlyOfWaits(b.Result) {
		sections = append(sections, b.revenueSection(), b.groupSection("Type", b.Types, func(t *backtest.Timeline) []backtest.Flow { return t.Types }))
	}
	if b.Evicted+b.AdmitAll.Evicted > 0 {
		sections = slices.Insert(sections, 1, b.evictionSection())
	}
	if b.Recorded != nil && !isOnlyOfWaits(b.Result) {
		sections = append(sections, b.recordedSection())
	}
	if b.Rejected() > 0 {
		sections = append(sections, page.Section{
			Title:  "Why requests were rejected",
			Note:   "A refused request had room, which the policy kept for others. One that is too large would not fit even the empty cluster.",
			Tables: []page.Table{b.reasons(pageReasonTypes)},
		})
	}
	if len(b.Customers) > 0 && !isOnlyOfWaits(b.Result) {
		sections = append(sections, b.groupSection("Customer", b.Customers, func(t *backtest.Timeline) []backtest.Flow { return t.Customers }))
	}
	sections = append(sections, b.capacitySection())
	if len(b.Versions) > 0 {
		sections = append(sections, b.versionSection())
	}
	if len(b.Explained) > 0 {
		sections = append(sections, page.Section{Title: "Requests explained", Tables: []page.Table{b.explained()}})
	}
	if b.Hours == 0 {
		for i := range sections {
			sections[i].Charts = nil
		}
	}
	return sections
}

// versionSection shows the latest few versions, and folds the whole list away, since most differ little.
func (b Backtest) versionSection() page.Section {
	const shownRows, foldedRows = 3, 200
	section := page.Section{Title: "Versions of the policy", Tables: []page.Table{versionTable(b.Versions[max(len(b.Versions)-shownRows, 0):])}}
	if len(b.Versions) > shownRows {
		all := b.versions(foldedRows)
		all.Folded = "Show all " + formatCountOf(len(b.Versions), "version")
		section.Tables = append(section.Tables, all)
		section.Note = fmt.Sprintf("%s made %s as it learned. These are the latest.", formatName(b.Policy), formatCountOf(len(b.Versions), "version"))
	}
	return section
}

func (b Backtest) revenueSection() page.Section {
	policy, admitAll := &b.Timeline.Total, &b.AdmitAll.Timeline.Total
	section := page.Section{Title: "Revenue", Charts: []page.Chart{b.chart("Revenue per hour", b.pair(policy.RevenuePerHour, admitAll.RevenuePerHour))}}
	if b.IsBaseline {
		section.Charts[0].Wide = true
		return section
	}
	gained := floats.SubTo(make([]float64, backtest.Periods), policy.RevenuePerHour, admitAll.RevenuePerHour)
	floats.Scale(b.Hours/backtest.Periods, floats.CumSum(gained, gained))
	section.Charts = append(section.Charts, b.chart("Gain over admit-all so far", []page.Line{{Label: formatName(b.Policy), Values: gained, Filled: true}}))
	return section
}

// groupSection stacks revenue and rejections by group, on the same scale for both policies.
func (b Backtest) groupSection(column string, groups []backtest.Group, flowsOf func(*backtest.Timeline) []backtest.Flow) page.Section {
	section := page.Section{Title: "By " + strings.ToLower(column), Tables: []page.Table{b.groups(column, groups, pageGroupRows)}}
	names, timelines := beside(b.Result, formatName(b.Policy), baselineName), beside(b.Result, &b.Timeline, &b.AdmitAll.Timeline)
	stack := func(title string, measure func(backtest.Flow) []float64) {
		peak := 0.0
		for _, timeline := range timelines {
			peak = max(peak, floats.Max(pooled(measure(timeline.Total))))
		}
		for side, timeline := range timelines {
			var lines []page.Line
			others := pooled(measure(timeline.Total))
			for k, flow := range flowsOf(timeline) {
				lines = append(lines, page.Line{Label: groupName(&groups[k]), Colour: k, Values: pooled(measure(flow))})
				floats.Sub(others, lines[k].Values)
			}
			if len(groups) > len(lines) {
				lines = append(lines, page.Line{Label: othersName(len(groups) - len(lines)), Grey: true, Values: others})
			}
			chart := b.chart(title+" under "+names[side], lines)
			chart.Stacked, chart.YMax = true, 1.05*peak
			section.Charts = append(section.Charts, chart)
		}
	}
	stack("Revenue per hour", func(f backtest.Flow) []float64 { return f.RevenuePerHour })
	stack("Rejections per hour", func(f backtest.Flow) []float64 { return f.RejectedPerHour })
	return section
}

func (b Backtest) capacitySection() page.Section {
	section := page.Section{Title: "Capacity", Note: strandedMeaning, Tables: []page.Table{b.resources()}}
	for j, resource := range b.Resources {
		section.Charts = append(section.Charts,
			b.shareChart("Utilisation of "+formatName(resource), b.pair(b.Timeline.Utilisation[j], b.AdmitAll.Timeline.Utilisation[j]), 1),
			b.shareChart("Stranded "+formatName(resource), b.pair(pooled(b.Timeline.Stranded[j]), pooled(b.AdmitAll.Timeline.Stranded[j])), 0))
	}
	return section
}

// pair puts admit-all's line first, so that the policy's is drawn over it.
func (b Backtest) pair(policy, admitAll []float64) []page.Line {
	lines := beside(b.Result, page.Line{Label: formatName(b.Policy), Values: policy}, page.Line{Label: baselineName, Values: admitAll, Grey: true})
	slices.Reverse(lines)
	return lines
}

// chart spreads the lines' values evenly over the trace's time.
func (b Backtest) chart(title string, lines []page.Line) page.Chart {
	chart := page.Chart{Title: title, Lines: lines, X: make([]float64, len(lines[0].Values))}
	var start, span float64
	switch {
	case b.Dated:
		start, span = float64(b.Start)/float64(cluster.Second), 3600*b.Hours
	case b.Hours >= 72:
		chart.XLabel, span = "days", b.Hours/24
	default:
		chart.XLabel, span = "hours", b.Hours
	}
	for i := range chart.X {
		chart.X[i] = start + span*(float64(i)+0.5)/float64(len(chart.X))
	}
	return chart
}

func (b Backtest) shareChart(title string, lines []page.Line, top float64) page.Chart {
	chart := b.chart(title, lines)
	chart.Percent, chart.YMax = true, top
	return chart
}

// pooled averages neighbouring periods, which calms a noisy line.
func pooled(values []float64) []float64 {
	var means []float64
	for pool := range slices.Chunk(values, periodsPerPool) {
		means = append(means, floats.Sum(pool)/float64(len(pool)))
	}
	return means
}
