package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/page"
)

const (
	waitingBaseline = "With waiting, admit-all is EASY backfilling: first come, first served, with later requests filling the gaps."
	slowdownMeaning = "Slowdown is (wait + lifetime) / lifetime, with lifetimes under 10 seconds counted as 10."
)

// waitTables sets a policy's waits beside those of others. The policy comes first, then admit-all.
type waitTables struct {
	names []string
	waits []*account.Breakdown
}

func (t *waitTables) add(name string, waits *account.Breakdown) {
	t.names, t.waits = append(t.names, formatName(name)), append(t.waits, waits)
}

func formatWait(seconds float64) string {
	switch {
	case seconds < 60:
		return fmt.Sprintf("%.3g s", seconds)
	case seconds < 3600:
		return fmt.Sprintf("%.1f min", seconds/60)
	default:
		return english.Sprintf("%.1f h", seconds/3600)
	}
}

func formatSlowdown(slowdown float64) string { return english.Sprintf("%.1f", slowdown) }

var waitColumns = []page.Column{
	{Title: "Started"}, {Title: "Dropped"},
	{Group: "Wait", Title: "mean"}, {Group: "Wait", Title: "median"}, {Group: "Wait", Title: "99%"}, {Title: "Slowdown"},
}

func waitCells(w account.Summary) []string {
	cells := []string{formatCount(int(w.Started)), formatCount(int(w.Dropped))}
	if w.Started == 0 {
		return append(cells, "-", "-", "-", "-")
	}
	return append(cells, formatWait(w.MeanSec), formatWait(w.MedianSec), formatWait(w.P99Sec), formatSlowdown(w.MeanSlowdown))
}

func (t *waitTables) overall() page.Table {
	table := page.Table{Columns: append([]page.Column{{Title: "Waiting", IsText: true}, {Title: "Policy", IsText: true}}, waitColumns...)}
	part := func(title string, of func(*account.Breakdown) account.Summary) {
		for i, name := range t.names {
			table.Rows, title = append(table.Rows, append([]string{title, name}, waitCells(of(t.waits[i]))...)), ""
		}
	}
	part("All requests", func(b *account.Breakdown) account.Summary { return b.Summary })
	part("Widest tenth", func(b *account.Breakdown) account.Summary { return b.Widest })
	return table
}

// tables returns the waits of all requests, and of at most maxRows types and customers.
func (t *waitTables) tables(maxRows int) []page.Table {
	return slices.DeleteFunc([]page.Table{
		t.overall(),
		t.byName("Type", maxRows, func(b *account.Breakdown) []account.NamedWaits { return b.Types }),
		t.byName("Customer", maxRows, func(b *account.Breakdown) []account.NamedWaits { return b.Customers }),
	}, isEmpty)
}

func isEmpty(table page.Table) bool { return len(table.Rows) == 0 }

// byName gives the policy's waits, and the second policy's mean to hold them against.
func (t *waitTables) byName(title string, maxRows int, of func(*account.Breakdown) []account.NamedWaits) page.Table {
	table := page.Table{Columns: append([]page.Column{{Title: title, IsText: true}}, waitColumns...)}
	if len(t.names) > 1 {
		table.Columns = append(table.Columns, page.Column{Group: t.names[1], Title: "mean wait"})
	}
	listed := of(t.waits[0])
	for _, named := range listed[:min(len(listed), maxRows)] {
		row := append([]string{formatName(named.Name)}, waitCells(named.Summary)...)
		if len(t.names) > 1 {
			others, cell := of(t.waits[1]), "-"
			if i := slices.IndexFunc(others, func(o account.NamedWaits) bool { return o.Name == named.Name }); i >= 0 && others[i].Started > 0 {
				cell = formatWait(others[i].MeanSec)
			}
			row = append(row, cell)
		}
		table.Rows = append(table.Rows, row)
	}
	if len(listed) > maxRows {
		table.Rows = append(table.Rows, append([]string{"(more in --json)"}, make([]string, len(table.Columns)-1)...))
	}
	return table
}

func (t *waitTables) text() []string {
	return tableBlocks(t.tables(textGroupRows), []string{slowdownMeaning, waitingBaseline})
}

func (t *waitTables) section() page.Section {
	return page.Section{Title: "Waiting", Note: slowdownMeaning + " " + waitingBaseline, Tables: t.tables(pageGroupRows)}
}

// tableBlocks lays tables out for the terminal, with notes under the first.
func tableBlocks(tables []page.Table, notes []string) (blocks []string) {
	for _, table := range tables {
		blocks = append(blocks, page.TableText(table))
	}
	blocks[0] += strings.Join(notes, "\n") + "\n"
	return blocks
}

// slowdownAnswer reads "auto has a mean bounded slowdown of 50.0, 44% below the 90.0 of EASY backfilling".
func (t *waitTables) slowdownAnswer(secondTitle string) string {
	own := t.waits[0].MeanSlowdown
	answer := fmt.Sprintf("%s has a mean bounded slowdown of %s", t.names[0], formatSlowdown(own))
	if len(t.waits) == 1 || t.waits[1].Started == 0 {
		return answer
	}
	switch second := t.waits[1].MeanSlowdown; {
	case own < second:
		return answer + fmt.Sprintf(", %s%% below the %s of %s", formatGain(1-own/second), formatSlowdown(second), secondTitle)
	case own > second:
		return answer + fmt.Sprintf(", %s%% above the %s of %s", formatGain(own/second-1), formatSlowdown(second), secondTitle)
	default:
		return answer + ", the same as " + secondTitle
	}
}

// waitingName is what admit-all is called beside other disciplines.
func waitingName(chosen queue.Discipline) string {
	if chosen == queue.Revenue {
		return baselineName
	}
	return queue.EASY.String()
}
