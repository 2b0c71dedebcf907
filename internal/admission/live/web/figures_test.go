package web_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"gonum.org/v1/gonum/floats"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/page/pagetest"
)

func TestANewServiceFillsInWithTheAPIsFigures(t *testing.T) {
	t.Parallel()
	c := newCloud(t, 2, cheap).start()
	tab := c.open()
	tab.Await("main", "No requests yet", "The chart starts once", "none was rejected", "Version 1", "None is announced")
	tab.Await("#clock", "Mon 3 Mar 2031 14:30")

	c.trade(4)
	c.submit(catalog.Order{Type: dear}, 3)
	c.submit(catalog.Order{Type: dear, Demand: ledger.Amounts{"cpu": 9 * cluster.Unit}}, 1)
	_, err := c.service.SetNodeState(t.Context(), "<b>node-0", ledger.Draining)
	c.must(err)

	// Nothing prompts this refresh.
	o := c.overview()
	tab.Await("#headline", "1 of 2 nodes open", "36 requests since Mon 3 Mar 2031 14:30", "It is too early to tell what usher gains",
		fmt.Sprintf("Revenue 80.00 admit-all: %.2f", floats.Sum(o.AdmitAllRevenue)), "Requests rejected 47.2%", "15.00 3 running", "Cluster in use 50%")
	tab.Await("#rejections",
		fmt.Sprintf("%s 24 20.8%% %.1f%% 4 found no room, 1 too large for any node Latest: %s", dear, 100*float64(o.Types[0].AdmitAllRejected)/24, o.Types[0].LastReason),
		cheap+" 12 100.0%", "12 refused to keep room Latest: "+o.Types[1].LastReason)
	tab.Await("#nodes", "<b>node-0 100%", "<b>node-1 50%", "<i>disk 0%")
	tab.Await("#nodes .heat .draining", "<b>node-0")
	tab.Await("#forecast", cheap, dear)
	policies, err := c.service.Policies(t.Context())
	c.must(err)
	tab.Await("#policy", strings.Join(strings.Fields(policies.Live.Words), " "))
	if rendered := tab.Rendered(); rendered.Figures != 2 || rendered.Drawn != 2 {
		t.Errorf("%d of %d forecasts are drawn, want 2", rendered.Drawn, rendered.Figures)
	}

	// Pointing at the revenue chart reads its values.
	at := pagetest.Evaluate[[2]float64](tab, `{ const box = document.querySelector("#revenue .u-over").getBoundingClientRect(); [box.right - 5, box.y + 20] }`)
	tab.Do(chromedp.MouseEvent(chromedp.MouseMoved, at[0], at[1]))
	tab.Await("#revenue .readout", fmt.Sprintf("Mon 3 Mar 2031 17:30: policy 20.00, baseline %.2f", o.AdmitAllRevenue[3]))

	tab.Do(chromedp.Focus(chromedp.CSS(".heat")), chromedp.KeyEvent(kb.ArrowRight))
	tab.Await("#nodes .detail", "<b>node-1 (pool <b>node, open): 1 running", "4 of 8 cpu")

	tab.Do(chromedp.EmulateViewport(360, 740))
	if width := pagetest.Evaluate[int](tab, `new Promise(requestAnimationFrame).then(() => document.documentElement.scrollWidth)`); width > 360 {
		t.Errorf("the page is %d wide on a phone of 360", width)
	}

	c.submit(catalog.Order{Type: dear}, 64)
	hurry(tab)
	gain := 100 * *c.overview().Comparison.GainShare
	tab.Await("#headline", "100 requests", fmt.Sprintf("usher earned %.1f%% more than admit-all estimate too few requests to trust", gain))
}

