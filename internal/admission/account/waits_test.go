package account

import (
	"math"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/testrun"
)

func TestQuantilesAreWithinATenthOfAPercent(t *testing.T) {
	testrun.Property(t, func(t *rapid.T) {
		waits := rapid.SliceOfN(rapid.OneOf(rapid.Just[int64](0), rapid.Int64Range(0, 1e10)), 1, 300).Draw(t, "waits")
		var halves [2]histogram
		for i, wait := range waits {
			halves[i%2].start(cluster.Millis(wait), cluster.Hour)
		}
		halves[0].add(&halves[1])
		slices.Sort(waits)
		got := halves[0].summary()
		for percent, seconds := range map[int]float64{50: got.MedianSec, 99: got.P99Sec} {
			if want := float64(waits[(len(waits)*percent+99)/100-1]) / 1000; math.Abs(seconds-want) > want/1000 {
				t.Fatalf("%d%%: got %v, want %v", percent, seconds, want)
			}
		}
	})
}

func TestWaitsAreBrokenDown(t *testing.T) {
	waits := NewWaits(cluster.Vector{8 * cluster.Unit})
	narrow := &cluster.Request{Type: &cluster.Name{Text: "narrow"}, Demand: cluster.Vector{cluster.Unit}, Count: 1}
	wide := &cluster.Request{Type: &cluster.Name{Text: "wide"}, Customer: &cluster.Name{Text: "lab"}, Demand: cluster.Vector{8 * cluster.Unit}, Count: 1}
	for range 18 {
		waits.Start(narrow, 0, cluster.Second)
	}
	waits.Start(wide, 199*cluster.Second, cluster.Second)
	waits.Drop(wide)
	got := waits.Breakdown()
	if w := got.Widest; w.Started != 1 || w.Dropped != 1 || w.MeanSlowdown != 20 || got.MeanSlowdown != 2 || got.MedianSec != 0 {
		t.Errorf("got %+v", got)
	}
	if got.Types[0].Started != 18 || got.Types[1] != (NamedWaits{"wide", got.Widest}) || !slices.Equal(got.Customers, []NamedWaits{{"lab", got.Widest}}) {
		t.Errorf("got %+v", got)
	}
}

func TestEndlessCustomersTakeBoundedMemoryAndTheBusiestStay(t *testing.T) {
	w, kind := NewWaits(nil), &cluster.Name{Text: "vm"}
	drop := func(customer string) { w.Drop(&cluster.Request{Type: kind, Customer: &cluster.Name{Text: customer}}) }
	drop("regular")
	drop("regular")
	for i := range maxCustomers + 1 {
		drop(strconv.Itoa(i))
	}
	if _, busiest := w.Busiest(1); len(w.customers) > maxCustomers || busiest[0].Name != "regular" || busiest[0].Dropped != 2 {
		t.Errorf("of %d customers, the busiest is %+v", len(w.customers), busiest)
	}
}
