package report

import "github.com/usher/usher/internal/admission/replay/backtest"

func backtestTerms(r *backtest.Result) termsReport {
	own := termsSide{formatName(r.Policy), r.Revenue, &r.Outcome.Outcome}
	plain := termsSide{baselineName, r.AdmitAll.Revenue, &r.AdmitAll.Outcome}
	return termsReport{sides: beside(r, own, plain), costs: r.PromiseCosts, revenue: backtestTables{r}.revenue}
}

// PromiseWarnings names the promises that a backtest's policy broke, or that no request put to the test.
func PromiseWarnings(r *backtest.Result) []string { return backtestTerms(r).warnings() }
