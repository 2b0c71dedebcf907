package queue

import (
	"math/bits"

	"github.com/usher/usher/internal/admission/core/cluster"
)

const (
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

// MeanLifetimeMillis returns the mean of the recent lifetimes, which is 0 until a request has ended.
func (q *Queue) MeanLifetimeMillis() float64 { return q.habits.meanMillis }

// ExpectedMillis returns how long a request is expected to run, under a discipline that Predicts.
// A declaration that has to be stretched gets no credit for those of its like that ended early.
func (q *Queue) ExpectedMillis(now cluster.Millis, e *Entry) float64 {
	expected := statedMillis(e.Request) * e.group.habit.expectedRatio()
	if stretch := q.stretch(now, e.Request, half); stretch > 1 {
		return max(expected, float64(e.Request.DeclaredLifetime)*stretch)
	}
	return expected
}
