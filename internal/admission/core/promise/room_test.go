package promise_test

import (
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/promise"
)

func TestHeadroomIsKeptUntilANodeIsLost(t *testing.T) {
	s := scenario(t, fourNodes+"headroom_nodes: 1\ntypes: [{name: a, demand: {cpu: 8}, max_rejected_share: 0}]")
	e, r := engine.New(s.Cluster, promise.New(s, promise.Dated).Wrap(policy.AdmitAll{})), &s.Types[0].Request
	for i := range 4 {
		if lease, why := decide(e, 0, r); (lease == engine.NoLease) != (i == 3) || i == 3 && !strings.Contains(why, "headroom for the loss of 1 node: 8 cpu") {
			t.Fatalf("request %d: %s", i, why)
		}
	}
	e.SetOpen(0, false)
	if lease, why := decide(e, 0, r); lease == engine.NoLease {
		t.Errorf("what ran on the lost node cannot come back: %s", why)
	}
}

func TestRoomIsKeptOnlyWhereThePartyCanRunAndWhileItComes(t *testing.T) {
	s := scenario(t, `nodes: [{name: x, count: 1, capacity: {cpu: 8}, labels: {zone: x}}, {name: y, count: 1, capacity: {cpu: 8}, labels: {zone: y}}]
types: [{name: big, demand: {cpu: 8}, selector: zone=x, max_rejected_share: 1%}, {name: x, demand: {cpu: 1}, selector: zone=x}, {name: y, demand: {cpu: 1}, selector: zone=y}]`)
	e := engine.New(s.Cluster, promise.New(s, promise.Dated).Wrap(policy.AdmitAll{}))
	big, inX, inY := &s.Types[0].Request, &s.Types[1].Request, &s.Types[2].Request
	decide(e, 0, inX)
	for range 5 {
		decide(e, 0, big)
	}
	if _, why := decide(e, 0, inX); !strings.Contains(why, "promise to type big (at most 1% rejected in the long run)") {
		t.Errorf("on its node: %s", why)
	}
	if lease, why := decide(e, 0, inY); lease == engine.NoLease {
		t.Errorf("on the other node: %s", why)
	}
	lease := engine.NoLease
	for day := cluster.Millis(1); day < 10 && lease == engine.NoLease; day++ {
		lease, _ = decide(e, day*(cluster.Day+1), inX)
	}
	if lease == engine.NoLease {
		t.Error("room is still kept after nine days of silence")
	}
}

func TestANearMissKeepsRoomForAStrictPromiseAlone(t *testing.T) {
	for share, want := range map[string]bool{"1%": true, "10%": false} {
		s := scenario(t, fourNodes+"types: [{name: big, demand: {cpu: 8}, max_rejected_share: "+share+"}, {name: small, demand: {cpu: 1}}]")
		e := engine.New(s.Cluster, promise.New(s, promise.Dated).Wrap(policy.AdmitAll{}))
		decide(e, 0, &s.Types[0].Request)
		// The seventeenth takes the last place for a big one, and the next sees that.
		for i := range 19 {
			if _, why := decide(e, 0, &s.Types[1].Request); strings.Contains(why, "0% of it is rejected so far, and room is kept") != (want && i == 18) {
				t.Errorf("at %s, request %d: %s", share, i, why)
			}
		}
	}
}
