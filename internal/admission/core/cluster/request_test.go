package cluster_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
)

func TestARequestOfSeveralSetsSumsAsItsAverageCopy(t *testing.T) {
	r := &cluster.Request{Patience: cluster.Hour}
	r.Divide([]cluster.Set{{Demand: cluster.Vector{10, cluster.MaxAmount}, Count: 1, PricePerHour: 2}, {Demand: cluster.Vector{3, cluster.MaxAmount}, Count: 99_999}})
	if want := (cluster.Vector{3, cluster.MaxAmount}); r.Count != 100_000 || !slices.Equal(r.Demand, want) || r.RevenuePerHour() != 2 {
		t.Errorf("got %+v", r)
	}
	if first := r.Set(0); first.Count != 1 || first.Demand[0] != 10 || first.Sets != nil || first.Patience != cluster.Hour {
		t.Errorf("the first set is %+v", first)
	}
}

func TestShapesDifferByAllThatPlacementHeeds(t *testing.T) {
	zone, _ := cluster.ParseSelector("zone=a")
	two := cluster.Vector{2}
	requests := []cluster.Request{
		{Demand: two, Count: 2}, {Demand: two, Count: 3}, {Demand: cluster.Vector{3}, Count: 2},
		{Demand: two, Count: 2, Selector: zone}, {Demand: two, Count: 2, Spread: cluster.ByNode}, {},
	}
	requests[5].Divide([]cluster.Set{{Demand: cluster.Vector{1}, Count: 1}, {Demand: cluster.Vector{3}, Count: 1}})
	for i := range requests {
		for k := range i {
			if bytes.Equal(requests[i].AppendShape(nil), requests[k].AppendShape(nil)) {
				t.Errorf("%+v has the shape of %+v", requests[i], requests[k])
			}
		}
	}
}
