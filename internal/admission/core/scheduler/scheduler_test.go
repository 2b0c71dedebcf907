package scheduler_test

import (
	"slices"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/scheduler/schedulertest"
)

func amounts(units ...float64) cluster.Vector {
	var v cluster.Vector
	for _, amount := range units {
		v = append(v, cluster.Amount(amount*float64(cluster.Unit)))
	}
	return v
}

func smallCluster() *cluster.Spec {
	return &cluster.Spec{Resources: []string{"cpu", "memory", "gpu"}, Pools: []cluster.Pool{
		{Name: "node", Count: 2, Capacity: amounts(32, 64, 0), Labels: map[string]string{"zone": "a"}},
		{Name: "gpu", Count: 1, Capacity: amounts(8, 16, 2), Devices: []int{2}, Labels: map[string]string{"zone": "b"}},
	}}
}

func TestDecisionsExplainThemselves(t *testing.T) {
	p := &fickle{}
	s := schedulertest.New(smallCluster(), p, nil)
	ask := func(count int, demand cluster.Vector, selector, want string) {
		t.Helper()
		r := &cluster.Request{Demand: demand, Count: count}
		r.Selector, _ = cluster.ParseSelector(selector)
		tried := s.Try(0, r)
		if got := tried.Verdict.String() + ": " + tried.Explain(); got != want {
			t.Errorf("a dry run got %s\nwant %s", got, want)
		}
		answer := s.Ask(0, r)
		if got := answer.Verdict.String() + ": " + answer.Why; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	ask(1, amounts(24, 8, 0), "", "admitted: admitted to node-0, which was 0% full")
	ask(1, amounts(20, 60, 0), "", "admitted: admitted to node-1, which was 0% full")
	ask(1, amounts(16, 1, 0), "", "no room: no node has 16 cpu free; the closest is node-1 with 12")
	ask(1, amounts(16, 60, 0), "", "no room: no node has 16 cpu and 60 memory free; the closest is node-0 with 8 and 56")
	ask(1, amounts(10, 20, 0), "", "no room: no node has 10 cpu free beside the rest of the demand; the closest is node-0 with 8")
	ask(4, amounts(8, 2, 0), "", "no room: there is room for only 3 of its 4 copies of 8 cpu, 2 memory")
	ask(1, amounts(1, 1, 0), "", "admitted: admitted to node-1, which was 94% full")

	// Shares of two devices do not add up.
	ask(2, amounts(1, 1, 0.625), "", "admitted: admitted with all its 2 copies, the first on gpu-0")
	ask(1, amounts(1, 1, 0.5), "", "no room: no node has 0.5 gpu free; the closest is gpu-0 with 0.375")

	const never = "too large: it fits no node even when the cluster is empty: "
	ask(1, amounts(33, 1, 0), "", never+"it needs 33 cpu and the largest has 32")
	ask(1, amounts(9, 1, 0), "zone=b", never+"it needs 9 cpu and the largest has 8")
	ask(1, amounts(16, 1, 1), "", never+"none has 16 cpu, 1 memory, 1 gpu together")
	ask(1, amounts(1, 1, 0), "zone=c", "too large: no node has the labels zone=c")
	ask(5, amounts(16, 0, 0), "", "too large: even the empty cluster holds only 4 of its 5 copies of 16 cpu")

	s.SetOpen(0, 2, false)
	ask(1, amounts(1, 1, 0), "zone=b", "no room: every node that could hold it is closed to new requests")
	p.refuse = true
	ask(1, amounts(1, 1, 0), "", "refused: not today")
}

type lastFit struct{ policy.AdmitAll }

func (lastFit) Place(s *policy.State, r *cluster.Request) place.NodeID {
	id := place.NodeID(s.Fleet.Len() - 1)
	for id != place.None && !s.Fleet.Fits(id, r) {
		id--
	}
	return id
}

func TestAPlacerPicksEachCopysNode(t *testing.T) {
	d := schedulertest.New(smallCluster(), lastFit{}, nil).Ask(0, &cluster.Request{Demand: amounts(16, 1, 0), Count: 3})
	if want := []place.Seat{{Node: 1}, {Node: 1}, {Node: 0}}; !slices.Equal(d.Seats, want) {
		t.Errorf("seats are %v, want %v", d.Seats, want)
	}
}
