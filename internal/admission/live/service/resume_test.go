package service

import (
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/versions"
	"github.com/usher/usher/internal/admission/live/view"
)

// settled returns the state of training once none is under way or due.
func (r *rig) settled() (training view.Training) {
	r.t.Helper()
	must(r.Status(r.ctx)) // a training starts after the batch that makes it due
	r.eventually("training end", func() bool {
		training = must(r.Status(r.ctx)).Training
		return !training.Running
	})
	return training
}

func TestAfterARestartTrainingWaitsForABusyCluster(t *testing.T) {
	r := start(t, Options{Scenario: scenarioOf(t, twoNodes)})
	for i := range 120 {
		r.expect(strings.Repeat("x", i+1), catalog.Order{Type: "cheap", ExpiresAfter: cluster.Second}, ledger.Admitted)
		r.pass(cluster.Minute)
	}
	must(0, tell(r.ctx, r.Service, func(l *leader) error { return l.versions.Adopt(keepHalf(), versions.Learned, "it earns more") }))
	r.settled()
	wantRest := func(when string) {
		t.Helper()
		if got := r.settled(); got.LastOutcome != "" {
			t.Fatalf("%s: %s", when, got.LastOutcome)
		}
	}
	r.restart()
	r.pass(cluster.Day)
	wantRest("on an idle cluster")

	r.expect("busy", catalog.Order{Type: "dear", Count: 3}, ledger.Admitted)
	r.settled()
	must(0, tell(r.ctx, r.Service, func(l *leader) error { return l.versions.Adopt(keepHalf(), versions.Learned, "it earns more") }))
	r.settled()
	r.restart()
	wantRest("just after the restart")
	r.pass(cluster.Hour)
	if got := r.settled(); !strings.HasPrefix(got.LastOutcome, "The live policy dates from before a restart") {
		t.Errorf("got %+v", got)
	}
}
