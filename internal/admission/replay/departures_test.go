package replay_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/replay"
	"github.com/usher/usher/internal/testrun"
)

func TestDeparturesComeInOrder(t *testing.T) {
	testrun.Property(t, func(t *rapid.T) {
		var departures replay.Departures
		var ends, waiting []cluster.Millis
		for _, at := range rapid.SliceOfN(rapid.Int64Range(-20, 40), 30, 300).Draw(t, "pushes, and pops below 0") {
			if at >= 0 {
				departures.Push(replay.Departure{At: cluster.Millis(at), Allocation: place.AllocationID(len(ends))})
				ends, waiting = append(ends, cluster.Millis(at)), append(waiting, cluster.Millis(at))
				slices.Sort(waiting)
			} else if len(waiting) > 0 {
				due := departures.Due(waiting[0]) && !departures.Due(waiting[0]-1)
				if got := departures.Pop(); !due || got.At != waiting[0] || ends[got.Allocation] != got.At {
					t.Fatalf("popped %v from %v; due on time: %v", got, waiting, due)
				}
				waiting = waiting[1:]
			}
		}
	})
}
