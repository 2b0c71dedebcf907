package requests

import (
	"fmt"
	"slices"

	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/spelling"
)

// Restore seats again a request that the ledger has as running.
func (b *Book) Restore(e *Entry, seats []place.Seat) {
	b.undecided[e.Position] = e
	b.Scheduler.Adopt(b.Journal.Now, place.Allocation{Request: e.Asked, Seats: seats, Start: e.Start}, e.Position)
}

// Requeue puts back a request that the ledger has as waiting. They must come in order of arrival.
func (b *Book) Requeue(e *Entry) {
	b.byID[e.ID], b.undecided[e.Position] = e, e
	b.noteWaiting(e)
	e.waiting = b.Scheduler.Requeue(e.Arrival, e.Whole(), e.Position, b.onlyWatches(e))
	b.Estimator.Add(e.Arrival, e.waiting.Request, e.Position)
}

// NodesWithFacts returns the nodes on which some of the rows were put by a caller, and not by a decision.
func NodesWithFacts(rows []*ledger.Request) map[string]bool {
	nodes := map[string]bool{}
	for _, row := range rows {
		for i := 0; i < len(row.Seats) && row.Reported; i++ {
			nodes[row.Seats[i].Node] = true
		}
	}
	return nodes
}

// StoredSeats returns the seats of a stored request. It checks that the request still fits there, unless facts
// may have overfilled one of its nodes.
func (b *Book) StoredSeats(e *Entry, withFacts map[string]bool) ([]place.Seat, error) {
	seats := make([]place.Seat, len(e.Seats))
	for i, stored := range e.Seats {
		id, err := b.Nodes.Find(stored.Node)
		if err != nil {
			return nil, fmt.Errorf("the request %s runs on %s, which the file lacks", spelling.Quote(e.ID), spelling.Quote(stored.Node))
		}
		seats[i] = place.Seat{Node: id, Devices: stored.Devices}
	}
	if slices.ContainsFunc(e.Seats, func(seat ledger.Seat) bool { return withFacts[seat.Node] }) {
		return seats, nil
	}
	found, short := b.Scheduler.Fleet().Seats(nil, e.Asked, new(place.InPlace(seats)))
	for i := range seats {
		if short.Missing == len(seats)-i || short.Missing == 0 && found[i] != seats[i] {
			return nil, fmt.Errorf("%s no longer holds all that runs there, such as the request %s", spelling.Quote(e.Seats[i].Node), spelling.Quote(e.ID))
		}
	}
	return seats, nil
}
