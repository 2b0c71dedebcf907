package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/replay/sim"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/page"
)

// Comparison is policies side by side. The first is admit-all.
type Comparison struct {
	*sim.Comparison
	Names []string
}

// ComparisonJSON is what usher compare --json prints. Revenues are per node-hour.
type ComparisonJSON struct {
	Policies        []ComparedJSON   `json:"policies"`
	Differences     []DifferenceJSON `json:"differences"`
	UpperBound      float64          `json:"upper_bound"`
	Accuracy        float64          `json:"accuracy"`
	AccuracyReached bool             `json:"accuracy_reached"`
	Replications    int              `json:"replications"`
	Events          int64            `json:"events"`
}

// ComparedJSON is one policy of a ComparisonJSON.
type ComparedJSON struct {
	Policy string `json:"policy"`
	OutcomeJSON
	OverAdmitAll numeric.Interval `json:"over_admit_all"`
}

// DifferenceJSON is what Policy earns more than Over after penalties, paired by replication.
type DifferenceJSON struct {
	Policy string `json:"policy"`
	Over   string `json:"over"`
	numeric.Interval
}

// JSON returns the result for scripts.
func (c Comparison) JSON() ComparisonJSON {
	out := ComparisonJSON{
		Differences: []DifferenceJSON{}, UpperBound: c.UpperBound, Accuracy: c.Accuracy, AccuracyReached: c.Accurate(),
		Replications: c.Replications, Events: c.Events(),
	}
	for a, name := range c.Names {
		out.Policies = append(out.Policies, ComparedJSON{name, c.only(a).outcomeJSON(&c.Policies[a]), c.Policies[a].OverFirst})
		for b, other := range c.Names[:a] {
			out.Differences = append(out.Differences, DifferenceJSON{name, other, c.NetDifference(a, b)})
		}
	}
	return out
}

// only returns the comparison of the i-th policy with admit-all.
func (c Comparison) only(i int) Simulation {
	pair := *c.Comparison
	if pair.Policies = []sim.Outcome{c.Policies[0]}; i > 0 {
		pair.Policies = append(pair.Policies, c.Policies[i])
	}
	return Simulation{Comparison: &pair, Name: c.Names[i]}
}

// Warnings lists what the user should know before trusting the figures.
func (c Comparison) Warnings() []string {
	var warnings []string
	for i := range c.Names {
		for _, warning := range c.only(i).Warnings() {
			if !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
	}
	return warnings
}

// Text returns the result for the terminal, the best policy after penalties first.
func (c Comparison) Text() string {
	ranked := make([]int, len(c.Names))
	for i := range ranked {
		ranked[i] = i
	}
	slices.SortStableFunc(ranked, func(a, b int) int { return cmp.Compare(c.netRevenue(b), c.netRevenue(a)) })
	answer := c.only(ranked[0]).answer()
	if c.hasPenalties() {
		answer = fmt.Sprintf("After penalties, %s comes first, with %s per node-hour.\n%s",
			formatName(c.Names[ranked[0]]), c.only(0).revenue(c.netRevenue(ranked[0])), answer)
	}
	parts := []string{answer, page.TableText(c.revenues(ranked))}
	if len(ranked) > 1 {
		parts = append(parts, page.TableText(c.differences(ranked)))
	}
	parts = append(parts, c.waitsText(ranked)...)
	method := fmt.Sprintf("All policies met the same requests, in %s; ± and intervals are at 95%%.\n", formatCountOf(c.Replications, "replication"))
	return strings.Join(append(parts, page.TableText(c.rejections(ranked)), method), "\n")
}

func (c Comparison) hasPenalties() bool {
	return len(c.Scenario.Terms.Penalties)+len(c.Scenario.Terms.Eviction.Penalties) > 0
}

func (c Comparison) netRevenue(i int) float64 {
	return c.Policies[i].Revenue.Mean - c.Policies[i].Terms.Penalties
}

func (c Comparison) revenues(ranked []int) page.Table {
	table := page.Table{Columns: []page.Column{{Title: "Policy", IsText: true}, {Title: "Revenue per node-hour"}, {Title: "Share of the bound"}}}
	revenue, terms := c.only(0).revenue, &c.Scenario.Terms
	if c.hasPenalties() {
		table.Columns = append(table.Columns, page.Column{Title: "Less penalties"})
	}
	if anyEvicted(c.Policies) {
		table.Columns = append(table.Columns, page.Column{Title: "Evicted per node-hour"})
	}
	if len(terms.Promises) > 0 {
		table.Columns = append(table.Columns, page.Column{Title: "Promised windows kept"})
	}
	for _, i := range ranked {
		earned, share := c.Policies[i].Revenue, "-"
		if c.UpperBound > 0 {
			share = formatShare(earned.Mean / c.UpperBound)
		}
		row := []string{formatName(c.Names[i]), revenue(earned.Mean) + " ±" + revenue(earned.HalfWidth()), share}
		if c.hasPenalties() {
			row = append(row, revenue(c.netRevenue(i)))
		}
		if anyEvicted(c.Policies) {
			row = append(row, formatEvictionRate(c.Policies[i].Evicted))
		}
		if kept, all := c.Policies[i].Terms.Windows(); len(terms.Promises) > 0 {
			row = append(row, formatCount(kept)+" of "+formatCount(all))
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func (c Comparison) differences(ranked []int) page.Table {
	table := page.Table{Columns: []page.Column{
		{Title: "Policy", IsText: true}, {Title: "Over", IsText: true}, {Title: "Difference"}, {Title: "Interval"}, {IsText: true},
	}}
	if c.hasPenalties() {
		table.Columns[2].Group, table.Columns[3].Group = "After penalties", "After penalties"
	}
	revenue := c.only(0).revenue
	for k, a := range ranked {
		for _, b := range ranked[k+1:] {
			d, remark := c.NetDifference(a, b), ""
			if d.Low <= 0 {
				remark = "no clear difference"
			}
			table.Rows = append(table.Rows, []string{
				formatName(c.Names[a]), formatName(c.Names[b]), "+" + revenue(d.Mean), revenue(d.Low) + " to " + revenue(d.High), remark,
			})
		}
	}
	return table
}

func (c Comparison) rejections(ranked []int) page.Table {
	table := page.Table{Columns: []page.Column{{Title: "Type", IsText: true}}}
	for _, i := range ranked {
		table.Columns = append(table.Columns, page.Column{Group: "Rejected", Title: formatName(c.Names[i])})
	}
	for t := range c.Scenario.Types {
		if c.Policies[0].Types[t].Answered == 0 {
			continue
		}
		row := []string{formatName(c.Scenario.Types[t].Name())}
		for _, i := range ranked {
			row = append(row, formatShare(c.Policies[i].Types[t].RejectedShare))
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}
