package service

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/parallel"
)

func idsOfPage(page []view.Request) (ids []string) {
	for _, r := range page {
		ids = append(ids, r.ID)
	}
	return ids
}

// The queue is read from memory, in several turns, so the ledger's rows are an independent account of it.
func TestTheQueueAgreesWithTheLedger(t *testing.T) {
	const orders = 4400
	r := startFixed(t, twoNodes, &policy.AdmitAll{})
	parallel.On(256, orders, func(i int) {
		must(r.Submit(r.ctx, fmt.Sprint("r", i), catalog.Order{
			Type: []string{"cheap", "dear"}[i%2], Customer: fmt.Sprint("c", i%7), JobName: fmt.Sprint("job-", i%11), Patience: cluster.Forever,
		}))
	})
	check := func(when string) {
		t.Helper()
		for _, q := range []QueueQuery{{}, {Customer: "c3"}, {Type: "dear", Text: "job-10"}, {Text: "r43"}, {Customer: "nobody"}} {
			filter := ledger.Filter{Status: ledger.Waiting, Type: q.Type, Customer: q.Customer, Text: q.Text}
			var want []string
			for _, row := range must(r.options.Store.Requests(r.ctx, filter)) {
				want = append(want, row.ID)
			}
			if len(want) == 0 != (q.Customer == "nobody") {
				t.Fatalf("%s, %d rows match %+v", when, len(want), q)
			}
			for _, offset := range []int{0, max(len(want)-10, 0), len(want)} {
				q.Window = Window{offset, 40}
				page := must(r.Queue(r.ctx, q))
				if got := idsOfPage(page.Requests); page.Total != len(want) || !slices.Equal(got, want[offset:min(offset+40, len(want))]) {
					t.Errorf("%s, %+v gives %v of %d, and the ledger has %d", when, q, got, page.Total, len(want))
				}
				if i := slices.IndexFunc(page.Requests, func(w view.Request) bool { return w.ExpectedStart.IsZero() }); i >= 0 {
					t.Errorf("%s, %+v has no start", when, page.Requests[i])
				}
			}
		}
	}
	check("at first")
	parallel.On(256, orders*3/4, func(i int) { must(r.Release(r.ctx, fmt.Sprint("r", i))) })
	check("once most have left")
	r.restart()
	check("after a restart")
}

func TestASearchReadsALittleAtATimeAndMissesNothing(t *testing.T) {
	r := startFixed(t, twoNodes, &policy.AdmitAll{})
	var want []string
	for i := range 40 {
		o := catalog.Order{Type: "dear"}
		if i%13 == 0 {
			o.User, want = "100%_ana", slices.Insert(want, 0, fmt.Sprint("r", i))
		}
		must(r.Submit(r.ctx, fmt.Sprint("r", i), o))
	}
	for _, positions := range []int64{1, 7, 20, 1000} {
		var got []string
		calls, f := 0, ledger.Filter{Text: "%_", Limit: 2}
		for more := true; more; calls++ {
			page := must(r.search(r.ctx, f, positions))
			got, more, f.Before = append(got, idsOfPage(page.Requests)...), page.Next != "", new(int64)
			_, _ = fmt.Sscan(page.Next, f.Before) // the last page has none
		}
		if !slices.Equal(got, want) || int64(calls)*positions < 40 {
			t.Errorf("%d positions at a time, %d calls found %v, want %v", positions, calls, got, want)
		}
	}
}

