package place

import (
	"slices"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
)

func threeNodes() *cluster.Spec {
	return &cluster.Spec{Resources: []string{"cpu"}, Pools: []cluster.Pool{{Name: "node", Count: 3, Capacity: cluster.Vector{2 * cluster.Unit}}}}
}

func findLast(f *Fleet, demand cluster.Vector, selector *cluster.Selector, _ NodeID) NodeID {
	r := &cluster.Request{Demand: demand, Selector: selector}
	for id := NodeID(f.Len() - 1); id >= 0; id-- {
		if f.Fits(id, r) {
			return id
		}
	}
	return None
}

func TestANewRuleTakesAFinderAndOneLine(t *testing.T) {
	listed := rules
	t.Cleanup(func() { rules = listed })
	rules = append(slices.Clip(rules), definition{name: "last-fit", find: findLast})

	var rule Rule
	if err := rule.UnmarshalText([]byte("worst-fit")); err == nil || !strings.Contains(err.Error(), "last-fit") {
		t.Errorf("the error does not offer it: %v", err)
	}
	if err := rule.UnmarshalText([]byte("last-fit")); err != nil {
		t.Fatal(err)
	}
	switched, demand := New(threeNodes(), MostUtilised), cluster.Vector{2 * cluster.Unit}
	switched.SetRule(rule)
	for _, fleet := range []*Fleet{New(threeNodes(), rule), switched} {
		for want := NodeID(2); want >= 0; want-- {
			if got := fleet.Find(demand, nil, None); got != want {
				t.Fatalf("it took node %d, want %d", got, want)
			}
			fleet.Allocate(&cluster.Request{Demand: demand, Count: 1}, []Seat{fleet.SeatOn(want, demand)}, 0)
		}
	}
}

func TestTheConstantsFollowTheTable(t *testing.T) {
	for rule, name := range map[Rule]string{
		MostUtilised: "most-utilised", FirstFit: "first-fit", RoundRobin: "round-robin",
		LeastUtilised: "least-utilised", BestFit: "best-fit", LeastStranding: "least-stranding",
	} {
		if rule.String() != name {
			t.Errorf("%s is listed as %s", name, rule)
		}
	}
}

func TestAReasonRoundsDemandAndRoomApart(t *testing.T) {
	fleet, taken := New(threeNodes(), MostUtilised), cluster.Vector{cluster.Unit / 3}
	for id := range NodeID(3) {
		fleet.Allocate(&cluster.Request{Demand: taken, Count: 1}, []Seat{fleet.SeatOn(id, taken)}, 0)
	}
	r := &cluster.Request{Demand: cluster.Vector{fleet.Room(0)[0] + 1}, Count: 1}
	_, short := fleet.Seats(nil, r, &Method{Previous: None})
	if got, want := fleet.WhyNoRoom(r, short, fleet.Len()), "no node has 1.667 cpu free; the closest is node-0 with 1.666"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
