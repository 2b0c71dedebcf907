package queue

import (
	"math/bits"

	"github.com/usher/usher/internal/admission/cluster"
)

// SlowdownBound is the least lifetime that a slowdown is measured against.
const SlowdownBound = 10 * cluster.Second

const (
	// Lifetimes beyond brief all rank alike, and so by age. They add little to the mean
	// slowdown, and ranking them too would make the longest wait far longer.
	brief = 10 * cluster.Minute
	// assumedLifetime stands in for a declared one where there is none.
	assumedLifetime = cluster.Hour
	// latestWeight is that of the latest lifetime in a habit.
	latestWeight = 0.25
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
	seen   bool
	parent *habit // the customer's, which stands in until one of these has ended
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
		if at.seen {
			at.ratio = 1 / ((1-latestWeight)/at.ratio + latestWeight/ratio)
		} else {
			at.ratio, at.seen = ratio, true
		}
	}
}

func (h *habits) noteLifetime(lifetime cluster.Millis) {
	const memory = 256
	h.ended = min(h.ended+1, memory)
	h.meanMillis += (float64(lifetime) - h.meanMillis) / float64(h.ended)
}

func (h *habit) expectedRatio() float64 {
	if h.seen {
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

// expectedMillis is the lifetime that e is ranked by, from SlowdownBound to brief.
func (e *entry) expectedMillis() float64 {
	return min(max(statedMillis(e.request)*e.group.habit.expectedRatio(), float64(SlowdownBound)), float64(brief))
}
