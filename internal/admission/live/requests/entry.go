package requests

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/timers"
	"github.com/usher/usher/internal/admission/live/catalog"
)

// Entry is a request that the service keeps in memory: its row, and its place in the scheduler.
type Entry struct {
	catalog.Prepared
	// OtherSets start with it or not at all. Each then gets a row of its own, and ends by itself, as pods do.
	OtherSets []*Entry
	// Waited is how long one that is watched had waited before it arrived here. That counts in its wait, but not in its row.
	Waited cluster.Millis

	waiting    *queue.Entry
	allocation place.AllocationID
	expiry     timers.Timer[func()]
	answered   chan struct{} // for long polls; closed once it no longer waits
}

// NewEntry returns the entry of a request that has not been decided.
func NewEntry(p catalog.Prepared) *Entry { return &Entry{Prepared: p, allocation: place.NoAllocation} }

// Allocation returns where it runs, or place.NoAllocation.
func (e *Entry) Allocation() place.AllocationID { return e.allocation }

// Set returns the entry of its k-th set, of which the first is e itself.
func (e *Entry) Set(k int) *Entry {
	if k == 0 {
		return e
	}
	return e.OtherSets[k-1]
}

// Whole returns the request for all its sets. It lasts as long as the longest, if each declares a lifetime.
func (e *Entry) Whole() *cluster.Request {
	if len(e.OtherSets) == 0 {
		return e.Asked
	}
	whole, sets := *e.Asked, make([]cluster.Set, 1+len(e.OtherSets))
	for k := range sets {
		r := e.Set(k).Asked
		sets[k] = cluster.Set{Demand: r.Demand, PricePerHour: r.PricePerHour, Count: r.Count, Selector: r.Selector}
		if min(whole.DeclaredLifetime, r.DeclaredLifetime) == 0 {
			whole.DeclaredLifetime = 0
		} else {
			whole.DeclaredLifetime = max(whole.DeclaredLifetime, r.DeclaredLifetime)
		}
	}
	whole.Divide(sets)
	return &whole
}

// Answered returns a channel that is closed once the ledger has the end of its wait.
func (e *Entry) Answered() <-chan struct{} {
	if e.answered == nil {
		e.answered = make(chan struct{})
	}
	return e.answered
}
