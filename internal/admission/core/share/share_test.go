package share_test

import (
	"math"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/share"
)

func newBook(site cluster.Site) *share.Book {
	spec := &cluster.Spec{Resources: []string{"cpu", "gpu"}, Pools: []cluster.Pool{{Count: 1, Capacity: cluster.Vector{100 * cluster.Unit, 10 * cluster.Unit}}}}
	return share.New(0, &site, place.New(spec, place.FirstFit), true)
}

func request(customer, user string) *cluster.Request {
	demand := cluster.Vector{4 * cluster.Unit, cluster.Unit}
	return &cluster.Request{Customer: &cluster.Name{Text: customer}, User: &cluster.Name{Text: user}, Demand: demand, Count: 2}
}

func TestUsageIsBilledAndDecays(t *testing.T) {
	weights := map[string]float64{"cpu": 1, "gpu": 3}
	for perSec, site := range map[float64]cluster.Site{0.2: {}, 14: {Billing: weights}, 8: {Billing: weights, BillsLargest: true}} {
		site.HalfLife = cluster.Hour
		b := newBook(site)
		b.Charge(0, 0, request("a", "ana"))
		b.Discharge(cluster.Hour, 0)
		// An hour's use has half of what endless use would come to, and two hours later a quarter of that is left.
		if got, want := b.Usage(3 * cluster.Hour)[0].Amount, perSec*3600/math.Ln2/2/4; math.Abs(got/want-1) > 1e-9 {
			t.Errorf("at %g a second the usage is %g, want %g", perSec, got, want)
		}
	}
}

func TestTheLatestReadingsAndWhatRunsGiveTheUsage(t *testing.T) {
	whole, restarted := newBook(cluster.Site{}), newBook(cluster.Site{})
	whole.Charge(0, 0, request("a", "ana"))
	whole.Charge(cluster.Hour, 1, request("a", "ana"))
	restarted.Charge(cluster.Day, 0, request("a", "ana"))
	restarted.Charge(cluster.Day, 1, request("a", "ana"))
	restarted.SetUsage(cluster.Day, whole.Changes())
	if got, want := restarted.Usage(2 * cluster.Day)[0].Amount, whole.Usage(2 * cluster.Day)[0].Amount; math.Abs(got/want-1) > 1e-9 {
		t.Errorf("got %g, want %g", got, want)
	}
	if again := whole.Changes(); len(again) > 0 {
		t.Errorf("nothing has changed, yet it gives %v", again)
	}
}

func TestFairTreePutsAllUsersOfABetterAccountFirst(t *testing.T) {
	b := newBook(cluster.Site{
		Customers: []cluster.Customer{
			{Name: "large", Share: 9, Users: map[string]float64{"ana": 1, "ben": 4, "idle": 1, "away": 1}},
			{Name: "small", Share: 1, Users: map[string]float64{"cy": 1, "guest": 0}},
		},
		Usage: []cluster.Usage{{Customer: "large", User: "ana", Amount: 30}, {Customer: "large", User: "ben", Amount: 50}, {Customer: "small", User: "cy", Amount: 10}},
	})
	for _, want := range []struct {
		customer, user string
		rank           float64
	}{{"large", "idle", 6}, {"large", "away", 6}, {"large", "ben", 4}, {"large", "ana", 3}, {"small", "cy", 2}, {"small", "guest", 1}} {
		if got := b.FairTreeFactor(0, b.Open(request(want.customer, want.user))); got != want.rank/6 {
			t.Errorf("%s has %g, want %g sixths", want.user, got, want.rank)
		}
	}
}

func TestSiblingsWithinTheLeadStandLevel(t *testing.T) {
	b := newBook(cluster.Site{
		Customers: []cluster.Customer{{Name: "a", Share: 2}, {Name: "b", Share: 1}, {Name: "c", Share: 1}, {Name: "none"}},
		Usage: []cluster.Usage{
			{Customer: "a", Amount: 200}, {Customer: "b", Amount: 100 * (1 + share.Lead/2)}, {Customer: "c", Amount: 100 * (1 + 2*share.Lead)},
		},
	})
	want := map[string]int{"a": 0, "b": 0, "c": 1, "none": 2}
	b.BeginSurvey()
	for name := range want {
		b.Contend(b.Open(request(name, "")))
	}
	b.EndSurvey(0)
	for name, standing := range want {
		if got := b.Open(request(name, "")).Standing(); got != standing {
			t.Errorf("%s stands at %d, want %d", name, got, standing)
		}
	}
}
