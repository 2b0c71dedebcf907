package e2e

import (
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/page/pagetest"
	"github.com/usher/usher/internal/testrun/slurmtest"
)

// dashboardShowsSlurmsQueue takes an usher that has a job on each node and six that wait, one for another job.
func dashboardShowsSlurmsQueue(s site, u *slurmtest.Usher, running, dependent string) {
	job := request(u, running)
	if account := slurmtest.Get[view.CustomerReport](u, "/v1/customer?name="+job.Customer); account.Running != 1 || account.Waiting != 6 {
		s.t.Errorf("the account is %+v", account)
	}
	s.t.Run("in a browser", func(t *testing.T) { // which is skipped by itself where there is none
		tab := pagetest.Open(t, u.URL+"/")
		tab.Await("#headline", "1 running, 6 waiting")
		for address, phrases := range map[string][]string{
			"queue":                         {"6 requests are waiting", "<b> $(id)", "9 in 10 by", "no estimate Slurm keeps it back (Dependency)"},
			"request?id=" + dependent:       {dependent + " waiting", "Slurm's priority"},
			"node?name=" + job.Nodes[0]:     {"What runs here", running + " ", "Running for"},
			"customer?name=" + job.Customer: {"Waiting 6", "Latest requests"},
		} {
			tab.Do(chromedp.Evaluate[chromedp.Void]("location.hash = '#/" + address + "'"))
			tab.Await("main", phrases...)
		}
	})
}
