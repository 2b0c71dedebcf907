package service

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/live/ledger"
)

// waits sums up how long the requests with patience waited.
type waits struct{ *queue.Book }

// newWaits gives the book no capacity, so that it keeps no tally for each width.
func (c *catalog) newWaits() waits {
	return waits{queue.NewBook(make(cluster.Vector, len(c.resources)))}
}

// note counts a request that has started or been dropped.
func (w waits) note(row *ledger.Request, r *cluster.Request) {
	switch {
	case row.Patience == 0:
	case row.Start > 0:
		w.Start(r, row.Start-row.Arrival, 0)
	case row.Status == ledger.Rejected && row.End > row.Arrival:
		w.Drop(r)
	}
}

// noteInTwin counts the end of a request's wait under the policy, in shadow mode.
func (t *term) noteInTwin(e *entry, verdict engine.Verdict) {
	switch {
	case !t.options.Shadow || e.Patience == 0:
	case verdict == engine.Admitted:
		t.shadowWaits.Start(e.request, t.now-e.Arrival, 0)
	case t.now > e.Arrival:
		t.shadowWaits.Drop(e.request)
	}
}

// views returns the busiest types, and then the busiest customers.
func (w waits) views() []Waits {
	types, customers := w.Busiest(typesShown)
	views := []Waits{}
	view := func(typeName, customer string, s queue.Waits) {
		views = append(views, Waits{typeName, customer, s.Started, s.Dropped, s.MeanSec, s.MedianSec, s.P99Sec})
	}
	for _, named := range types {
		view(named.Name, "", named.Waits)
	}
	for _, named := range customers {
		view("", named.Name, named.Waits)
	}
	return views
}
