package report

import (
	"slices"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/page"
)

// A waitColumn shows one figure of one policy's waits.
type waitColumn struct {
	page.Column
	of   *account.Breakdown
	cell func(account.Summary) string
}

func (w *backtestWaits) groupColumns() (columns []waitColumn) {
	add := func(group string, cell func(account.Summary) string) {
		for i := 0; i == 0 || i == 1 && w.hasBase(); i++ {
			columns = append(columns, waitColumn{page.Column{Group: group, Title: w.names[i]}, w.waits[i], cell})
		}
	}
	if w.anyDropped() {
		add("Dropped", func(waits account.Summary) string { return formatCount(int(waits.Dropped)) })
	}
	mean := func(waits account.Summary) string { return waitIfAny(waits, waits.MeanSec) }
	if add("Mean wait", mean); w.RecordedWaits != nil {
		columns = append(columns, waitColumn{page.Column{Group: "Mean wait", Title: recordedName}, w.RecordedWaits, mean})
	}
	add("99% wait", func(waits account.Summary) string { return waitIfAny(waits, waits.P99Sec) })
	return columns
}

func waitIfAny(waits account.Summary, seconds float64) string {
	if waits.Started == 0 {
		return "-"
	}
	return formatWait(seconds)
}

// byGroup puts first those who would clearly wait longer, so that a short table does not hide them.
func (w *backtestWaits) byGroup(title string, groups []backtest.Group, maxRows int, of func(*account.Breakdown) []account.NamedWaits) page.Table {
	table, columns := page.Table{Columns: []page.Column{{Title: title, IsText: true}, {Title: "Requests"}}}, w.groupColumns()
	for _, column := range columns {
		table.Columns = append(table.Columns, column.Column)
	}
	if group := "Change in the mean"; w.hasBase() {
		table.Columns = append(table.Columns, page.Column{Group: group}, page.Column{Group: group, Title: "95% interval"}, page.Column{Group: group, IsText: true})
	}
	var listed []*backtest.Group
	for _, longer := range []bool{true, false} {
		for i := 0; i < len(groups) && len(listed) < maxRows; i++ {
			if isLonger(groups[i].WaitChangeSec) == longer {
				listed = append(listed, &groups[i])
			}
		}
	}
	for _, group := range listed {
		row := []string{groupName(group), formatCount(group.Requests)}
		for _, column := range columns {
			named, cell := of(column.of), "-"
			if i := slices.IndexFunc(named, func(n account.NamedWaits) bool { return n.Name == group.Name }); i >= 0 {
				cell = column.cell(named[i].Summary)
			}
			row = append(row, cell)
		}
		if w.hasBase() {
			row = append(row, changeCells(group.WaitChangeSec)...)
		}
		table.Rows = append(table.Rows, row)
	}
	if more := len(groups) - len(listed); more > 0 {
		table.Rows = append(table.Rows, append([]string{othersName(more)}, make([]string, len(table.Columns)-1)...))
	}
	return table
}

// changeCells returns the change, its interval, and a word for the two.
func changeCells(change *backtest.Change) []string {
	switch {
	case change == nil:
		return []string{"-", "", ""}
	case change.Low == nil:
		return []string{formatWaitChange(change.Mean), "too few waits", "unclear"}
	case *change.Low == 0 && *change.High == 0:
		return []string{formatWaitChange(0), "", "same"}
	}
	word := "unclear"
	if isLonger(change) {
		word = "longer"
	} else if *change.High < 0 {
		word = "shorter"
	}
	return []string{formatWaitChange(change.Mean), formatChangeInterval(change), word}
}
