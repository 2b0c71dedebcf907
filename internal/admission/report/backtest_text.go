package report

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/page"
)

const textGroupRows, textReasonTypes, textVersionRows = 10, 5, 5

// JSON returns the result for scripts.
func (b Backtest) JSON() *backtest.Result { return b.Abridged() }

// Text returns the result for the terminal, the answer first.
func (b Backtest) Text() string {
	blocks := []string{lead(backtestAnswer(b.Result))}
	for _, warning := range b.Warnings() {
		blocks = append(blocks, warning+"\n")
	}
	if b.Requests == 0 {
		return strings.Join(blocks, "\n")
	}
	if waits := waitsOfBacktest(b.Result); waits != nil {
		blocks = append(blocks, waits.text()...)
	}
	tables := []page.Table{b.reasons(textReasonTypes), b.versions(textVersionRows), b.explained()}
	if !isOnlyOfWaits(b.Result) {
		blocks = append(blocks, page.TableText(b.totals()))
		if b.Recorded != nil {
			blocks = append(blocks, page.TableText(b.recorded()))
		}
		tables = slices.Insert(tables, 0, b.groups("Type", b.Types, textGroupRows), b.groups("Customer", b.Customers, textGroupRows))
	}
	blocks = append(blocks, page.TableText(b.resources())+strandedMeaning+"\n")
	blocks = append(blocks, b.terms().text()...)
	for _, table := range slices.DeleteFunc(tables, isEmpty) {
		blocks = append(blocks, page.TableText(table))
	}
	return strings.Join(blocks, "\n")
}

func (b Backtest) terms() termsReport {
	own := termsSide{formatName(b.Policy), b.Revenue, &b.Outcome.Outcome}
	plain := termsSide{baselineName, b.AdmitAll.Revenue, &b.AdmitAll.Outcome}
	return termsReport{sides: beside(b.Result, own, plain), costs: b.PromiseCosts, revenue: b.revenue}
}

// PromiseWarnings names the promises that the policy broke, or that no request put to the test.
func (b Backtest) PromiseWarnings() []string { return b.terms().warnings() }
