package web_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/page/pagetest"
)

// One browser tells all the stories, since starting it takes most of the time.
func TestSlipsOfTheHandAndTheNetworkDoNoHarm(t *testing.T) {
	t.Parallel()
	c := newCloud(t, 2, cheap)
	c.config.Service.Demo = true
	c.start().trade(2)
	tab := c.open()
	tab.Await("#policy .live", "Version 1")
	if state := pagetest.Evaluate[string](tab, `getComputedStyle(document.querySelector("#clock"), "::before").content`); state[:9] != `"● Demo` {
		t.Errorf("the demo calls itself %s", state)
	}
	for _, story := range []func(*cloud, *pagetest.Tab){
		twoClicksDoWhatOneDoes, aLostReplyLosesNoEvent, anEventInThePastIsQuestioned, aDistantEventIsInTheForecast,
		thePeriodOutlastsAReload, sharesKeepTheirSideOfALimit,
	} {
		story(c, tab)
		for _, event := range c.events() {
			c.must(c.service.Withdraw(t.Context(), event.ID))
		}
	}
}

// clickTwice clicks the same point again once the first click has had its whole effect, which is the worst moment.
func clickTwice(tab *pagetest.Tab, button, outcome, says string) {
	const centre = `{ const e = document.querySelector(%q); e.scrollIntoView({block: "center"});
		const box = e.getBoundingClientRect(); [box.x + box.width / 2, box.y + box.height / 2] }`
	at := pagetest.Evaluate[[2]float64](tab, fmt.Sprintf(centre, button))
	pagetest.Evaluate[bool](tab, `{ const real = fetch; window.changes = [];
		window.fetch = (url, options) => { const call = real(url, options); options.method !== "GET" && changes.push(call); return call }; true }`)
	for range 2 {
		tab.Do(chromedp.MouseClickXY(at[0], at[1]))
		pagetest.Evaluate[bool](tab, `Promise.all(changes).then(() => true)`)
		tab.Await(outcome, says)
	}
}

func twoClicksDoWhatOneDoes(c *cloud, tab *pagetest.Tab) {
	enter(tab, "#events [name=factor]", "3")
	enter(tab, "#events [name=note]", "sale")
	clickTwice(tab, "#events form button", "#events .outcome", "Announced 3 ×")
	if events := c.events(); len(events) != 1 || events[0].Note != "sale" {
		c.t.Errorf("two clicks announced %v", events)
	}
	for _, pinned := range []bool{true, false} {
		name, says := "Pin", "is pinned"
		if !pinned {
			name, says = "Unpin", "Unpinned"
		}
		clickTwice(tab, "#policy [name="+name+"]", "#policy .outcome", says)
		policies, err := c.service.Policies(c.t.Context())
		c.must(err)
		if policies.Pinned != pinned {
			c.t.Errorf("after two clicks on %s, pinned is %v", name, policies.Pinned)
		}
	}
}

func aLostReplyLosesNoEvent(c *cloud, tab *pagetest.Tab) {
	pagetest.Evaluate[bool](tab, `{ const real = fetch; let toLose = 2;
		window.fetch = (url, options) => real(url, options).then((reply) => options.method === "PUT" && toLose-- > 0 ? Promise.reject(new TypeError()) : reply);
		true }`)
	for _, step := range []struct{ factor, says string }{{"4", "did not answer"}, {"4", "did not answer"}, {"5", "Announced 5 ×"}} {
		enter(tab, "#events [name=factor]", step.factor)
		press(tab, "#events form button")
		tab.Await("#events .outcome", step.says)
	}
	if events := c.events(); len(events) != 2 || events[0].Factor*events[1].Factor != 20 {
		c.t.Errorf("the service has %v, want one of 4 and one of 5", events)
	}
}

