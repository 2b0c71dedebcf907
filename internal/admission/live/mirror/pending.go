package mirror

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/requests"
	"github.com/usher/usher/internal/admission/live/view"
)

// Pending is an order from a Source, none of whose copies has been let through yet.
// A repeat decides nothing, except that one which was rejected is admitted after all if it could start at once.
// One that has changed takes the place of the one before.
type Pending struct {
	ID string
	catalog.Order
	// Waited is how long it had waited by then, where the service only watches it.
	Waited cluster.Millis
	// OtherSets are copies of other shapes, which start with it or not at all. They have no other sets of their own.
	OtherSets []Pending
}

// An Answer is how a pending order stands, or why it can never be decided.
type Answer struct {
	view.Request
	Err error
	// OverBounds is true of one that a quota or limit of its customer's would keep out, even if there were room.
	OverBounds bool
}

// Prepared is a pending order made ready for the loop.
type Prepared struct {
	ID    string
	entry *requests.Entry
	err   error
}

// Prepare does the part of the work that any goroutine may.
func Prepare(c *catalog.Catalog, pending []Pending) []Prepared {
	all := make([]Prepared, len(pending))
	for i := range pending {
		e, err := entryOf(c, &pending[i])
		all[i] = Prepared{pending[i].ID, e, err}
	}
	return all
}

func entryOf(c *catalog.Catalog, p *Pending) (*requests.Entry, error) {
	prepared, err := c.Prepare(p.ID, &p.Order)
	if err != nil {
		return nil, err
	}
	e := requests.NewEntry(prepared)
	e.Digest, e.Waited = p.Digest(), p.Waited
	for i := range p.OtherSets {
		other, err := entryOf(c, &p.OtherSets[i])
		if err != nil {
			return nil, err
		}
		e.OtherSets = append(e.OtherSets, other)
	}
	return e, nil
}

// Answer decides the orders that are new, and answers each order and each of its sets that runs, by id.
func (m *Mirror) Answer(orders []Prepared) map[string]Answer {
	answers := make(map[string]Answer, len(orders))
	for _, p := range orders {
		if p.err != nil {
			answers[p.ID] = Answer{Err: p.err}
			continue
		}
		row := m.answer(p.entry)
		answers[p.ID] = Answer{Request: view.RequestOf(row), OverBounds: row.Status != ledger.Admitted && m.book.IsOverBounds(p.entry)}
		for _, other := range p.entry.OtherSets {
			if e := m.book.Live(other.ID); e != nil {
				answers[e.ID] = Answer{Request: view.RequestOf(&e.Request)}
			}
		}
	}
	return answers
}

func (m *Mirror) answer(e *requests.Entry) *ledger.Request {
	switch row := m.book.Find(e.ID); {
	case row == nil || row.Digest != e.Digest || row.Status == ledger.Released:
	case row.Status == ledger.Rejected && m.couldStart(e):
	case row.Status != ledger.Waiting:
		return row
	case slices.EqualFunc(m.book.Live(e.ID).OtherSets, e.OtherSets, isSameOrder):
		m.book.Refresh(m.book.Live(e.ID))
		return row
	}
	// It gets the first try at the room of what it replaces.
	m.book.Scheduler.Pause()
	defer m.book.Scheduler.Resume(m.book.Journal.Now)
	for k := range 1 + len(e.OtherSets) {
		id := e.Set(k).ID
		m.dropUnmanaged(id)
		if before := m.book.Live(id); before != nil {
			m.book.Release(before)
		}
	}
	m.book.Submit(e)
	return &e.Request
}

// couldStart is for an order that has been rejected, and still exists in the Source. Nothing else would ever start it.
func (m *Mirror) couldStart(e *requests.Entry) bool {
	return !m.book.OnlyWatches && m.book.Scheduler.Try(m.book.Journal.Now, e.Whole()).Kind == scheduler.Started
}

func isSameOrder(a, b *requests.Entry) bool { return a.ID == b.ID && a.Digest == b.Digest }