func TestShadowModeTellsOfALossThatWouldHaveBeen(t *testing.T) {
	t.Parallel()
	c := newCloud(t, 2, dear)
	c.config.Service.Shadow = true
	c.start().trade(1)
	tab := c.open()
	tab.Await("#headline", "Shadow mode", "No gain can be shown without the control plane's placements", "8 of 8 orders did not say")
	tab.Await("#revenue", "The chart starts once the control plane reports")

	// Each hour the control plane runs three cheap requests and a dear one, and the policy only the cheap.
	for range 13 {
		for node, kind := range []string{cheap, cheap, cheap, dear} {
			c.submit(catalog.Order{Type: kind, ExpiresAfter: cluster.Hour, Nodes: []string{fmt.Sprint("<b>node-", node%2)}}, 1)
		}
		c.submit(catalog.Order{Type: dear, ExpiresAfter: cluster.Hour, Refused: true}, 4)
		c.clock.Add(int64(cluster.Hour))
	}
	hurry(tab)
	tab.Await("#headline", "The policy would have earned 62.5% less than the cluster did", "104 requests since Mon 3 Mar 2031 15:30",
		"Placement accounts for 0.0 points of that, and admission for -62.5",
		"Revenue 104 the policy would have: 39.00", "Requests rejected 50.0% the policy would have: 62.5%")
	tab.Await("#rejections", "Policy would have rejected Really rejected", dear+" 70 100.0% 80.0% 70 would have been rejected")
	tab.Await("#policy", "not enforced")
}

func TestEvictionsAreChartedAgainstRevenue(t *testing.T) {
	t.Parallel()
	c := newCloud(t, 2, "neither")
	c.config.Service.Policy.Rule = &policy.AdmitAll{}
	c.start()
	tab := c.open()
	tab.Await("#headline", "No requests yet")
	if pagetest.Evaluate[bool](tab, `document.querySelector("#evictions").checkVisibility()`) {
		t.Error("evictions are shown before there are any")
	}
	for range 3 {
		c.submit(catalog.Order{Type: cheap, ExpiresAfter: cluster.Hour, Evictable: new(true)}, 4)
		c.submit(catalog.Order{Type: dear, ExpiresAfter: cluster.Hour}, 3)
		c.clock.Add(int64(cluster.Hour))
	}
	hurry(tab)
	tab.Await("#headline", "Revenue 48.00", "Evictions 9 admit-all: 9")
	tab.Await("#evictions", "usher: 48.00 with 9 evictions", "admit-all (estimate): 48.00 with 9 evictions", "Revenue against evictions")
	// The path of 9 evictions for 48.00 ends in a dot, in the upper right quarter.
	const dotIsDrawn = `new Promise(requestAnimationFrame).then(() => new Promise(requestAnimationFrame)).then(() => {
		const canvas = document.querySelectorAll("#evictions canvas")[1], {width, height} = canvas;
		const {data} = canvas.getContext("2d").getImageData(width / 2, 0, width / 2, height / 2);
		const grey = getComputedStyle(canvas).getPropertyValue("--grey").match(/\w\w/g).map((pair) => parseInt(pair, 16));
		return data.filter((_, i) => i % 4 === 0 && grey.every((value, k) => data[i + k] === value)).length > 30;
	})`
	if !pagetest.Evaluate[bool](tab, dotIsDrawn) {
		t.Error("revenue is not drawn against evictions")
	}
}

func TestALargeClusterComesInPages(t *testing.T) {
	t.Parallel()
	c := newCloud(t, 10_000, cheap).start()
	_, err := c.service.SetNodeState(t.Context(), "<b>node-9999", ledger.Cordoned)
	c.must(err)
	tab := c.open()
	tab.Await("#nodes", "Showing only 1 to 2,000 of 10,000 nodes")
	press(tab, "button[name=Next]")
	tab.Await("#nodes", "Showing only 2,001 to 4,000 of 10,000 nodes")
	tab.Do(chromedp.Focus(chromedp.CSS(".heat")), chromedp.KeyEvent(kb.End))
	tab.Await("#nodes .detail", "<b>node-3999 ")
	press(tab, "button[name=Previous]")
	tab.Await("#nodes", "Showing only 1 to 2,000")

	tab.Do(chromedp.SendKeys(chromedp.CSS("#nodes select"), "c"))
	tab.Await("#nodes .heat .cordoned", "<b>node-9999")
	if pager := tab.Text(".pager"); pager != "" {
		t.Errorf("all cordoned nodes are shown, yet it says %q", pager)
	}
}
