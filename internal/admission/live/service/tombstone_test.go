package service

import (
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/ledger"
)

func TestAReleaseThatOvertakesItsOrderLeavesNothingBooked(t *testing.T) {
	r := startFixed(t, twoNodes, &policy.AdmitAll{})
	for _, id := range []string{"late", "late", "never"} {
		wantKind(t, failure.NotFound, errorOf(r.Release(r.ctx, id)))
	}
	r.inOneBatch(
		func() { _, _ = r.Release(r.ctx, "close behind") },
		func() { must(r.Submit(r.ctx, "close behind", cheap)) },
	)
	r.crash()
	r.restart()
	wantKind(t, failure.NotFound, errorOf(r.Request(r.ctx, "late", 0)))
	if tried := must(r.Try(r.ctx, "late", cheap)); tried.Status != ledger.Released {
		t.Errorf("a dry run says %s", tried.Status)
	}
	r.expect("late", cheap, ledger.Released)
	r.expect("late", cheap, ledger.Released)
	wantKind(t, failure.Conflict, errorOf(r.Submit(r.ctx, "late", dear)))
	running, listed := must(r.Status(r.ctx)).Running, must(r.Requests(r.ctx, ledger.Filter{})).Requests
	if running != 0 || len(listed) != 2 || len(r.exported().Rows) != 2 {
		t.Fatalf("%d run, and the history is %+v", running, listed)
	}
}

func TestATombstoneIsForgottenAndPruned(t *testing.T) {
	r := startFixed(t, twoNodes, &policy.AdmitAll{})
	_, _ = r.Release(r.ctx, "a")
	_, _ = r.Release(r.ctx, "b")
	r.pass(DefaultRemember + cluster.Second)
	r.expect("a", cheap, ledger.Admitted)
	r.pass(DefaultRetention)
	r.rowsAfterPruning()
	left := must(ask(r.ctx, r.Service, func(l *leader) (*ledger.Request, error) { return l.journal.Ended("b"), nil }, "b"))
	if left != nil {
		t.Fatalf("the ledger still has %+v", left)
	}
}
