package requests

import "github.com/usher/usher/internal/admission/live/ledger"

// A caller that gives up on an order releases its id, and that release may arrive first. Nobody would release the
// request again, so the order must then book nothing. A tombstone records such a release. Like an ended request, it is
// a row of the ledger that takes no memory, counts for Config.Remember and is pruned after the retention.

// HasTombstone reports whether an id that the batch's calls name was released while it was unknown.
func (b *Book) HasTombstone(id string) bool {
	row := b.remembered(id)
	return row != nil && row.Status == ledger.Tombstone
}

// LeaveTombstone records the release of an unknown id.
func (b *Book) LeaveTombstone(id string) {
	if !b.HasTombstone(id) {
		b.writeEnded(&ledger.Request{ID: id, Status: ledger.Tombstone, Arrival: b.Journal.Now, End: b.Journal.Now})
	}
}

// Bury fills in the row of an order whose id has a tombstone and, except in a dry run, stores it.
// No scheduler hears of it, so no promise counts it.
func (b *Book) Bury(e *Entry, dryRun bool) {
	e.Status, e.Arrival, e.End = ledger.Released, b.Journal.Now, b.Journal.Now
	e.Policy, e.Verdict, e.Counterfactual = b.Journal.Version, ledger.Undecided, ledger.Undecided
	e.Reason = "its id was released before the order arrived, so nothing is booked; use a new id to ask again"
	if !dryRun {
		b.writeEnded(&e.Request)
	}
}

func (b *Book) writeEnded(row *ledger.Request) {
	b.Journal.Write(row)
	b.Journal.Retire(row)
}
