package queue

import (
	"math"
	"math/bits"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// SlowdownBound is the least lifetime that a slowdown is measured against.
const SlowdownBound = 10 * cluster.Second

const (
	// These are multiples of the recent mean lifetime, so that they suit jobs of minutes and of days.
	// A lifetime counts in full up to briefMeans, by its root from there, and no further than longMeans.
	// Long ones add little to the mean slowdown, and ranking them in full would make the longest wait far longer.
	briefMeans, longMeans = 0.25, 4
	// assumedLifetime stands in for a declared one where there is none.
	assumedLifetime = cluster.Hour
	// The latest lifetime is one part of a habit in as many as have ended, within these bounds.
	// With a short memory, one early failure would make all of its kind look brief.
	fewestParts, mostParts = 4, 32
	// maxHabits bounds the memory. At that many, all are forgotten.
	maxHabits = 100_000
)

// habits is what ended requests have shown of lifetimes.
type habits struct {
	byKey      map[habitKey]*habit
	meanMillis float64 // of the recent lifetimes
	ended      int
}

// A habit is how true lifetimes have lately related to declared ones, among requests that are alike.
type habit struct {
	ratio  float64 // true over declared, a harmonic mean, since a slowdown goes as one over the lifetime
	ended  int     // up to mostParts
	parent *habit  // the customer's, which stands in until one of these has ended
}

type habitKey struct {
	kind, customer *cluster.Name
	doublings      int // of the declared lifetime
}

func habitKeyOf(r *cluster.Request) habitKey {
	return habitKey{r.Type, r.Customer, bits.Len64(uint64(r.DeclaredLifetime))}
}

func (h *habits) of(r *cluster.Request) *habit {
	key := habitKeyOf(r)
	if own := h.byKey[key]; own != nil {
		return own
	}
	if h.byKey == nil || len(h.byKey) >= maxHabits {
		h.byKey = map[habitKey]*habit{}
	}
	wider := habitKey{customer: r.Customer, doublings: min(key.doublings, 1)}
	if h.byKey[wider] == nil {
		h.byKey[wider] = &habit{ratio: 1}
	}
	h.byKey[key] = &habit{parent: h.byKey[wider]}
	return h.byKey[key]
}

func (h *habits) learn(r *cluster.Request, lifetime cluster.Millis) {
	ratio := float64(max(lifetime, SlowdownBound)) / statedMillis(r)
	for at := h.of(r); at != nil; at = at.parent {
		if at.ended = min(at.ended+1, mostParts); at.ended == 1 {
			at.ratio = ratio
		} else {
			weight := 1 / float64(max(at.ended, fewestParts))
			at.ratio = 1 / ((1-weight)/at.ratio + weight/ratio)
		}
	}
}

func (h *habits) noteLifetime(lifetime cluster.Millis) {
	const memory = 256
	h.ended = min(h.ended+1, memory)
	h.meanMillis += (float64(lifetime) - h.meanMillis) / float64(h.ended)
}

func (h *habit) expectedRatio() float64 {
	if h.ended > 0 {
		return h.ratio
	}
	return h.parent.ratio
}

func statedMillis(r *cluster.Request) float64 {
	if r.DeclaredLifetime == 0 {
		return float64(assumedLifetime)
	}
	return float64(max(r.DeclaredLifetime, SlowdownBound))
}

// rankedMillis is the lifetime that e is ranked by: the expected one, shortened if it is long for this cluster.
// A declaration that has to be stretched gets no credit for those of its like that ended early.
func (h *habits) rankedMillis(e *entry, stretch float64) float64 {
	const bound = float64(SlowdownBound)
	expected := statedMillis(e.request) * e.group.habit.expectedRatio()
	if stretch > 1 {
		expected = max(expected, float64(e.request.DeclaredLifetime)*stretch)
	}
	expected = max(min(expected, longMeans*h.meanMillis), bound)
	if brief := max(briefMeans*h.meanMillis, bound); expected > brief {
		return math.Sqrt(expected * brief)
	}
	return expected
}
