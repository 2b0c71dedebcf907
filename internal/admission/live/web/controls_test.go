package web_test

import (
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/usher/usher/internal/admission/live/api"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/page/pagetest"
)

func (c *cloud) events() []view.Event {
	c.t.Helper()
	events, err := c.service.Events(c.t.Context())
	c.must(err)
	return events
}

func TestEventsAreAnnouncedInLocalTimeAndWithdrawn(t *testing.T) {
	t.Parallel()
	const note = `<img src=x onerror=console.log(1)>`
	c := newCloud(t, 2, cheap).start()
	c.trade(2)
	tab := c.open()
	tab.Await("#events", "None is announced", "From (Asia/")
	for name, value := range map[string]string{"type": dear, "factor": "2.5", "from": "2031-03-03T22:00", "to": "2031-03-03T18:00", "note": note} {
		enter(tab, "#events [name="+name+"]", value)
	}
	press(tab, "#events form button")
	tab.Await("#events .outcome", "must end after it starts")

	// A refresh leaves a form that is being filled alone.
	enter(tab, "#events [name=to]", "2031-03-04T02:00")
	tab.Do(chromedp.Blur(chromedp.CSS("#events [name=to]")))
	c.trade(1)
	hurry(tab)
	tab.Await("#clock", "17:30")
	press(tab, "#events form button")
	tab.Await("#events .outcome", "Announced")
	tab.Await("#events .list", "2.5 × the arrivals of "+dear+" in 5 hours", "Mon 3 Mar 2031 22:00 to Tue 4 Mar 2031 02:00: "+note)
	from := time.Date(2031, time.March, 3, 16, 30, 0, 0, time.UTC)
	events := c.events()
	if len(events) != 1 || events[0] != (view.Event{ID: events[0].ID, Type: dear, From: from, To: from.Add(4 * time.Hour), Factor: 2.5, Note: note}) {
		t.Errorf("the service has %v", events)
	}
	if shaded := pagetest.Evaluate[[2]bool](tab, shadedCharts); shaded != [2]bool{true, false} {
		t.Errorf("the dear and the cheap type's charts are shaded: %v", shaded)
	}

	press(tab, "#events .list button")
	tab.Await("#events", "Withdrawn", "None is announced")
	if events := c.events(); len(events) != 0 {
		t.Errorf("the service still has %v", events)
	}

	tab.CallsMayFail.Store(true)
	enter(tab, "#events [name=type]", "misspelt")
	press(tab, "#events form button")
	tab.Await("#events .outcome", "did not take it", "misspelt")
}

func TestATokenIsAskedForAndOnlyTheAdminsChangesAnything(t *testing.T) {
	t.Parallel()
	c := newCloud(t, 2, cheap)
	c.config.Tokens = api.Tokens{Admin: "admin-secret", Read: "read-secret"}
	c.start()
	tab := pagetest.NewTab(t, c.URL()+"/")
	tab.CallsMayFail.Store(true)
	tab.Do(chromedp.Navigate(c.URL()))
	signIn := func(token string) {
		t.Helper()
		tab.Await("#sign-in", "needs a token")
		if shown := tab.Text("main"); shown != "" {
			t.Errorf("without a token it shows %q", shown)
		}
		tab.Do(chromedp.KeyEvent(token + kb.Enter)) // the field has the focus
	}

	signIn("wrong")
	tab.Await("#sign-in", "does not know that token")
	signIn(" read-secret ")
	tab.Await("#policy", "Version 1")
	tab.Do(chromedp.Reload())
	tab.Await("#policy", "Version 1")
	const elsewhere = `[location.href, document.cookie, JSON.stringify(localStorage), ...performance.getEntries().map((e) => e.name)].join(" ")`
	if places := pagetest.Evaluate[string](tab, elsewhere); strings.Contains(places, "secret") {
		t.Errorf("the token is in %s", places)
	}
	press(tab, "#events form button")
	tab.Await("#events .outcome", "Nothing was changed: this needs the admin token")

	press(tab, "#sign-out")
	signIn("admin-secret")
	tab.Await("#policy", "Version 1")
	if said := tab.Text(".outcome"); said != "" {
		t.Errorf("after a new sign-in the page still says %q", said)
	}
	press(tab, "#events form button")
	tab.Await("#events .list", "2 × the arrivals of all types")
	if events := c.events(); len(events) != 1 {
		t.Errorf("the service has %v, want the admin's event alone", events)
	}
}

func TestThePageOutlastsARestartAndRollsThePolicyBack(t *testing.T) {
	t.Parallel()
	c := newCloud(t, 2, cheap).start()
	c.trade(1)
	tab := c.open()
	tab.Await("#policy .live", "Version 1")

	tab.CallsMayFail.Store(true)
	c.stop()
	hurry(tab)
	tab.Await("#away", "The service is away", "the last that it gave")
	tab.Await("#headline", "8 requests")
	c.refuse(dear)
	c.start()
	tab.Await("#policy .live", "Version 2") // by itself
	tab.Await("#policy .list", "Version 2", "Version 1")
	tab.Await("#policy .actions", "Roll back to version 1")

	for _, step := range []struct {
		button, outcome string
		version         int64
		pinned          bool
	}{
		{"Pin", "Version 2 is pinned", 2, true},
		{"Roll back", "Rolled back to version 1", 1, true},
		{"Pin version 2", "Version 2 is pinned", 2, true},
		{"Unpin", "Unpinned", 0, false},
	} {
		press(tab, `button[name="`+step.button+`"]`)
		tab.Await("#policy .outcome", step.outcome)
		policies, err := c.service.Policies(t.Context())
		c.must(err)
		if shown := tab.Text("#policy .live"); policies.Pinned != step.pinned || strings.Contains(shown, "pinned") != step.pinned ||
			step.pinned && policies.Live.Version != step.version {
			t.Errorf("after %s, version %d is live, pinned is %v, and the page says %q", step.button, policies.Live.Version, policies.Pinned, shown)
		}
	}
	if focused := pagetest.Evaluate[string](tab, `document.activeElement.textContent`); focused != "Unpin" {
		t.Errorf("the focus has left the button, for %.40q", focused)
	}
	if banner := tab.Text("#away"); banner != "" {
		t.Errorf("the service is back, and the page says %q", banner)
	}
}
