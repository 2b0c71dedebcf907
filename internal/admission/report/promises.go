package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/page"
	"github.com/usher/usher/internal/spelling"
)

const textPromiseRows, pagePromiseRows = 20, 200

// termsReport is a policy's record against the terms, in a simulation or a backtest.
type termsReport struct {
	sides   []termsSide // the policy, and then admit-all if that is another
	costs   *terms.Costs
	revenue func(float64) string
	per     string // what the revenues are of, such as " per node-hour"
}

type termsSide struct {
	name    string
	revenue float64
	*terms.Outcome
}

// summary says in a sentence each whether the promises held, what penalties were paid, and what headroom was kept.
func (t termsReport) summary() []string {
	var lines []string
	own, plain := t.sides[0], t.sides[len(t.sides)-1]
	if kept, all := own.Windows(); all == 1 && len(own.Promises) == 1 {
		r := own.Promises[0]
		line := fmt.Sprintf("%s %s the promise to %s (%s rejected)", own.name, keepsOrBreaks(r), partyOf(r.Label), formatPromised(r.Share, r.Label))
		if len(t.sides) > 1 {
			line += fmt.Sprintf("; %s %s it (%s)", plain.name, keepsOrBreaks(plain.Promises[0]), formatPromised(plain.Promises[0].Share, r.Label))
		}
		lines = append(lines, line+".")
	} else if all > 0 {
		line := fmt.Sprintf("%s keeps the promises in %s of %s", own.name, formatCount(kept), formatCountOf(all, "window"))
		if kept, all = plain.Windows(); len(t.sides) > 1 {
			line += fmt.Sprintf(", and %s in %s of %s", plain.name, formatCount(kept), formatCount(all))
		}
		lines = append(lines, line+".")
	}
	if own.Penalties+plain.Penalties > 0 {
		line := fmt.Sprintf("%s pays %s%s in penalties, which leaves %s", own.name, t.revenue(own.Penalties), t.per, t.revenue(own.revenue-own.Penalties))
		if len(t.sides) > 1 {
			line += fmt.Sprintf("; %s pays %s, which leaves %s", plain.name, t.revenue(plain.Penalties), t.revenue(plain.revenue-plain.Penalties))
		}
		lines = append(lines, line+".")
	}
	if own.HeadroomNodes > 0 {
		lines = append(lines, fmt.Sprintf("%s keeps headroom for the loss of %s, which admit-all is free to fill.", own.name, formatCountOf(own.HeadroomNodes, "node")))
	}
	return lines
}

func keepsOrBreaks(r terms.Result) string {
	if r.Kept == r.Windows {
		return "keeps"
	}
	return "breaks"
}

var promiseColumns = []page.Column{{Title: "Promise to", IsText: true}, {Title: "Window", IsText: true}, {Title: "At most"}}

func promiseCells(l terms.Label) []string {
	window := string(l.Window)
	if l.Window == workload.LongRun {
		window = "long run"
	}
	return []string{partyOf(l), window, formatPromised(l.Limit, l)}
}

// formatPromised writes a promise's limit, or a share that is held to it, so that the two can be told apart.
func formatPromised(share float64, l terms.Label) string {
	return spelling.PercentAgainst(share, l.Limit)
}

func partyOf(l terms.Label) string {
	return workload.Party{Name: formatName(l.Type + l.Customer), IsCustomer: l.Customer != ""}.String()
}

// records lists the promises, the most strained first where they do not all fit.
func (t termsReport) records(mostRows int) page.Table {
	table := page.Table{Columns: slices.Clone(promiseColumns)}
	for _, group := range []string{"Rejected", "Worst window", "Windows kept"} {
		for _, side := range t.sides {
			table.Columns = append(table.Columns, page.Column{Group: group, Title: side.name})
		}
	}
	own, order := t.sides[0].Promises, []int(nil)
	for i := range own {
		order = append(order, i)
	}
	if len(order) > mostRows {
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(own[b].Strain(), own[a].Strain()) })
		order = order[:mostRows]
	}
	for _, i := range order {
		var rejected, worst, kept []string
		for _, side := range t.sides {
			if r := side.Promises[i]; r.Requests == 0 {
				rejected, worst, kept = append(rejected, "none came"), append(worst, "-"), append(kept, "-")
			} else {
				rejected, worst = append(rejected, formatPromised(r.Share, r.Label)), append(worst, formatPromised(r.WorstShare, r.Label))
				kept = append(kept, formatCount(r.Kept)+" of "+formatCount(r.Windows))
			}
		}
		table.Rows = append(table.Rows, slices.Concat(promiseCells(own[i].Label), rejected, worst, kept))
	}
	if more := len(own) - len(order); more > 0 {
		row := make([]string, len(table.Columns))
		row[0] = formatCount(more) + " more, less strained"
		table.Rows = append(table.Rows, row)
	}
	return table
}

// warnings names the promises that the policy broke, and those to a party that never came.
func (t termsReport) warnings() []string {
	const mostNamed = 5
	var warnings []string
	own := t.sides[0]
	for _, r := range own.Promises {
		switch {
		case r.Requests == 0:
			warnings = append(warnings, fmt.Sprintf("No request of %s came, so its promise was not put to the test; check the name.", partyOf(r.Label)))
		case r.Kept == r.Windows:
		case r.Window == workload.LongRun:
			warnings = append(warnings, fmt.Sprintf("%s rejects %s of %s, above its max_rejected_share of %s.",
				own.name, formatPromised(r.Share, r.Label), partyOf(r.Label), formatPromised(r.Limit, r.Label)))
		default:
			warnings = append(warnings, fmt.Sprintf("%s rejects up to %s of %s, above its max_rejected_share of %s, in %s of %s.", own.name,
				formatPromised(r.WorstShare, r.Label), partyOf(r.Label), formatPromised(r.Limit, r.Label),
				formatCount(r.Windows-r.Kept), formatCountOf(r.Windows, string(r.Window))))
		}
	}
	if warnings = slices.Compact(warnings); len(warnings) > mostNamed+1 {
		warnings = append(warnings[:mostNamed], fmt.Sprintf("%s more promises were broken or not put to the test.", formatCount(len(warnings)-mostNamed)))
	}
	return warnings
}

// text returns the blocks for the terminal.
func (t termsReport) text() []string {
	var blocks []string
	if len(t.sides[0].Promises) > 0 {
		blocks = append(blocks, page.TableText(t.records(textPromiseRows)))
	}
	if len(t.sides[0].EvictionPromises) > 0 {
		blocks = append(blocks, page.TableText(t.evictionPromises(textPromiseRows)))
	}
	if t.costs != nil {
		blocks = append(blocks, page.TableText(t.eachCost()), page.TableText(t.curve())+strictnessMeaning+"\n")
	}
	return blocks
}

func (t termsReport) sections() []page.Section {
	var sections []page.Section
	if len(t.sides[0].Promises) > 0 {
		sections = append(sections, page.Section{
			Title: "Promises", Note: "Rejections count whatever their reason. A window without a request does not count.",
			Tables: []page.Table{t.records(pagePromiseRows)},
		})
	}
	if len(t.sides[0].EvictionPromises) > 0 {
		sections = append(sections, page.Section{
			Title: "Promises on evictions", Note: "The shares are of the evictable requests that were admitted.",
			Tables: []page.Table{t.evictionPromises(pagePromiseRows)},
		})
	}
	if t.costs != nil {
		sections = append(sections, page.Section{
			Title: "What the promises cost", Note: strictnessMeaning, Charts: t.curveCharts(), Tables: []page.Table{t.eachCost(), t.curve()},
		})
	}
	return sections
}
