package terms_test

import (
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/scheduler/schedulertest"
	"github.com/usher/usher/internal/admission/core/terms"
)

func TestHeadroomIsKeptUntilANodeIsLost(t *testing.T) {
	s := scenario(t, fourNodes+"headroom_nodes: 1\ntypes: [{name: a, demand: {cpu: 8}, max_rejected_share: 0}]")
	d, r := schedulertest.New(s.Cluster, policy.AdmitAll{}, terms.New(s, terms.Dated)), &s.Types[0].Request
	for i := range 4 {
		if id, why := decide(d, 0, r); (id == place.NoAllocation) != (i == 3) || i == 3 && !strings.Contains(why, "headroom for the loss of 1 node: 8 cpu") {
			t.Fatalf("request %d: %s", i, why)
		}
	}
	d.SetOpen(0, 0, false)
	if id, why := decide(d, 0, r); id == place.NoAllocation {
		t.Errorf("what ran on the lost node cannot come back: %s", why)
	}
}

func TestRoomIsKeptOnlyWhereThePartyCanRunAndWhileItComes(t *testing.T) {
	s := scenario(t, `nodes: [{name: x, count: 1, capacity: {cpu: 8}, labels: {zone: x}}, {name: y, count: 1, capacity: {cpu: 8}, labels: {zone: y}}]
types: [{name: big, demand: {cpu: 8}, selector: zone=x, max_rejected_share: 1%}, {name: x, demand: {cpu: 1}, selector: zone=x}, {name: y, demand: {cpu: 1}, selector: zone=y}]`)
	d := schedulertest.New(s.Cluster, policy.AdmitAll{}, terms.New(s, terms.Dated))
	big, inX, inY := &s.Types[0].Request, &s.Types[1].Request, &s.Types[2].Request
	decide(d, 0, inX)
	for range 5 {
		decide(d, 0, big)
	}
	if _, why := decide(d, 0, inX); !strings.Contains(why, "promise to type big (at most 1% rejected in the long run)") {
		t.Errorf("on its node: %s", why)
	}
	if id, why := decide(d, 0, inY); id == place.NoAllocation {
		t.Errorf("on the other node: %s", why)
	}
	id := place.NoAllocation
	for day := cluster.Millis(1); day < 10 && id == place.NoAllocation; day++ {
		id, _ = decide(d, day*(cluster.Day+1), inX)
	}
	if id == place.NoAllocation {
		t.Error("room is still kept after nine days of silence")
	}
}

func TestANearMissKeepsRoomForAStrictPromiseAlone(t *testing.T) {
	for share, want := range map[string]bool{"1%": true, "10%": false} {
		s := scenario(t, fourNodes+"types: [{name: big, demand: {cpu: 8}, max_rejected_share: "+share+"}, {name: small, demand: {cpu: 1}}]")
		d := schedulertest.New(s.Cluster, policy.AdmitAll{}, terms.New(s, terms.Dated))
		decide(d, 0, &s.Types[0].Request)
		// The seventeenth takes the last place for a big one, and the next sees that.
		for i := range 19 {
			if _, why := decide(d, 0, &s.Types[1].Request); strings.Contains(why, "0% of it is rejected so far, and room is kept") != (want && i == 18) {
				t.Errorf("at %s, request %d: %s", share, i, why)
			}
		}
	}
}

func TestRoomIsKeptForAGangsLargestSet(t *testing.T) {
	s := scenario(t, `nodes: [{name: x, count: 1, capacity: {cpu: 8}, labels: {zone: x}}, {name: y, count: 1, capacity: {cpu: 8}, labels: {zone: y}}]
types: [{name: gang, demand: {cpu: 8}, selector: zone=x, max_rejected_share: 1%}, {name: x, demand: {cpu: 1}, selector: zone=x}, {name: y, demand: {cpu: 1}, selector: zone=y}]`)
	d := schedulertest.New(s.Cluster, policy.AdmitAll{}, terms.New(s, terms.Dated))
	gang, inX, inY := s.Types[0].Request, &s.Types[1].Request, &s.Types[2].Request
	gang.Divide([]cluster.Set{{Demand: inY.Demand, Count: 1}, {Demand: gang.Demand, Count: 1, Selector: gang.Selector}})
	decide(d, 0, inX)
	for range 5 {
		decide(d, 0, &gang)
	}
	if id, _ := decide(d, 0, inX); id != place.NoAllocation {
		t.Error("the only node for the large set is filled further")
	}
	if id, why := decide(d, 0, inY); id == place.NoAllocation {
		t.Errorf("on a node that the large set cannot use: %s", why)
	}
}
