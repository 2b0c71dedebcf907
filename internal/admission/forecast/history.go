package forecast

import (
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/admission/engine"
	"github.com/usher/usher/internal/admission/workload"
	"github.com/usher/usher/internal/numeric"
)

const (
	// The window of arrivals is a week, stretched or cut to hold between these many.
	windowSpan  = 7 * cluster.Day
	minWindow   = 2_000
	maxWindow   = 400_000
	halfLife    = 28 * cluster.Day // of what is known of lifetimes
	priorEnds   = 30               // observed ends that a type in the cluster file is worth
	priorWindow = 5_000            // arrivals drawn from those types, until real ones replace them
)

// History is what has been seen of the demand: recent arrivals, and how long admitted
// requests ran. It is told of a lifetime only when that ends. Its zero value is empty.
type History struct {
	window  []seen
	dropped int64     // arrivals that have left the window
	assumed int       // arrivals at the window's start that are drawn, not real
	running []running // by lease
	tables  lifeTables
	start   cluster.Millis
	fadedAt cluster.Millis
}

type seen struct {
	at       cluster.Millis
	lifetime cluster.Millis // or stillRunning, or neverRan
	request  *cluster.Request
}

const (
	stillRunning = -1
	neverRan     = -2
)

type running struct {
	request *cluster.Request // nil while the lease is unused
	start   cluster.Millis
	number  int64 // among all arrivals
}

// Assume gives an empty history a past that ends at now, drawn from the types that have rates.
func (h *History) Assume(now cluster.Millis, types []workload.Type, seed numeric.Seed) {
	types = slices.DeleteFunc(slices.Clone(types), func(t workload.Type) bool { return t.Offered() == 0 })
	if len(types) == 0 {
		return
	}
	stream, random := workload.NewPoisson(types, seed), seed.Child(1).Random()
	for range priorWindow {
		a := stream.Next()
		h.window = append(h.window, seen{a.At, a.Lifetime, a.Request})
	}
	shift := now - h.window[len(h.window)-1].at
	for i := range h.window {
		h.window[i].at += shift
	}
	h.assumed, h.start, h.fadedAt = len(h.window), h.window[0].at, now
	for i := range types {
		for range priorEnds {
			h.tables.observe(&types[i].Request, types[i].Lifetime.Draw(random), true)
		}
	}
}

// Arrived records a request, and its lease if it was admitted.
func (h *History) Arrived(now cluster.Millis, r *cluster.Request, lease engine.Lease) {
	if len(h.window) == 0 {
		h.start, h.fadedAt = now, now
	}
	arrival := seen{now, neverRan, r}
	if lease != engine.NoLease {
		for int(lease) >= len(h.running) {
			h.running = append(h.running, running{})
		}
		h.running[lease] = running{r, now, h.dropped + int64(len(h.window))}
		arrival.lifetime = stillRunning
	}
	h.window = append(h.window, arrival)
	if h.assumed > 0 {
		h.assumed--
		h.dropOldest()
	}
	for len(h.window) > maxWindow || len(h.window) > minWindow && h.window[0].at < now-windowSpan {
		h.dropOldest()
	}
}

func (h *History) dropOldest() {
	h.window = h.window[1:]
	h.dropped++
}

// Departed records the end of a lease.
func (h *History) Departed(now cluster.Millis, lease engine.Lease) {
	r := &h.running[lease]
	h.tables.observe(r.request, now-r.start, true)
	if i := r.number - h.dropped; i >= 0 {
		h.window[i].lifetime = now - r.start
	}
	r.request = nil
}

// Len returns the number of arrivals in the window.
func (h *History) Len() int { return len(h.window) }

// Outlook returns the estimates at now. It shares the history's memory, and so holds only
// until the next arrival or departure.
func (h *History) Outlook(now cluster.Millis) *Outlook {
	h.tables.fade(math.Exp2(-float64(now-h.fadedAt) / float64(halfLife)))
	h.fadedAt = now
	tables := h.tables.clone()
	for _, r := range h.running {
		if r.request != nil {
			tables.observe(r.request, now-r.start, false)
		}
	}
	return &Outlook{Now: now, Age: now - h.start, Lifetimes: tables.fit(), window: h.window}
}
