package mirror

import (
	"maps"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/requests"
)

// Fit allows for a Source that has lost the last node with one of a stored request's resources.
func (m *Mirror) Fit(row *ledger.Request) {
	maps.DeleteFunc(row.Demand, func(name string, _ cluster.Amount) bool { return !slices.Contains(m.book.Catalog.Resources, name) })
}

// StoredSeats returns the seats of a stored request, whether or not it still fits there.
func (m *Mirror) StoredSeats(e *requests.Entry) ([]place.Seat, error) {
	seats := make([]place.Seat, len(e.Seats))
	for i, stored := range e.Seats {
		seats[i].Node = m.book.Nodes.FindOrStandIn(stored.Node)
	}
	return seats, nil
}

// Requeue puts back the stored requests that wait, and brings all requests into line with the truth.
// The scheduler must be paused.
func (m *Mirror) Requeue(truth Changes, waiting []*requests.Entry) {
	held := make(map[string]bool, len(truth.Holdings))
	for _, h := range truth.Holdings {
		held[h.ID] = true
	}
	for _, e := range m.book.All() {
		if !held[e.ID] {
			m.book.Release(e)
		}
	}
	pending := map[string]*requests.Entry{}
	for _, p := range Prepare(m.book.Catalog, truth.Pending) {
		pending[p.ID] = p.entry
	}
	var withdrawn []*requests.Entry
	for _, e := range waiting {
		if now := pending[e.ID]; now != nil && now.Digest == e.Digest {
			e.OtherSets = now.OtherSets
		} else {
			withdrawn = append(withdrawn, e)
		}
		m.book.Requeue(e)
	}
	_ = m.Follow(nil, truth.Holdings) // only nodes can be crowded
	for _, e := range withdrawn {
		if e.Status == ledger.Waiting {
			m.book.Release(e)
		}
	}
}
