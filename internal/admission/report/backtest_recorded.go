package report

import (
	"fmt"
	"math"

	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/page"
)

const whatHappened = "what really happened"

// gainNotes splits the gain over admit-all, and sets the policy against what really happened.
func gainNotes(r *backtest.Result) (notes []string) {
	if isOnlyOfWaits(r) {
		return nil
	}
	if r.GainSplit != nil && r.Revenue != r.AdmitAll.Revenue {
		notes = append(notes, "Of the difference from admit-all, "+splitInWords(r.GainSplit)+".")
	}
	switch facts := r.Recorded; {
	case facts == nil:
	case facts.Gain == nil:
		notes = append(notes, "No gain over "+whatHappened+" can be shown: "+facts.WhyNoGain+".")
	case math.Abs(*facts.Gain.Share) < 1e-9:
		notes = append(notes, formatName(r.Policy)+" earns the same as "+whatHappened+".")
	case facts.GainSplit == nil:
		notes = append(notes, comparisonWith(whatHappened, formatName(r.Policy), *facts.Gain)+".")
	default:
		notes = append(notes, comparisonWith(whatHappened, formatName(r.Policy), *facts.Gain)+"; "+splitInWords(facts.GainSplit)+".")
	}
	return notes
}

func splitInWords(split *backtest.GainSplit) string {
	return fmt.Sprintf("placement accounts for %s points and admission for %s", formatPoints(split.PlacementShare), formatPoints(split.AdmissionShare))
}

func formatPoints(share float64) string {
	if math.Abs(share) < 0.0005 {
		return "0.0"
	}
	return fmt.Sprintf("%+.1f", 100*share)
}

// recorded has a row for what really happened, and one for each replay.
func (b Backtest) recorded() page.Table {
	facts := b.Recorded
	table := page.Table{Columns: []page.Column{
		{IsText: true}, {Title: "Revenue"}, {Title: "Gain"}, {Title: "Admitted"}, {Title: "Rejected"}, {Title: "Evicted"},
	}}
	row := func(name string, revenue float64, admitted, rejected, evicted int) {
		gain := "-"
		if facts.Gain != nil && len(table.Rows) > 0 {
			gain = formatPoints(revenue/facts.Revenue-1) + "%"
		}
		table.Rows = append(table.Rows, []string{name, b.revenue(revenue), gain, formatCount(admitted), formatCount(rejected), formatCount(evicted)})
	}
	row("What really happened", facts.Revenue, facts.Admitted, facts.Rejected, facts.Evicted)
	if !b.IsBaseline {
		row(baselineName, b.AdmitAll.Revenue, b.AdmitAll.Admitted, b.AdmitAll.Rejected(), b.AdmitAll.Evicted)
	}
	row(formatName(b.Policy), b.Revenue, b.Admitted, b.Rejected(), b.Evicted)
	return table
}

func (b Backtest) recordedSection() page.Section {
	lines := append([]page.Line{{Label: whatHappened, Values: b.Recorded.RevenuePerHour, Colour: 1}},
		b.pair(b.Timeline.Total.RevenuePerHour, b.AdmitAll.Timeline.Total.RevenuePerHour)...)
	chart := b.chart("Revenue per hour", lines)
	chart.Wide = true
	return page.Section{
		Title:  "What really happened",
		Note:   "By the trace's recorded_node: a request with none was rejected. Gains are over this row.",
		Tables: []page.Table{b.recorded()}, Charts: []page.Chart{chart},
	}
}
