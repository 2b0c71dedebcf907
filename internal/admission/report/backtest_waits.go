package report

import (
	"github.com/usher/usher/internal/admission/backtest"
	"github.com/usher/usher/internal/admission/queue"
	"github.com/usher/usher/internal/page"
)

// backtestWaits returns nil where no request has patience.
func backtestWaits(r *backtest.Result) *waitTables {
	if r.Waits == nil {
		return nil
	}
	t := &waitTables{}
	if t.add(r.Policy, r.Waits); !r.IsBaseline {
		t.add(waitingName(r.Discipline), r.AdmitAll.Waits)
	}
	if r.FCFSWaits != nil {
		t.add(queue.FCFS.String(), r.FCFSWaits)
	}
	return t
}

// anyWaited reports whether a request had to wait under admit-all.
func anyWaited(r *backtest.Result) bool {
	return r.AdmitAll.Waits != nil && r.AdmitAll.Waits.MeanSec > 0
}

// leadsWithSlowdown is true where the policy was chosen for its waits rather than its revenue.
func leadsWithSlowdown(r *backtest.Result) bool {
	return r.Discipline != queue.Revenue && r.Waits != nil && r.Waits.Started > 0 && (r.Waits.MeanSec > 0 || anyWaited(r))
}

func (t *waitTables) section() page.Section {
	return page.Section{Title: "Waiting", Note: slowdownMeaning + " " + waitingBaseline, Tables: t.tables(pageGroupRows)}
}
