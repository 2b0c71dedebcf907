package queue

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/testrun"
)

func TestQuantilesAreWithinATenthOfAPercent(t *testing.T) {
	testrun.Property(t, func(t *rapid.T) {
		waits := rapid.SliceOfN(rapid.OneOf(rapid.Just[int64](0), rapid.Int64Range(0, 1e10)), 1, 300).Draw(t, "waits")
		var halves [2]tally
		for i, wait := range waits {
			halves[i%2].start(cluster.Millis(wait), hour)
		}
		halves[0].add(&halves[1])
		slices.Sort(waits)
		got := halves[0].waits()
		for percent, seconds := range map[int]float64{50: got.MedianSec, 99: got.P99Sec} {
			if want := float64(waits[(len(waits)*percent+99)/100-1]) / 1000; math.Abs(seconds-want) > want/1000 {
				t.Fatalf("%d%%: got %v, want %v", percent, seconds, want)
			}
		}
	})
}

func TestABookBreaksWaitsDown(t *testing.T) {
	book, wide := NewBook(gpuNodes(1).Capacity()), gpus(8, 0)
	wide.Type, wide.Customer = &cluster.Name{Text: "wide"}, &cluster.Name{Text: "lab"}
	for range 18 {
		book.Start(&gpus(1, 0).Request, 0, cluster.Second)
	}
	book.Start(&wide.Request, 199*cluster.Second, cluster.Second)
	book.Drop(&wide.Request)
	got := book.Breakdown()
	if w := got.Widest; w.Started != 1 || w.Dropped != 1 || w.MeanSlowdown != 20 || got.MeanSlowdown != 2 || got.MedianSec != 0 {
		t.Errorf("got %+v", got)
	}
	if got.Types[0].Started != 18 || got.Types[1] != (NamedWaits{"wide", got.Widest}) || !slices.Equal(got.Customers, []NamedWaits{{"lab", got.Widest}}) {
		t.Errorf("got %+v", got)
	}
}
