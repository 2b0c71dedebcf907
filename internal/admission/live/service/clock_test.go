package service

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/fault"
)

const year = 365 * cluster.Day

func TestTheClockFollowsSmallStepsButNoLeap(t *testing.T) {
	wall, steady := monday, cluster.Millis(0)
	c := &clock{wall: func() cluster.Millis { return wall }, steady: func() cluster.Millis { return steady }, log: slog.New(slog.DiscardHandler), offset: monday}
	for _, step := range []struct{ wall, want cluster.Millis }{
		{cluster.Minute, cluster.Minute},
		{30 * cluster.Minute, 30 * cluster.Minute},
		{year, 31 * cluster.Minute},
		{year + cluster.Minute, 32 * cluster.Minute},
		{-year, 33 * cluster.Minute},
		{35 * cluster.Minute, 35 * cluster.Minute},
	} {
		wall, steady = monday+step.wall, steady+cluster.Minute
		if got := c.now() - monday; got != step.want {
			t.Fatalf("with the wall clock at %d it says %d, want %d", step.wall, got, step.want)
		}
	}
}

// rowsAfterPruning prunes at once, and counts the requests that are left.
func (r *rig) rowsAfterPruning() int {
	must(0, tell(r.ctx, r.Service, func(l *leader) error {
		l.pruner.restsUntil = time.Time{}
		return l.pruner.step(r.ctx, r.Service.clock.surely()-r.Service.options.Retention)
	}))
	return len(must(r.Requests(r.ctx, ledger.Filter{})).Requests)
}

func TestALeapOfTheClockExpiresAndPrunesNothing(t *testing.T) {
	r := startFixed(t, twoNodes, &policy.AdmitAll{})
	r.expect("ended", catalog.Order{Demand: cpu(9)}, ledger.Rejected)
	r.expect("runs", catalog.Order{Type: "cheap", ExpiresAfter: cluster.Day}, ledger.Admitted)
	must(0, tell(r.ctx, r.Service, func(*leader) error {
		r.Service.clock.wall = func() cluster.Millis { return monday + year }
		return nil
	}))
	if status, rows := r.statusOf("runs"), r.rowsAfterPruning(); status != ledger.Admitted || rows != 2 {
		t.Fatalf("it is %s, and %d rows are left", status, rows)
	}
}

func TestAStartWithTheClockFarAheadCanBeUndone(t *testing.T) {
	r := startFixed(t, twoNodes, &policy.AdmitAll{})
	r.expect("ended", catalog.Order{Demand: cpu(9)}, ledger.Rejected)
	for _, leap := range []cluster.Millis{year, -year} {
		r.stop()
		r.pass(leap)
		r.restart()
		r.expect(view.Time(cluster.Millis(r.clock.Load())).String(), catalog.Order{Type: "cheap", ExpiresAfter: cluster.Hour}, ledger.Admitted)
		r.rowsAfterPruning()
	}
	r.pass(cluster.Hour)
	if running, rows := must(r.Status(r.ctx)).Running, r.rowsAfterPruning(); running != 0 || rows != 3 {
		t.Fatalf("%d have not expired, and %d rows are left", running, rows)
	}
}

func TestAStartAfterAWeekEndsNoLiveRequestUnasked(t *testing.T) {
	for name, order := range map[string]catalog.Order{
		"running": {Type: "cheap", ExpiresAfter: 30 * cluster.Day},
		"waiting": {Demand: cpu(8), Count: 2, Patience: 30 * cluster.Day},
	} {
		t.Run(name, func(t *testing.T) {
			r := startFixed(t, twoNodes, &policy.AdmitAll{})
			r.expect("for ever", cheap, ledger.Admitted)
			was := must(r.Submit(r.ctx, "a", order)).Status
			r.stop()
			r.pass(year)
			if err := r.run(); !fault.IsInput(err) || !strings.Contains(err.Error(), "--trust-clock") {
				t.Fatalf("the start gave %v", err)
			}
			r.pass(8*cluster.Day - year) // a long gap that ends nothing
			r.restart()
			if status := r.statusOf("a"); status != was {
				t.Fatalf("it was %s, and is %s", was, status)
			}
			r.stop()
			r.pass(year)
			r.options.TrustClock = true
			r.restart()
			if status := must(r.Status(r.ctx)); status.Running != 1 || status.Waiting != 0 {
				t.Fatalf("%d run and %d wait", status.Running, status.Waiting)
			}
		})
	}
}

func TestAnIdleWeekIsNoGap(t *testing.T) {
	r := startFixed(t, twoNodes, &policy.AdmitAll{})
	r.expect("free", catalog.Order{Demand: cpu(1), PricePerHour: new(0.0), ExpiresAfter: 9 * cluster.Day}, ledger.Admitted)
	r.pass(8 * cluster.Day)
	must(r.Status(r.ctx))
	r.crash()
	r.stop()
	r.pass(2 * cluster.Day)
	r.restart()
}
