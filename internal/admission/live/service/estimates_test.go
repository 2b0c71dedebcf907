package service

import (
	"strconv"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/mirror"
	"github.com/usher/usher/internal/admission/live/view"
)

var wholeNodeForAnHour = patient(catalog.Order{Demand: cpu(8), DeclaredLifetime: cluster.Hour}, cluster.Forever)

func TestAWaitingRequestIsToldWhenItWillStart(t *testing.T) {
	r := startFixed(t, "nodes: [{capacity: {cpu: 8}}]", &policy.AdmitAll{})
	running := r.expect("running", wholeNodeForAnHour, ledger.Admitted)
	if running.Start != (view.Start{}) {
		t.Errorf("one that runs is told %+v", running.Start)
	}
	first := r.expect("first", wholeNodeForAnHour, ledger.Waiting)
	wait, bound := first.ExpectedStart.Sub(first.ArrivedAt), first.LatestStart.Sub(first.ArrivedAt)
	if wait < time.Minute || wait > 61*time.Minute || bound < 55*time.Minute || bound > 3*time.Hour || first.WaitsFor != "running requests to free cpu" {
		t.Errorf("behind one that declares an hour, it is told %v, at most %v, for %q", wait, bound, first.WaitsFor)
	}
	hasty := must(r.Try(r.ctx, "hasty", patient(wholeNodeForAnHour, cluster.Minute)))
	if !first.GivesUpAt.IsZero() || hasty.GivesUpAt.Sub(hasty.ArrivedAt) != time.Minute {
		t.Errorf("with endless patience it gives up at %v, and with a minute's at %v", first.GivesUpAt, hasty.GivesUpAt)
	}
	if again := must(r.Request(r.ctx, "first", 0)); again.Start != first.Start {
		t.Errorf("with nothing changed, %+v became %+v", first.Start, again.Start)
	}
	tried := must(r.Try(r.ctx, "second", wholeNodeForAnHour))
	second := r.expect("second", wholeNodeForAnHour, ledger.Waiting)
	if !second.ExpectedStart.After(first.ExpectedStart) || tried.ExpectedStart.Sub(second.ExpectedStart).Abs() > time.Minute ||
		second.WaitsFor != "running requests to free cpu, for it and for 1 request ahead of it" {
		t.Errorf("the second is told %+v, and in a dry run %+v", second.Start, tried.Start)
	}
	r.restart()
	page := must(r.Requests(r.ctx, ledger.Filter{})).Requests
	if !page[0].ExpectedStart.After(page[1].ExpectedStart) || page[1].ExpectedStart.IsZero() || page[2].Start != (view.Start{}) {
		t.Errorf("after a restart the list has %+v", page)
	}
}

func TestStartsAreEstimatedInBulkForAnotherScheduler(t *testing.T) {
	s := &source{nodes: map[string]mirror.Node{}, holdings: map[string]mirror.Holding{}, answered: make(chan string, 10)}
	s.rig = start(t, Options{Scenario: scenarioOf(t, twoNodes), Mirror: s, OnlyWatches: true})
	s.setNode("a", 8)
	var changes mirror.Changes
	ids := []string{"unknown"}
	for i := range 3 * estimatesPerCall {
		id := strconv.Itoa(i)
		ids, changes.Pending = append(ids, id), append(changes.Pending, mirror.Pending{ID: id, Order: wholeNodeForAnHour})
	}
	must(s.Follow(s.ctx, changes))
	starts := must(s.Estimates(s.ctx, ids))
	if len(starts) != len(ids)-1 || !starts["700"].ExpectedStart.After(starts["70"].ExpectedStart) || !starts["70"].ExpectedStart.After(starts["7"].ExpectedStart) {
		t.Errorf("%d are told, among them %v, %v and %v", len(starts), starts["7"], starts["70"], starts["700"])
	}
}
