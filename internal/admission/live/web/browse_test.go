package web_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/page/pagetest"
)

const tenant = `a/b & <i>"c" #1?x=%41+`

// follow clicks the link in main that has just that text.
func follow(tab *pagetest.Tab, text string) {
	tab.Await("main a", text)
	pagetest.Evaluate[bool](tab, fmt.Sprintf(`[...document.querySelectorAll("main a")].find((a) => a.textContent === %q).click(), true`, text))
}

func visit(tab *pagetest.Tab, fragment string) {
	pagetest.Evaluate[string](tab, fmt.Sprintf("location.hash = %q", fragment))
}

func back(tab *pagetest.Tab) { pagetest.Evaluate[bool](tab, "history.back(), true") }

func (c *cloud) submitAs(id string, order catalog.Order) {
	c.t.Helper()
	_, err := c.service.Submit(c.t.Context(), id, order)
	c.must(err)
}

// One browser tells all the stories, since starting it takes most of the time.
func TestAnOperatorFindsRequestsNodesAndCustomers(t *testing.T) {
	t.Parallel()
	c := newCloud(t, 2, "neither")
	c.config.Service.Policy.Rule = &policy.AdmitAll{}
	party := workload.Party{Name: tenant, IsCustomer: true}
	scenario := c.config.Service.Scenario
	scenario.Terms.Promises = []workload.Promise{{Party: party, MaxRejectedShare: 0.0004, Window: workload.PerMonth}}
	scenario.Cluster.Site = &cluster.Site{Shared: true, Customers: []cluster.Customer{{Name: tenant, Share: 3}, {Name: "..", Share: 1}}}
	tab := c.start().open()
	tab.Await("#headline", "No requests yet")
	press(tab, `nav a[data-path=queue]`)
	tab.Await("main", "Nothing is waiting", "if it has patience")
	press(tab, `nav a[data-path=requests]`)
	tab.Await("main", "No request has arrived yet")

	c.submitAs("old", catalog.Order{Demand: ledger.Amounts{"cpu": 9 * cluster.Unit}})
	c.clock.Add(int64(3 * cluster.Day))
	c.submitAs("spot", catalog.Order{Type: cheap, Customer: tenant, Evictable: new(true)})
	for i := range 4 {
		c.submitAs(fmt.Sprint("runner-", i), catalog.Order{Type: dear, Customer: tenant, DeclaredLifetime: 2 * cluster.Hour})
	}
	patient := catalog.Order{Type: dear, Customer: tenant, JobName: "<u>job", Patience: cluster.Forever, DeclaredLifetime: cluster.Hour}
	for _, id := range oddIDs {
		c.submitAs(id, patient)
	}
	patient.Customer, patient.Type = "..", cheap
	c.submit(patient, 60)
	c.clock.Add(int64(20 * cluster.Minute))

	pagesAndFiltersAreInTheAddress(t, tab)
	anyIDCanBeOpened(tab)
	aNodeShowsWhatRunsThere(tab)
	aCustomerHasAPage(tab)
	everyPageFitsAPhone(t, tab)

	noStartIsShownAfterPatienceEnds(c, tab, patient)
}

func noStartIsShownAfterPatienceEnds(c *cloud, tab *pagetest.Tab, order catalog.Order) {
	told, err := c.service.Try(c.t.Context(), "unsure", order)
	c.must(err)
	halfWay := told.ExpectedStart.Add(told.LatestStart.Sub(told.ExpectedStart) / 2)
	order.Patience = cluster.Millis(halfWay.Sub(told.ArrivedAt).Milliseconds())
	c.submitAs("unsure", order)
	visit(tab, "#/request?id=unsure")
	tab.Await("#request", "Should start in ", "but may give up at")

	order.Patience = 5 * cluster.Minute
	c.submitAs("hasty", order)
	visit(tab, "#/request?id=hasty")
	tab.Await("#request", "Should start probably not it gives up at 14:55", "Gives up in 5 minutes")
}

var oddIDs = []string{"..", ".", "team/pod.1", "50% #2?a=b&c+d", "%2F", "<img src=x onerror=console.log(1)>", "日本 "}

