package account

import (
	"maps"
	"math/bits"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/order"
)

// Summary sums up how long some requests waited. Times and slowdowns are of those that started.
type Summary struct {
	Started int64 `json:"started"`
	// Dropped counts those whose patience ended.
	Dropped   int64   `json:"dropped"`
	MeanSec   float64 `json:"mean_seconds"`
	MedianSec float64 `json:"median_seconds"`
	P99Sec    float64 `json:"p99_seconds"`
	// MeanSlowdown is the mean of BoundedSlowdown.
	MeanSlowdown float64 `json:"mean_bounded_slowdown"`
}

// BoundedSlowdown returns max(1, (wait + lifetime) / max(lifetime, order.SlowdownBound)).
func BoundedSlowdown(wait, lifetime cluster.Millis) float64 {
	return max(float64(wait+lifetime)/float64(max(lifetime, order.SlowdownBound)), 1)
}

// histogram gathers Summary in bounded memory. Its zero value is empty.
type histogram struct {
	started, dropped  int64
	millis, slowdowns float64
	// byWait counts the waits above zero, cut to quantileBits bits, which is within 0.1%.
	byWait map[cluster.Millis]int64
}

const quantileBits = 11

func (t *histogram) requests() int64 { return t.started + t.dropped }

// start counts a request that waited so long, perhaps not at all, and then ran so long.
func (t *histogram) start(wait, lifetime cluster.Millis) {
	t.started++
	t.millis += float64(wait)
	t.slowdowns += BoundedSlowdown(wait, lifetime)
	if wait > 0 {
		cut := max(bits.Len64(uint64(wait))-quantileBits, 0)
		t.count(wait>>cut<<cut, 1)
	}
}

func (t *histogram) count(wait cluster.Millis, requests int64) {
	if t.byWait == nil {
		t.byWait = map[cluster.Millis]int64{}
	}
	t.byWait[wait] += requests
}

func (t *histogram) add(other *histogram) {
	t.started, t.dropped = t.started+other.started, t.dropped+other.dropped
	t.millis, t.slowdowns = t.millis+other.millis, t.slowdowns+other.slowdowns
	for wait, requests := range other.byWait {
		t.count(wait, requests)
	}
}

func (t *histogram) summary() Summary {
	w := Summary{Started: t.started, Dropped: t.dropped}
	if t.started == 0 {
		return w
	}
	const second = float64(cluster.Second)
	w.MeanSec, w.MeanSlowdown = t.millis/second/float64(t.started), t.slowdowns/float64(t.started)
	var longer int64
	for _, wait := range slices.Backward(slices.Sorted(maps.Keys(t.byWait))) {
		if 100*longer <= t.started {
			w.P99Sec = float64(wait) / second
		}
		if 2*longer > t.started {
			return w
		}
		w.MedianSec = float64(wait) / second
		longer += t.byWait[wait]
	}
	// The rest did not wait.
	if 2*longer <= t.started {
		w.MedianSec = 0
	}
	if 100*longer <= t.started {
		w.P99Sec = 0
	}
	return w
}
