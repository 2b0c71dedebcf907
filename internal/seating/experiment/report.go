package experiment

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/page"
)

// JSON returns the form for scripts.
func (r *Result) JSON() *Result { return r }

// Text returns the form for the terminal.
func (r *Result) Text() string {
	load := r.Load.partials()
	load.Rows = load.Rows[:min(len(load.Rows), 5)]
	return strings.Join([]string{
		r.headline(), r.setting(), "", page.TableText(r.table()), tableNote, "",
		r.Load.finding(), r.Load.method(), page.TableText(load),
	}, "\n")
}

const tableNote = "± gives 95% intervals over the rounds. A job's speed-up is its time under local over its time here;\n" +
	"G scores it from −1.72 to 0.63, so that a few large gains cannot hide many losses."

func (r *Result) headline() string {
	local, usher := r.Policies[0], r.Policies[1]
	times := fmt.Sprintf("a mean of %s s against %s s", digits(usher.MeanSec.Mean), digits(local.MeanSec.Mean))
	switch saving := usher.Saving.Scaled(100); {
	case saving.Low > 0:
		return fmt.Sprintf("Balancing cuts completion time by %.0f%% (%.0f to %.0f): %s.", saving.Mean, saving.Low, saving.High, times)
	case saving.High < 0:
		return fmt.Sprintf("Balancing adds %.0f%% (%.0f to %.0f) to completion time: %s.", -saving.Mean, -saving.High, -saving.Low, times)
	}
	return "Balancing makes no difference that this many rounds can show: " + times + "."
}

func (r *Result) setting() string {
	kind := "real"
	if r.Simulated {
		kind = "simulated"
	}
	return fmt.Sprintf("%d rounds of %d jobs on %d %s hosts at utilisation %g, seed %d. Times count from submission.",
		r.Rounds, r.Jobs, r.Hosts, kind, r.Utilisation, r.Seed)
}

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// decimals gives three digits, or all those of a whole number.
func decimals(x float64) int {
	if x == 0 {
		return 0
	}
	return int(min(max(2-math.Floor(math.Log10(math.Abs(x))), 0), 3))
}

func digits(x float64) string { return fmt.Sprintf("%.*f", decimals(x), x) }

// margin is the wider side, as the other may have been cut at what is possible.
func margin(i numeric.Interval) float64 { return max(i.High-i.Mean, i.Mean-i.Low) }

func withMargin(i numeric.Interval) string {
	return fmt.Sprintf("%s ± %.*f", digits(i.Mean), decimals(i.Mean), margin(i))
}

func percentWithMargin(i numeric.Interval) string {
	return fmt.Sprintf("%s ± %.1f", percent(i.Mean), 100*margin(i))
}

func (r *Result) table() page.Table {
	const completion, against = "Completion time, s", "Against local"
	table := page.Table{Columns: []page.Column{
		{Title: "Policy", IsText: true}, {Group: completion, Title: "Mean"}, {Group: completion, Title: "95th percentile"},
		{Group: against, Title: "ΣG"}, {Group: against, Title: "Pr{speed-up > 1}"}, {Group: against, Title: "Pr{speed-up < 1}"},
	}}
	for i, o := range r.Policies {
		row := []string{o.Policy, withMargin(o.MeanSec), withMargin(o.P95Sec), "", "", ""}
		if i > 0 {
			copy(row[3:], []string{withMargin(o.SumG), percentWithMargin(o.FasterShare), percentWithMargin(o.SlowerShare)})
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

// WritePage writes the report as HTML that needs no network.
func (r *Result) WritePage(w io.Writer) error {
	local, usher := r.Policies[0], r.Policies[1]
	report := page.Page{
		Title: "usher experiment", Headline: r.headline(), Notes: []string{r.setting()},
		Figures: []page.Figure{
			{Label: "Mean completion time", Value: digits(usher.MeanSec.Mean) + " s", Detail: digits(local.MeanSec.Mean) + " s without balancing"},
			{Label: "95th percentile", Value: digits(usher.P95Sec.Mean) + " s", Detail: digits(local.P95Sec.Mean) + " s without balancing"},
			{Label: "Jobs that finish sooner", Value: percent(usher.FasterShare.Mean), Detail: percent(usher.SlowerShare.Mean) + " finish later"},
			{Label: "ΣG", Value: digits(usher.SumG.Mean), Detail: fmt.Sprintf("over %d jobs", len(usher.jobs))},
		},
		Sections: []page.Section{
			{Title: "With and without balancing", Note: tableNote, Charts: r.charts(), Tables: []page.Table{r.table()}},
			r.Load.section(),
		},
	}
	return report.Write(w)
}

func (r *Result) charts() []page.Chart {
	const points = 200
	longestSec := 4 * r.Policies[1].P95Sec.Mean
	finished := page.Chart{Title: "Jobs finished within a time", XLabel: "Seconds", Percent: true, YMax: 1, X: floats.Span(make([]float64, points), 0, longestSec)}
	spedUp := page.Chart{Title: "Jobs with more than a given speed-up", XLabel: "Speed-up", Percent: true, YMax: 1, X: floats.Span(make([]float64, points), 0, 8)}
	for i, o := range r.Policies {
		line := page.Line{Label: o.Policy, Grey: i == 0, Colour: max(i-1, 0), Filled: i == 1}
		line.Values = sharesUpTo(sorted(o.jobs, pair.seconds), finished.X)
		finished.Lines = append(finished.Lines, line)
		if i > 0 {
			line.Values = sharesUpTo(sorted(o.jobs, pair.speedUp), spedUp.X)
			floats.Scale(-1, line.Values)
			floats.AddConst(1, line.Values)
			spedUp.Lines = append(spedUp.Lines, line)
		}
	}
	return []page.Chart{finished, spedUp}
}

func sharesUpTo(ascending, limits []float64) []float64 {
	shares := slices.Clone(limits)
	for i, limit := range limits {
		shares[i] = stat.CDF(limit, stat.Empirical, ascending, nil)
	}
	return shares
}
