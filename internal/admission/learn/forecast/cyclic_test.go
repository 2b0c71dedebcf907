package forecast

import (
	"math"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/workload"
)

func TestTheAssumedPastHasTheRateOfItsWeekday(t *testing.T) {
	var names cluster.Names
	types := []workload.Type{{
		Request: cluster.Request{Type: names.Intern("a"), Count: 1}, ArrivalsPerHour: 1000, ByWeekday: []float64{0.5, 3, 1, 1, 0.5, 1, 0},
		Lifetime: workload.Lifetime{Distribution: workload.Fixed, Mean: cluster.Hour},
	}}
	for day, want := range map[cluster.Millis]float64{0: 500, 1: 3000} {
		var h History
		now := day*cluster.Day + 12*cluster.Hour
		h.Assume(types, 1)
		h.Arrived(now, &types[0].Request, place.NoAllocation)
		if got := h.Snapshot(now, nil).Outlook(nil).ArrivalsPerHour(); math.Abs(got-want) > want/10 {
			t.Errorf("on day %d it expects %.0f an hour, want %.0f", day, got, want)
		}
	}
}
