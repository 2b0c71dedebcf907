package report

import (
	"io"
	"strings"

	"github.com/usher/usher/internal/admission/backtest"
	"github.com/usher/usher/internal/page"
)

const textGroupRows, textReasonTypes, textVersionRows = 10, 5, 5

// BacktestText writes a backtest for the terminal, the answer first.
func BacktestText(w io.Writer, r *backtest.Result) error {
	headline, notes := backtestAnswer(r)
	blocks := []string{strings.Join(append([]string{headline}, notes...), "\n") + "\n"}
	if warning := TooLargeWarning(r); warning != "" {
		blocks = append(blocks, warning+"\n")
	}
	if r.Requests > 0 {
		t := backtestTables{r}
		if waits := backtestWaits(r); waits != nil {
			blocks = append(blocks, waits.text()...)
		}
		blocks = append(blocks, page.TableText(t.totals()), page.TableText(t.resources())+strandedMeaning+"\n")
		blocks = append(blocks, backtestTerms(r).text()...)
		for _, table := range []page.Table{
			t.groups("Type", r.Types, textGroupRows), t.groups("Customer", r.Customers, textGroupRows),
			t.reasons(textReasonTypes), t.versions(textVersionRows), t.explained(),
		} {
			if len(table.Rows) > 0 {
				blocks = append(blocks, page.TableText(table))
			}
		}
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}
