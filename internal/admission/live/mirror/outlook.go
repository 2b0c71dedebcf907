package mirror

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/estimate"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/live/requests"
)

// Outlook is what the service has learned, for an adapter that orders another scheduler's queue.
// It is valid only during the call that it is handed to, which holds up the service's loop.
type Outlook struct {
	Now cluster.Millis
	// Scheduler has the order and the predicted lifetimes. It may be asked, but not commanded.
	Scheduler *scheduler.Scheduler

	book *requests.Book
}

// Outlook returns the present one.
func (m *Mirror) Outlook() *Outlook {
	return &Outlook{Now: m.book.Journal.Now, Scheduler: m.book.Scheduler, book: m.book}
}

// Request returns the request with that id, or nil unless it waits or runs. Requests never change, so it may be kept.
func (o *Outlook) Request(id string) *cluster.Request {
	if e := o.book.Live(id); e != nil {
		return e.Whole()
	}
	return nil
}

// Start returns the start estimate of the request with that id, as the API gives it, and false if there is none.
func (o *Outlook) Start(id string) (estimate.Estimate, bool) {
	if e := o.book.Live(id); e != nil {
		return o.book.Estimator.Of(o.Now, e.Position)
	}
	return estimate.Estimate{}, false
}
