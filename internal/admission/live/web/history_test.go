package web_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/ingest"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/console"
	"github.com/usher/usher/internal/admission/live/view"
)

// restartCloud stops the service, lets that much time pass, and starts it again.
func restartCloud(c *cloud, down cluster.Millis) {
	c.stop()
	c.clock.Add(int64(down))
	c.start()
}

func awaitCloud(c *cloud, what string, holds func(view.Overview) bool) {
	c.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(c.overview()); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatal("never saw " + what)
		}
	}
}

func TestARestartKeepsTheReasonsAndThePolicy(t *testing.T) {
	t.Parallel()
	c := newCloud(t, 2, cheap)
	c.config.Service.Policy = nil
	c.start()
	for range 15 {
		c.trade(1)
		c.overview() // a training starts after the batch that makes it due
		awaitCloud(c, "training end", func(o view.Overview) bool { return !o.Status.Training.Running })
	}
	c.must(c.service.Retrain(t.Context()))
	awaitCloud(c, "training end", func(o view.Overview) bool { return !o.Status.Training.Running })
	before := c.overview()
	if before.Status.PolicyVersion == 1 || before.Status.Running > 0 || before.Types[0].LastReason == "" {
		t.Fatalf("an idle cluster should have a learned policy and a rejection, but has %+v", before)
	}

	restartCloud(c, cluster.Hour)
	tab := c.open()
	tab.Await("#rejections", before.Types[0].LastReason, before.Types[1].LastReason)
	tab.Await("#policy .live", fmt.Sprint("Version ", before.Status.PolicyVersion))
	if after := c.overview().Status; after.Training != (view.Training{}) {
		t.Errorf("the restart set off a training: %+v", after.Training)
	}
}

func TestTheForecastHoldsOverATimeInWhichNobodyCounted(t *testing.T) {
	t.Parallel()
	const perHour = 12
	c := newCloud(t, 2, cheap).start()
	// It is moved by whole weeks, and so ends five days before the service began.
	var history strings.Builder
	history.WriteString("id,arrival,lifetime,type,cpu,<i>disk\n")
	for i := range 15 * 24 * perHour {
		at := morning.AddDate(0, 0, -27).Add(time.Duration(i) * time.Hour / perHour)
		fmt.Fprintf(&history, "r%d,%s,20m,batch,1,0\n", i, at.Format(time.RFC3339))
	}
	trace, _, err := ingest.ReadFrom(t.Context(), "history.csv", strings.NewReader(history.String()), c.config.Service.Scenario, ingest.Options{})
	c.must(err)
	c.clock.Add(int64(cluster.Day))
	_, err = c.service.Import(t.Context(), trace)
	c.must(err)
	isForecast := func(o view.Overview) bool {
		return len(o.Types) > 0 && math.Abs(o.Types[0].Forecast[len(o.Types[0].Arrivals)]/perHour-1) < 0.1
	}
	if o := c.overview(); !isForecast(o) {
		t.Fatalf("%d came an hour, but just after the import it has %+v", perHour, o.Types)
	}
	tab := c.open()
	tab.Await("#forecast", "batch", "each runs 2")

	for range 3 * perHour {
		c.submit(catalog.Order{Type: "batch", Demand: map[string]cluster.Amount{"cpu": cluster.Unit}, ExpiresAfter: 20 * cluster.Minute}, 1)
		c.clock.Add(int64(cluster.Hour / perHour))
	}
	tab.CallsMayFail.Store(true) // the page goes on asking while the service is down
	restartCloud(c, 3*cluster.Day)
	awaitCloud(c, "the forecast after an outage", isForecast)
}

func TestALifetimeIsShownOnceRequestsHaveEnded(t *testing.T) {
	t.Parallel()
	c := newCloud(t, 2, cheap).start()
	brief := catalog.Order{Type: "brief", Demand: map[string]cluster.Amount{"cpu": cluster.Unit}, ExpiresAfter: 20 * cluster.Second}
	c.submit(brief, 10)
	c.clock.Add(int64(5 * cluster.Second))
	awaitCloud(c, "a forecast", func(o view.Overview) bool { return o.Types[0].Forecast[1] > 0 })
	tab := c.open()
	tab.Await("#forecast", "brief", "10 so far")
	if text := tab.Text("#forecast"); strings.Contains(text, "each runs") {
		t.Errorf("none has ended, but the page says %q", text)
	}
	c.clock.Add(int64(11 * cluster.Minute))
	awaitCloud(c, "a lifetime", func(o view.Overview) bool { return math.Abs(o.Types[0].MeanLifetimeSec-20) < 1 })
	hurry(tab)
	tab.Await("#forecast", "each runs")
}

func TestShadowVerdictsAreNotCountedAsRealOnceShadowModeHasEnded(t *testing.T) {
	t.Parallel()
	c := newCloud(t, 8, cheap)
	c.config.Service.Shadow = true
	c.start()
	c.trade(2)
	c.submit(catalog.Order{Type: cheap}, 3) // in the same hour as the switch
	c.clock.Add(int64(cluster.Minute))
	c.config.Service.Shadow = false
	restartCloud(c, cluster.Minute)
	c.submit(catalog.Order{Type: dear}, 2)
	c.submit(catalog.Order{Type: cheap}, 1)

	tab := c.open()
	tab.CallsMayFail.Store(true)
	for range 2 {
		o := c.overview()
		if status := console.Status(o); !strings.Contains(status, "Since shadow mode ended") || !strings.Contains(status, "rejected 1 of 3;") {
			t.Errorf("usher status says %s", status)
		}
		tab.Await("#rejections", "1 refused to keep room")
		tab.Await("#headline", "3 requests", "33.3%")
		restartCloud(c, cluster.Hour)
		tab.Do(chromedp.Reload())
	}
}

func TestAPromiseThatIsNarrowlyBrokenReadsAsBroken(t *testing.T) {
	t.Parallel()
	c := newCloud(t, 2, cheap)
	c.config.Service.Scenario.Terms.Promises = []workload.Promise{
		{Party: workload.Party{Name: "near", IsCustomer: true}, MaxRejectedShare: 0.01, Window: workload.LongRun},
		{Party: workload.Party{Name: "strict", IsCustomer: true}, MaxRejectedShare: 0.0004, Window: workload.LongRun},
	}
	c.start()
	c.submit(catalog.Order{Customer: "near", Demand: map[string]cluster.Amount{"cpu": cluster.Unit / 10}}, 96)
	c.submit(catalog.Order{Customer: "near", Demand: map[string]cluster.Amount{"cpu": 8 * cluster.Unit}, Count: 2}, 1)
	c.open().Await("#promises", "1.03%", "0.04%")
	status := strings.Join(strings.Fields(console.Status(c.overview())), " ")
	for _, want := range []string{"customer near long run 1% 1.03% 97 no", "customer strict long run 0.04% 0.00% 0 yes", "that takes 100 requests"} {
		if !strings.Contains(status, want) {
			t.Errorf("usher status lacks %q: %s", want, status)
		}
	}
}