func pagesAndFiltersAreInTheAddress(t *testing.T, tab *pagetest.Tab) {
	press(tab, `nav a[data-path=queue]`)
	tab.Await("main", "67 requests are waiting", "1 to 50 of 67")
	tab.Await("nav", "Queue 67")
	tab.Await("tbody tr:first-child", ".. <u>job "+tenant+" "+dear+" 4 cpu 20 minutes since 14:30 in ", "9 in 10 by", "to free cpu")
	press(tab, "a[name=Next]")
	tab.Await("main", "51 to 67 of 67", "order-60")

	enter(tab, "[name=customer]", tenant+" ")
	tab.Do(chromedp.KeyEvent(kb.Enter))
	tab.Await("h1", "7 of 67 waiting requests match")
	tab.Do(chromedp.Reload())
	tab.Await("h1", "7 of 67 waiting requests match")
	if shown := pagetest.Evaluate[string](tab, `document.querySelector("[name=customer]").value`); shown != tenant {
		t.Errorf("after a reload the filter shows %q", shown)
	}
	back(tab)
	tab.Await("main", "67 requests are waiting", "51 to 67 of 67")
	follow(tab, cheap)
	tab.Await("h1", "60 of 67")

	visit(tab, "#/requests")
	tab.Await("main", "Requests", "Newest first")
	follow(tab, "Older")
	tab.Await("main", "old rejected", "Mon 3 Mar 2031 14:30")
	tab.Do(chromedp.SendKeys(chromedp.CSS("[name=status]"), "ev"))
	tab.Await("tbody tr:only-child", "spot evicted")
	visit(tab, "#/requests?type=none")
	tab.Await("main", "No request matches")
	visit(tab, "#/nowhere")
	tab.Await("main", "There is no such page")
	tab.CallsMayFail.Store(true) // from here on, also lookups that find nothing
	visit(tab, "#/requests?status=lost")
	tab.Await("main", "This address cannot be shown", "status")
}

func anyIDCanBeOpened(tab *pagetest.Tab) {
	for _, id := range oddIDs {
		visit(tab, "#/queue?"+url.Values{"customer": {tenant}}.Encode())
		tab.Await("h1", "7 of 67")
		pagetest.Evaluate[bool](tab, fmt.Sprintf(`[...document.querySelectorAll("tbody th a")].find((a) => a.textContent === %q).click(), true`, id))
		tab.Await("#request h1", strings.TrimSpace(id)+" waiting")
	}
	tab.Await("#request", "Waiting for 20 minutes", "Should start in ", "Job name <u>job", "Thu 6 Mar 2031 14:30:00")

	// Unlike a keyboard, the driver types the slash even though the page has taken the key.
	find := func(id string) { tab.Do(chromedp.KeyEvent("/" + kb.Backspace + id + kb.Enter)) }
	find("old ") // which the service has forgotten, but the ledger keeps
	tab.Await("#request", "old rejected", "9 cpu")
	find("spot")
	tab.Await("#request h1", "spot evicted")
	follow(tab, "runner-3")
	tab.Await("#request", "runner-3 running", "It evicted spot")
	find("team/")
	tab.Await("#request", "No request has the id “team/”", "team/pod.1")
	find("nothing")
	tab.Await("#request", "None that the ledger keeps")
}

func aNodeShowsWhatRunsThere(tab *pagetest.Tab) {
	press(tab, `nav a[data-path=""]`)
	tab.Await("#nodes", "<b>node-1")
	tab.Do(chromedp.Click(chromedp.CSS(".heat a:last-child")))
	tab.Await("#node", "<b>node-1 open", "8 of 8 cpu", "runner-2 running", "runner-1 running")
	back(tab)
	tab.Await("#nodes", "<b>node-1")
	tab.Do(chromedp.Focus(chromedp.CSS(".heat")), chromedp.KeyEvent(kb.Home), chromedp.KeyEvent(kb.Enter))
	tab.Await("#node", "<b>node-0 open", "runner-3 running", "runner-0 running")
	follow(tab, "All requests that have run here")
	tab.Await("#requests", "spot evicted")
	visit(tab, "#/node?name=gone")
	tab.Await("#node", "The cluster has no node “gone”", "Nothing runs here")
}

func aCustomerHasAPage(tab *pagetest.Tab) {
	press(tab, `nav a[data-path=customers]`)
	tab.Await("#customers", tenant+" 100.0% 75.0% 100.0% 4 7 20 minutes", ".. 0.0% 25.0% 0.0% 0 60")
	follow(tab, "..")
	tab.Await("#customer", "Waiting 60", "All 60 in the queue", "Nothing is promised")
	back(tab)
	tab.Await("#customers", "Customers")
	follow(tab, tenant)
	tab.Await("#customer", "In use now 100.0%", "Fair share 75.0%", "16 cpu", "50% #2", "0.04% this month",
		"1 of the cluster's latest 1 eviction", "spot evicted")
}

func everyPageFitsAPhone(t *testing.T, tab *pagetest.Tab) {
	tab.Do(chromedp.EmulateViewport(360, 740))
	for page, query := range map[string]url.Values{
		"queue": nil, "requests": nil, "customers": nil,
		"request": {"id": {oddIDs[5]}}, "node": {"name": {"<b>node-0"}}, "customer": {"name": {tenant}},
	} {
		visit(tab, "#/"+page+"?"+query.Encode())
		tab.Await("#"+page, " ")
		if width := pagetest.Evaluate[int](tab, `document.documentElement.scrollWidth`); width > 360 {
			t.Errorf("the page %s is %d wide on a phone of 360", page, width)
		}
	}
}
