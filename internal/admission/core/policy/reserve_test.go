package policy_test

import (
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/scheduler/schedulertest"
)

func cpu(cores int) cluster.Vector { return cluster.Vector{cluster.Amount(cores) * cluster.Unit} }

func TestReserve(t *testing.T) {
	var names cluster.Names
	ask := func(name string, cores int, price float64, declared cluster.Millis) *cluster.Request {
		return &cluster.Request{Type: names.Intern(name), Demand: cpu(cores), PricePerHour: price, Count: 1, DeclaredLifetime: declared}
	}
	reserve := &policy.Reserve{
		Prices: []float64{0.1}, StayHours: 4, StayExponent: 1, StayPerDeclaredHour: 0.5, MaxFreeShare: 0.5,
		Tiers: []policy.Tier{{Keep: policy.Keep{FreeShare: 0.2, LargeSlots: 1}, For: "dear"}, {FromWorth: 1.3, Keep: policy.Keep{LargeSlots: 1}}},
		Large: &policy.LargeShape{Name: "large", Demand: cpu(5), PricePerHour: 0.9}, Seating: policy.Seating{SpareSlots: true},
		Types: map[string]policy.TypeRule{"brief": {StayHours: 1}, "lasting": {StayHours: 40}, "favoured": {StayHours: 4, Keep: &policy.Keep{}, Worth: 0.85}},
	}
	for _, test := range []struct {
		name    string
		used    [2]int // of two nodes of 10 cores
		request *cluster.Request
		want    string
	}{
		{"cheap leaves just enough", [2]int{8, 7}, ask("cheap", 1, 0.085, 0), "admitted to node-0, which was 80% full"},
		{"cheap leaves too little", [2]int{8, 8}, ask("cheap", 1, 0.085, 0),
			"refused to keep room for dear: pays 0.085 per cpu-hour, room is worth 0.13 (it would leave 15.0% of cpu free, and must leave 20.0%)"},
		{"dear takes the last core", [2]int{10, 9}, ask("dear", 1, 0.17, 0), "admitted to node-1, which was 90% full"},
		{"a brief type leaves less", [2]int{9, 8}, ask("brief", 1, 0.085, 0), "admitted to node-0, which was 90% full"},
		{"so does a brief declaration", [2]int{9, 8}, ask("cheap", 1, 0.085, 2*cluster.Hour), "admitted to node-0, which was 90% full"},
		{"a half-empty cluster takes all", [2]int{9, 0}, ask("lasting", 1, 0.085, 0), "admitted to node-0, which was 90% full"},
		{"a type's own level", [2]int{10, 9}, ask("favoured", 1, 0.085, 0), "admitted to node-1, which was 90% full"},
		{"holds at its own price only", [2]int{10, 9}, ask("favoured", 1, 0.01, 0),
			"refused to keep room for dear: pays 0.01 per cpu-hour, room is worth 0.13 (it would leave 0.0% of cpu free, and must leave 20.0%)"},
		{"the last slot is kept", [2]int{10, 5}, ask("dear", 1, 0.17, 0),
			"refused to keep room for large, which is hard to fit: it would cut the places for one to 0, and must leave 1"},
		{"for the large shape", [2]int{10, 5}, ask("large", 5, 0.9, 0), "admitted to node-1, which was 50% full"},
		{"placement spares a slot", [2]int{5, 3}, ask("dear", 1, 0.17, 0), "admitted to node-1, which was 30% full"},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := schedulertest.New(&cluster.Spec{Resources: []string{"cpu"}, Pools: []cluster.Pool{{Name: "node", Count: 2, Capacity: cpu(10)}}}, reserve.New(), nil)
			for node, cores := range test.used {
				s.Occupy(place.NodeID(node), ask("running", cores, 1, 0))
			}
			if got := s.Ask(0, test.request).Why; got != test.want {
				t.Errorf("got  %s\nwant %s", got, test.want)
			}
		})
	}
}

func TestReserveKeepsSlotsForTheMiddleShapeOnceTheLargeOnesAreGone(t *testing.T) {
	var names cluster.Names
	ask := func(cores int, price float64) *cluster.Request {
		return &cluster.Request{Type: names.Intern("a"), Demand: cpu(cores), PricePerHour: price, Count: 1}
	}
	reserve := &policy.Reserve{
		Prices: []float64{0.1}, StayHours: 1, MaxFreeShare: 1, Tiers: []policy.Tier{{Keep: policy.Keep{LargeSlots: 1, MiddleSlots: 1}}},
		Large:  &policy.LargeShape{Name: "large", Demand: cpu(8), PricePerHour: 2},
		Middle: &policy.LargeShape{Name: "middle", Demand: cpu(4), PricePerHour: 1},
	}
	for _, test := range []struct {
		used    int // of 10 cores
		request *cluster.Request
		want    string
	}{
		{5, ask(1, 0.2), "admitted to node-0, which was 50% full"},
		{6, ask(1, 0.2), "refused to keep room for middle, which is hard to fit: it would cut the places for one to 0, and must leave 1"},
		{6, ask(4, 1), "admitted to node-0, which was 60% full"},
		{7, ask(1, 0.2), "admitted to node-0, which was 70% full"},
	} {
		s := schedulertest.New(&cluster.Spec{Resources: []string{"cpu"}, Pools: []cluster.Pool{{Name: "node", Count: 1, Capacity: cpu(10)}}}, reserve.New(), nil)
		s.Occupy(0, ask(test.used, 1))
		if got := s.Ask(0, test.request).Why; got != test.want {
			t.Errorf("with %d cores used, got %s; want %s", test.used, got, test.want)
		}
	}
}
