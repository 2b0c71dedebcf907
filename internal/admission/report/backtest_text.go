package report

import (
	"io"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/page"
)

const textGroupRows, textReasonTypes, textVersionRows = 10, 5, 5

// BacktestText writes a backtest for the terminal, the answer first.
func BacktestText(w io.Writer, r *backtest.Result) error {
	headline, notes := backtestAnswer(r)
	blocks := []string{strings.Join(append([]string{headline}, notes...), "\n") + "\n"}
	for _, warning := range BacktestWarnings(r) {
		blocks = append(blocks, warning+"\n")
	}
	if r.Requests > 0 {
		t := backtestTables{r}
		if waits := waitsOfBacktest(r); waits != nil {
			blocks = append(blocks, waits.text()...)
		}
		tables := []page.Table{t.reasons(textReasonTypes), t.versions(textVersionRows), t.explained()}
		if !isOnlyOfWaits(r) {
			blocks = append(blocks, page.TableText(t.totals()))
			tables = slices.Insert(tables, 0, t.groups("Type", r.Types, textGroupRows), t.groups("Customer", r.Customers, textGroupRows))
		}
		blocks = append(blocks, page.TableText(t.resources())+strandedMeaning+"\n")
		blocks = append(blocks, backtestTerms(r).text()...)
		for _, table := range tables {
			if !isEmpty(table) {
				blocks = append(blocks, page.TableText(table))
			}
		}
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}