func anEventInThePastIsQuestioned(c *cloud, tab *pagetest.Tab) {
	enter(tab, "#events [name=from]", "2030-03-04T10:00")
	enter(tab, "#events [name=to]", "2030-03-04T12:00")
	for stored, says := range []string{"Nothing was announced: the event is in the past", "Mon 4 Mar 2030 10:00 to 12:00, which is in the past"} {
		pagetest.Evaluate[bool](tab, fmt.Sprintf(`window.confirm = () => %v; true`, stored == 1))
		press(tab, "#events form button")
		tab.Await("#events .outcome", says)
		if events := c.events(); len(events) != stored {
			c.t.Errorf("the page says %q, and the service has %v", says, events)
		}
	}
}

const shadedCharts = `[...document.querySelectorAll("#forecast canvas")].map((c) => c.getContext("2d").getImageData(0, 0, c.width, c.height).data
	.some((red, i, pixels) => i % 4 === 0 && red - pixels[i + 2] > 150))`

func aDistantEventIsInTheForecast(c *cloud, tab *pagetest.Tab) {
	for _, days := range []int{6, 60} {
		from := morning.Add(time.Duration(days) * 24 * time.Hour)
		_, err := c.service.Announce(c.t.Context(), view.Event{ID: from.String(), Type: dear, From: from, To: from.Add(4 * time.Hour), Factor: 10})
		c.must(err)
	}
	hurry(tab)
	tab.Await("#forecast", "runs to Sun 9 Mar 2031 20:30", "1 later event, the first on Fri 2 May 2031")
	if shaded := pagetest.Evaluate[[2]bool](tab, shadedCharts); shaded != [2]bool{true, false} {
		c.t.Errorf("the dear and the cheap type's charts are shaded: %v", shaded)
	}
	const eventHour = 6 * int(cluster.Day/cluster.Hour)
	o, err := c.service.OverviewAhead(c.t.Context(), 48, eventHour)
	c.must(err)
	if rates := o.Types[0].Forecast; rates[eventHour] < 5*rates[eventHour-1] || rates[eventHour] <= 0 {
		c.t.Errorf("the forecast goes from %v to %v as the event begins", rates[eventHour-1], rates[eventHour])
	}
	follow(tab, "Show only the next 24 hours")
	tab.Await("#forecast", "runs to Tue 4 Mar 2031 16:30", "2 later events")
}

func thePeriodOutlastsAReload(c *cloud, tab *pagetest.Tab) {
	c.clock.Add(int64(3 * cluster.Day))
	hurry(tab)
	tab.Await("#headline", "No requests yet in this period")
	tab.Do(chromedp.SendKeys(chromedp.CSS("#span"), "Last 7"))
	tab.Await("#headline", "16 requests")
	tab.Do(chromedp.Reload())
	tab.Await("#headline", "16 requests")
	press(tab, "nav a[data-path=queue]")
	tab.Await("h1", "Nothing is waiting")
	press(tab, `nav a[data-path=""]`)
	tab.Await("#headline", "16 requests")
	if hours := pagetest.Evaluate[string](tab, `document.querySelector("#span").value`); hours != "168" {
		c.t.Errorf("the menu shows %s hours", hours)
	}
}

func sharesKeepTheirSideOfALimit(c *cloud, tab *pagetest.Tab) {
	for given, want := range map[[2]float64]string{
		{0.0004, 0.0004}: "0.04%", {0.0104, 0.01}: "1.04%", {0.01, 0.01}: "1.0%", {0.00996, 0.01}: "0.996%", {0.0025, 0.0025}: "0.25%",
		{0.0005, 0.0004}: "0.05%", {0.00003, 0}: "0.003%", {0.9996, 0}: "99.96%", {0, 0.1}: "0.0%", {0.208333, 0}: "20.8%",
	} {
		script := fmt.Sprintf(`import("./assets/format.js").then((format) => format.finePercent(%v, %v))`, given[0], given[1])
		if got := pagetest.Evaluate[string](tab, script); got != want {
			c.t.Errorf("a share of %v against a limit of %v shows as %s, want %s", given[0], given[1], got, want)
		}
	}
}
