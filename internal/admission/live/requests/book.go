// Package requests keeps the live requests. It passes callers' commands to the scheduler,
// and turns the scheduler's events into rows of the ledger.
package requests

import (
	"cmp"
	"maps"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/estimate"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/timers"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/inventory"
	"github.com/usher/usher/internal/admission/live/journal"
	"github.com/usher/usher/internal/admission/live/ledger"
)

// Config is what a Book works with.
type Config struct {
	Catalog   *catalog.Catalog
	Journal   *journal.Journal
	Timers    *timers.Queue[func()]
	Nodes     *inventory.Inventory
	Scheduler *scheduler.Scheduler
	// Estimator is told of the requests that are put back after a restart. The owner tells it of the events.
	Estimator *estimate.Estimator
	// Remember is how long the id of a request that has ended is known.
	Remember cluster.Millis
	// Notice is how long an evicted request may go on running.
	Notice cluster.Millis
	// OnReported is told of each order whose real outcome has just become known.
	OnReported func(*Entry)
	// OnlyWatches is true where another scheduler alone starts requests, as in shadow mode under a mirror.
	OnlyWatches bool
}

// Book is the requests that wait or run. The scheduler knows each by its position, as its ticket.
type Book struct {
	Config
	byID         map[string]*Entry
	undecided    map[int64]*Entry // by ticket, from a command until its event, and while it waits
	byAllocation []*Entry         // nil where what runs is unmanaged
	waited       []*Entry         // by position: all that wait, and some that no longer do
	reservation  queue.Saved      // as the ledger has it
	leavers      map[place.NodeID][]leaver
	nextEviction chan struct{} // nil while nobody waits for one
}

// NewBook returns an empty book.
func NewBook(c Config) *Book {
	return &Book{Config: c, byID: map[string]*Entry{}, undecided: map[int64]*Entry{}, leavers: map[place.NodeID][]leaver{}}
}

// Live returns the request with that id if it waits or runs, and otherwise nil.
func (b *Book) Live(id string) *Entry { return b.byID[id] }

// All returns the live requests in order of arrival.
func (b *Book) All() []*Entry {
	return slices.SortedFunc(maps.Values(b.byID), func(x, y *Entry) int { return cmp.Compare(x.Position, y.Position) })
}

// Count returns how many requests run, and how many wait.
func (b *Book) Count() (running, waiting int) {
	return len(b.byID) - len(b.undecided), len(b.undecided)
}

// Find returns the row of an id that the batch's calls name, unless that is unknown or forgotten.
func (b *Book) Find(id string) *ledger.Request {
	if e := b.byID[id]; e != nil {
		return &e.Request
	}
	if row := b.remembered(id); row != nil && row.Status != ledger.Tombstone {
		return row
	}
	return nil
}

func (b *Book) remembered(id string) *ledger.Request {
	if row := b.Journal.Ended(id); row != nil && b.Journal.Now-row.End <= b.Remember {
		return row
	}
	return nil
}

// Submit has the scheduler decide a new request.
func (b *Book) Submit(e *Entry) {
	e.Arrival = b.Journal.Now
	b.Journal.Write(&e.Request)
	b.undecided[e.Position] = e
	if b.onlyWatches(e) {
		b.Scheduler.Watch(e.Arrival, e.Arrival-e.Waited, e.Whole(), e.Position)
	} else {
		b.Scheduler.Submit(e.Arrival, e.Whole(), e.Position)
	}
}

// onlyWatches reports whether a request waits outside the queue until another scheduler has started it. Were the queue
// to start it, it would earn and hold room while that scheduler ran others. Patience and several sets need the queue.
func (b *Book) onlyWatches(e *Entry) bool {
	return b.OnlyWatches && e.Patience >= cluster.Forever && len(e.OtherSets) == 0
}

// Try fills in the row that Submit would, and changes nothing. A dry run can afford the fullest explanation.
func (b *Book) Try(e *Entry) {
	e.Arrival = b.Journal.Now
	event := b.Scheduler.Try(e.Arrival, e.Whole())
	b.fillIn(e, event, event.Explain())
	b.tryEvictions(e, event)
}

// Release ends a live request. One that waits is called off, which no promise counts as a rejection.
func (b *Book) Release(e *Entry) {
	if e.Status == ledger.Waiting {
		b.Scheduler.Cancel(b.Journal.Now, e.waiting)
	} else {
		b.Scheduler.End(b.Journal.Now, e.allocation)
	}
}

// Refresh brings the reason of a waiting request up to date.
func (b *Book) Refresh(e *Entry) {
	if e.Status == ledger.Waiting {
		e.Reason = b.Scheduler.WhyWaiting(b.Journal.Now, e.waiting)
	}
}

// IsOverBounds reports whether a quota or limit keeps a request from starting now. It may wait, or have been rejected.
func (b *Book) IsOverBounds(e *Entry) bool {
	q := b.Scheduler.Queue()
	if live := b.byID[e.ID]; live != nil && live.waiting != nil && live.waiting.IsQueued() {
		return q.BreachOf(live.waiting).Of != nil
	}
	return q != nil && q.Breach(e.Whole()).Of != nil
}
