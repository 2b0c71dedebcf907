package service

import "github.com/usher/usher/internal/admission/live/ledger"

// A caller that gives up on an order releases its id, and that release may arrive first. Nobody would release the
// request again, so the order must then book nothing. A tombstone records such a release. Like an ended request, it is
// a row of the ledger that takes no memory, counts for Options.Remember and is pruned after Options.Retention.

func (t *term) hasTombstone(id string) bool {
	row := t.batch.ended[id]
	return row != nil && row.Status == ledger.Tombstone && t.remembers(row)
}

func (t *term) leaveTombstone(id string) {
	if t.hasTombstone(id) {
		return
	}
	e := newEntry(ledger.Request{ID: id, Status: ledger.Tombstone, Arrival: t.now, End: t.now})
	t.write(e)
	t.retire(e)
}

// fillInReleased fills in the row of an order whose id has a tombstone. It gets no verdict, so no promise counts it.
func (t *term) fillInReleased(e *entry) {
	e.Status, e.Arrival, e.End = ledger.Released, t.now, t.now
	e.Policy, e.Verdict = t.policy.Version, ledger.Undecided
	e.Reason = "its id was released before the order arrived, so nothing is booked; use a new id to ask again"
	t.noteTwinVerdict(e, ledger.Undecided)
}

func (t *term) enterReleased(e *entry) {
	t.fillInReleased(e)
	t.write(e)
	t.tallies.count(&e.Request, e.request.Type)
	t.retire(e)
}