func TestAnIDIsLookedUpAfterItIsForgottenAndUsedAgain(t *testing.T) {
	r := startFixed(t, twoNodes, &policy.AdmitAll{})
	first := r.expect("a", catalog.Order{Demand: cpu(9)}, ledger.Rejected)
	other := r.expect("b", catalog.Order{Type: "cheap"}, ledger.Admitted)
	r.pass(2 * DefaultRemember)
	wantKind(t, failure.NotFound, errorOf(r.Request(r.ctx, "a", 0)))
	if got := must(r.LookUp(r.ctx, "a", 0)); got.Status != ledger.Rejected || got.Reasons[0] != first.Reasons[0] {
		t.Errorf("the forgotten id gives %+v", got)
	}
	r.expect("a", catalog.Order{Type: "cheap"}, ledger.Admitted)
	if latest, earlier := must(r.LookUp(r.ctx, "a", 0)), must(r.LookUp(r.ctx, "a", first.Position)); latest.Status != ledger.Admitted ||
		earlier.Status != ledger.Rejected {
		t.Errorf("the id is %s, and was %s", latest.Status, earlier.Status)
	}
	wantKind(t, failure.NotFound, errorOf(r.LookUp(r.ctx, "a", other.Position)))
	wantKind(t, failure.NotFound, errorOf(r.Release(r.ctx, "never")))
	wantKind(t, failure.NotFound, errorOf(r.LookUp(r.ctx, "never", 0)))
}

func TestCustomersHaveTheirSharesAndIncludeThoseBelow(t *testing.T) {
	r := startFixed(t, twoNodes+`
customers:
  - {name: lab, share: 6, limit: {cpu: 12}}
  - {name: vision, parent: lab, share: 3}
  - {name: speech, parent: lab, share: 1}
  - {name: idle, share: 1}`, &policy.AdmitAll{})
	r.expect("v", catalog.Order{Type: "dear", Customer: "vision", Count: 2}, ledger.Admitted)
	r.expect("s", catalog.Order{Type: "dear", Customer: "speech", Evictable: new(true)}, ledger.Admitted)
	r.expect("g", catalog.Order{Type: "dear", Customer: "guest"}, ledger.Admitted)
	r.pass(cluster.Hour)
	waiter := r.expect("w", catalog.Order{Type: "dear", Customer: "speech", Evictable: new(true), Patience: cluster.Forever}, ledger.Waiting)

	var got []string
	for _, c := range must(r.Customers(r.ctx, "", Window{Limit: 10})).Customers {
		got = append(got, fmt.Sprintf("%s: due %.4f, had %.2f, has %.2f with %d, %d wait",
			c.Name, *c.EntitledShare, *c.UsageShare, c.UsedShare, c.Running, c.Waiting))
	}
	want := []string{
		"lab: due 0.7500, had 0.75, has 0.75 with 2, 1 wait",
		"vision: due 0.5625, had 0.50, has 0.50 with 1, 0 wait",
		"speech: due 0.1875, had 0.25, has 0.25 with 1, 1 wait",
		"guest: due 0.1250, had 0.25, has 0.25 with 1, 0 wait",
		"idle: due 0.1250, had 0.00, has 0.00 with 0, 0 wait",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the customers are %q", got)
	}
	lab := must(r.Customer(r.ctx, "LAB"))
	if queue := must(r.Queue(r.ctx, QueueQuery{Type: "Dear", Customer: "Speech"})); queue.Total != 1 {
		t.Errorf("in another letter case, %d of speech wait", queue.Total)
	}
	if len(lab.Children) != 2 || lab.Limit["cpu"] != 12*cluster.Unit || !lab.WaitingSince.Equal(waiter.ArrivedAt) {
		t.Errorf("lab is %+v", lab)
	}

	r.pass(cluster.Hour)
	must(r.ReportEviction(r.ctx, "s"))
	speech, guest := must(r.Customer(r.ctx, "speech")), must(r.Customer(r.ctx, "guest"))
	if !slices.Equal(idsOfPage(speech.LatestEvicted), []string{"s"}) || speech.Evicted != 1 || guest.Evicted != 0 || guest.RecentEvictions != 1 {
		t.Errorf("speech is %+v, and guest %+v", speech, guest)
	}
	if w := speech.Waits; w == nil || w.Started != 1 || math.Abs(w.MeanSec-3600) > 1 {
		t.Errorf("the waits of speech are %+v", w)
	}
}
