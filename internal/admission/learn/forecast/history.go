package forecast

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/rates"
	"github.com/usher/usher/internal/numeric"
)

// MaxWindow is the most arrivals that are remembered one by one.
const MaxWindow = 400_000

const (
	// The window of arrivals is a week, stretched or cut to hold between minWindow and MaxWindow.
	windowSpan  = 7 * cluster.Day
	minWindow   = 2_000
	halfLife    = 28 * cluster.Day // of what is known of lifetimes
	priorEnds   = 30               // observed ends that a type in the cluster file is worth
	priorWindow = 5_000            // arrivals drawn from those types, until real ones replace them
)

// History is what has been seen of the demand: recent arrivals, their counts by the hour, and how
// long admitted requests ran. It is told of a lifetime only when that ends. Its zero value is empty.
type History struct {
	window  pages[seen]
	running pages[running] // by allocation
	counts  rates.Counts
	tables  lifeTables
	start   cluster.Millis // of the first arrival
	fadedAt cluster.Millis
	cyclic  cyclicPrior

	// These are replaced whole, never changed, so a Snapshot shares them.
	assumed    []seen
	past       Past
	recalledAt cluster.Millis
}

type seen struct {
	at       cluster.Millis
	lifetime cluster.Millis // or stillRunning, neverRan or cutShort
	request  *cluster.Request
	waited   cluster.Millis
}

const (
	stillRunning = -1
	neverRan     = -2
)

// cutShort stands for the lifetime of a request that was evicted after running so long. It is its own inverse.
func cutShort(ran cluster.Millis) cluster.Millis { return neverRan - 1 - ran }

type running struct {
	request *cluster.Request // nil while the allocation is unused
	start   cluster.Millis
	number  int // in the window, or -1
}

// Assume gives the history a past drawn from the types that have rates. Each real arrival
// replaces one of those drawn.
func (h *History) Assume(types []workload.Type, seed numeric.Seed) {
	types = slices.DeleteFunc(slices.Clone(types), func(t workload.Type) bool { return t.Offered() == 0 })
	if len(types) == 0 {
		return
	}
	if workload.Cycle(types) > 0 {
		h.cyclic = cyclicPrior{types, seed}
	}
	stream, random := workload.NewPoisson(atMeanRates(types), seed), seed.Child(1).Random()
	h.assumed = make([]seen, priorWindow)
	for i := range h.assumed {
		a := stream.Next()
		h.assumed[i] = seen{a.At, a.Lifetime, a.Request, 0}
	}
	for i := range types {
		for range priorEnds {
			h.tables.observe(&types[i].Request, types[i].Lifetime.Draw(random), true, 1)
		}
	}
}

// Arrived records a request, and its allocation if it starts at once. It returns the arrival's number.
func (h *History) Arrived(now cluster.Millis, r *cluster.Request, allocation place.AllocationID) (number int) {
	if h.window.end == 0 {
		h.start, h.fadedAt = now, now
		if h.cyclic.types != nil && len(h.past.Arrivals) == 0 {
			h.assumed = h.cyclic.until(now)
		}
	}
	arrival := seen{now, neverRan, r, 0}
	if allocation != place.NoAllocation {
		h.hold(allocation, running{r, now, h.window.end})
		arrival.lifetime = stillRunning
	}
	h.window.push(arrival)
	h.counts.Add(now, r.Type, 1)
	for outgrown(h.window.len(), now-h.window.get(h.window.first).at) {
		h.window.dropFirst()
	}
	return h.window.end - 1
}

// Started records the start of an arrival that has waited.
func (h *History) Started(now cluster.Millis, number int, r *cluster.Request, allocation place.AllocationID) {
	h.hold(allocation, running{r, now, number})
	if number >= h.window.first {
		arrival := h.window.edit(number)
		arrival.lifetime, arrival.waited = stillRunning, now-arrival.at
	}
}

// outgrown reports whether a window should drop its oldest arrival.
func outgrown(arrivals int, span cluster.Millis) bool {
	return arrivals > MaxWindow || arrivals > minWindow && span > windowSpan
}

// Resume records a request that was running before the history began.
func (h *History) Resume(start cluster.Millis, r *cluster.Request, allocation place.AllocationID) {
	h.hold(allocation, running{r, start, -1})
}

func (h *History) hold(allocation place.AllocationID, r running) {
	for int(allocation) >= h.running.end {
		h.running.push(running{})
	}
	*h.running.edit(int(allocation)) = r
}

// Departed records the end of an allocation, and returns what held it.
func (h *History) Departed(now cluster.Millis, allocation place.AllocationID) *cluster.Request {
	return h.leave(now, allocation, true)
}

// Evicted is Departed for a run that is censored: its lifetime is known only to be longer.
func (h *History) Evicted(now cluster.Millis, allocation place.AllocationID) *cluster.Request {
	return h.leave(now, allocation, false)
}

func (h *History) leave(now cluster.Millis, allocation place.AllocationID, ended bool) *cluster.Request {
	r := h.running.get(int(allocation))
	lifetime := max(now-r.start, 0)
	h.tables.observe(r.request, lifetime, ended, 1)
	if !ended {
		lifetime = cutShort(lifetime)
	}
	if r.number >= h.window.first {
		h.window.edit(r.number).lifetime = lifetime
	}
	*h.running.edit(int(allocation)) = running{}
	return r.request
}

// Len returns about how many arrivals an Outlook would draw on.
func (h *History) Len() int {
	return min(max(h.window.len()+len(h.past.Arrivals), len(h.assumed)), MaxWindow)
}

// Seen returns how many real arrivals there have been, the recalled ones included.
func (h *History) Seen() int { return h.window.end + len(h.past.Arrivals) }
