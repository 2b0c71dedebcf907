package service

import (
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/mirror"
)

func TestAWatchedRequestWaitsUntilTheOtherSchedulerStartsIt(t *testing.T) {
	s := &source{nodes: map[string]mirror.Node{}, holdings: map[string]mirror.Holding{}, answered: make(chan string, 10)}
	s.rig = start(t, Options{Scenario: scenarioOf(t, twoNodes), Mirror: s, OnlyWatches: true})
	s.setNode("a", 8)
	s.submit(mirror.Pending{ID: "job", Order: patient(catalog.Order{Demand: cpu(4)}, cluster.Forever)}, ledger.Waiting)
	found := must(Consult(s.ctx, s.Service, func(o *mirror.Outlook) []*cluster.Request {
		return []*cluster.Request{o.Request("job"), o.Request("unknown")}
	}))
	if found[0] == nil || found[0].Demand[0] != 4*cluster.Unit || found[1] != nil {
		t.Fatalf("the outlook has %v", found)
	}
	s.hold("job", 4, 0, "a")
	if got := s.statusOf("job"); got != ledger.Admitted {
		t.Fatalf("the job is %s", got)
	}
}
