package web_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/formats/policyfile"
	"github.com/usher/usher/internal/admission/live/api"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/service"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/admission/live/web"
	"github.com/usher/usher/internal/page/pagetest"
)

// The two types. Four requests fill a cloud of two nodes.
const (
	cheap = `<script>console.log(1)</script>`
	dear  = `=cmd()<img src=x>`
)

var morning = time.Date(2031, time.March, 3, 9, 0, 0, 0, time.UTC)

// A cloud is a real server, on a clock that the test moves.
type cloud struct {
	*api.Server
	service *service.Service
	t       *testing.T
	config  api.Config
	clock   atomic.Int64
	orders  int
	stop    func()
}

// newCloud returns a cloud that is yet to start. Its policy refuses every request of one type.
func newCloud(t *testing.T, nodes int, refused string) *cloud {
	t.Helper()
	scenario, err := config.Parse("cloud.yaml", fmt.Appendf(nil, `
nodes: [{name: <b>node, count: %d, capacity: {cpu: 8, <i>disk: 100}}]
types:
  - {name: %q, demand: {cpu: 4}, price_per_hour: 1, arrivals_per_hour: 4, mean_lifetime: 1h}
  - {name: %q, demand: {cpu: 4}, price_per_hour: 5, arrivals_per_hour: 3, mean_lifetime: 1h}`, nodes, cheap, dear))
	if err != nil {
		t.Fatal(err)
	}
	c := &cloud{t: t}
	c.clock.Store(morning.UnixMilli())
	c.config = api.Config{Folder: t.TempDir(), Listen: "127.0.0.1:0", Dashboard: web.Handler(), Service: service.Options{
		Scenario: scenario, Now: func() cluster.Millis { return cluster.Millis(c.clock.Load()) },
	}}
	c.refuse(refused)
	return c
}

func (c *cloud) refuse(typeName string) {
	c.config.Service.Policy = &policyfile.File{
		Training: policyfile.Training{Method: "threshold"}, Scenario: c.config.Service.Scenario,
		Rule: &policy.Threshold{Rank: 1, Types: []policy.TypeThreshold{{Name: typeName}}},
	}
}

// start starts the server, and after a stop starts it at the same address.
func (c *cloud) start() *cloud {
	c.t.Helper()
	opened := make(chan *service.Service, 1)
	c.config.Driver = func(_ context.Context, s *service.Service) error {
		opened <- s
		return nil
	}
	server, err := api.Open(c.t.Context(), c.config)
	c.must(err)
	c.Server, c.config.Listen = server, strings.TrimPrefix(server.URL(), "http://")
	ctx, cancel := context.WithCancel(context.WithoutCancel(c.t.Context()))
	ended := make(chan error, 1)
	go func() { ended <- server.Run(ctx) }()
	c.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			c.t.Error(err)
		}
	})
	c.t.Cleanup(c.stop)
	c.service = <-opened
	for !c.service.Leading() {
		if len(ended) > 0 {
			c.t.FailNow()
		}
		time.Sleep(time.Millisecond)
	}
	return c
}

func (c *cloud) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *cloud) submit(order catalog.Order, times int) {
	c.t.Helper()
	for range times {
		c.orders++
		_, err := c.service.Submit(c.t.Context(), fmt.Sprint("order-", c.orders), order)
		c.must(err)
	}
}

// trade sends, for some hours, three cheap requests and then five dear ones.
func (c *cloud) trade(hours int) {
	c.t.Helper()
	for range hours {
		c.submit(catalog.Order{Type: cheap, ExpiresAfter: cluster.Hour}, 3)
		c.submit(catalog.Order{Type: dear, ExpiresAfter: cluster.Hour}, 5)
		c.clock.Add(int64(cluster.Hour))
	}
}

// overview asks over HTTP, as the page does.
func (c *cloud) overview() (o view.Overview) {
	c.t.Helper()
	answer, err := http.Get(c.URL() + "/v1/overview?hours=48")
	c.must(err)
	defer answer.Body.Close()
	c.must(json.NewDecoder(answer.Body).Decode(&o))
	return o
}

// open opens the dashboard in the zone of India, which is a fraction of an hour from UTC.
func (c *cloud) open() *pagetest.Tab {
	c.t.Helper()
	tab := pagetest.NewTab(c.t, c.URL()+"/")
	tab.Do(inZone("Asia/Kolkata"), chromedp.EmulateViewport(1200, 900), chromedp.Navigate(c.URL()))
	return tab
}

func inZone(zone string) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: zone})
		return err
	})
}

// press works a button by the keyboard.
func press(tab *pagetest.Tab, selector string) {
	tab.Do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf("document.querySelector(%q).focus()", selector)), chromedp.KeyEvent(kb.Enter))
}

// enter fills a field, and leaves the focus in it.
func enter(tab *pagetest.Tab, selector, value string) {
	const script = `{ const field = document.querySelector(%q); field.focus(); field.value = %q; field.dispatchEvent(new Event("input", {bubbles: true})) }`
	pagetest.Evaluate[bool](tab, fmt.Sprintf(script, selector, value))
}

// hurry has the page refresh now, as it does when its tab is shown again.
func hurry(tab *pagetest.Tab) {
	pagetest.Evaluate[bool](tab, `document.dispatchEvent(new Event("visibilitychange"))`)
}
