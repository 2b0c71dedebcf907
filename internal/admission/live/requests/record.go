package requests

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/timers"
	"github.com/usher/usher/internal/admission/live/ledger"
)

// Record puts an event of the scheduler in the ledger, and returns the request that it is about: for a start,
// the entry of the first set. It returns nil for what is unmanaged, which the ledger does not keep.
func (b *Book) Record(event *scheduler.Event) *Entry {
	switch event.Kind {
	case scheduler.Adopted:
		e := b.undecided[event.Ticket]
		delete(b.undecided, event.Ticket)
		b.run(e, event.Allocation)
		return e
	case scheduler.Resized, scheduler.Moved, scheduler.Ended, scheduler.Evicted:
		e := b.byAllocation[event.Allocation]
		if e != nil {
			b.recordChange(e, event)
		}
		return e
	default:
		e := b.undecided[event.Ticket]
		b.recordAnswer(e.Set(event.Set), event)
		if event.Kind != scheduler.Queued && event.IsLastSet() {
			delete(b.undecided, event.Ticket)
			b.trimWaited()
		}
		return e
	}
}

func (b *Book) recordAnswer(e *Entry, event *scheduler.Event) {
	b.fillIn(e, event, event.ExplainQuickly())
	if event.Set > 0 {
		e.Arrival = event.At
	}
	if !event.AtArrival || event.Set > 0 {
		b.Journal.Write(&e.Request)
	}
	e.waiting = event.Waiting
	switch e.Status {
	case ledger.Waiting:
		b.byID[e.ID] = e
		b.noteWaiting(e)
	case ledger.Admitted:
		b.resize(e, event.Request)
		b.run(e, event.Allocation)
		if !event.Unasked {
			e.NoticeUntil = b.readyAt(event.Seats)
		}
	default:
		b.retire(e)
	}
	if e.answered != nil {
		b.Journal.OnCommit(func() { close(e.answered) })
	}
}

// fillIn gives a row the answer that an event has for it.
func (b *Book) fillIn(e *Entry, event *scheduler.Event, reason string) {
	e.Reason, e.HeldUntil = reason, cluster.Forever
	switch event.Kind {
	case scheduler.Queued:
		e.Status, e.Verdict = ledger.Waiting, ledger.Undecided
	case scheduler.Started:
		e.Status, e.Verdict, e.Start, e.Seats = ledger.Admitted, ledger.VerdictOf(event.Verdict), event.At, b.Nodes.Stored(event.Seats)
	case scheduler.Rejected:
		e.Status, e.Verdict, e.End, e.HeldUntil = ledger.Rejected, ledger.VerdictOf(event.Verdict), event.At, 0
	default:
		e.Status, e.End, e.HeldUntil = ledger.Released, event.At, 0
		return // no policy decided that
	}
	e.Policy = b.Journal.Version
}

// resize gives the row the size and price with which it runs.
func (b *Book) resize(e *Entry, r *cluster.Request) {
	if r != e.Asked {
		e.Asked, e.Demand, e.PricePerHour, e.Count = r, b.Catalog.Amounts(r.Demand), r.PricePerHour, r.Count
	}
}

// run notes an allocation, which is unmanaged where e is nil.
func (b *Book) run(e *Entry, id place.AllocationID) {
	for int(id) >= len(b.byAllocation) {
		b.byAllocation = append(b.byAllocation, nil)
	}
	b.byAllocation[id] = e
	if e == nil {
		return
	}
	e.allocation, b.byID[e.ID] = id, e
	if e.ExpiresAfter > 0 {
		e.expiry = timers.Timer[func()]{Position: e.Position, Owner: func() { b.Release(e) }}
		b.Timers.Set(&e.expiry, e.Start+e.ExpiresAfter)
	}
}

func (b *Book) recordChange(e *Entry, event *scheduler.Event) {
	e.AsOf = event.At
	if event.Kind == scheduler.Ended || event.Kind == scheduler.Evicted {
		e.Status, e.End, e.HeldUntil = ledger.Released, event.At, 0
		if event.Kind == scheduler.Evicted {
			b.recordEviction(e, event)
		}
		b.byAllocation[e.allocation], e.allocation = nil, place.NoAllocation
		b.Timers.Clear(&e.expiry)
		b.retire(e)
	} else {
		b.resize(e, event.Request)
		e.Seats = b.Nodes.Stored(event.Seats)
	}
	if event.Kind == scheduler.Resized && !event.Before.Request.Demand.Covers(event.Request.Demand) {
		e.NoticeUntil = max(e.NoticeUntil, b.readyAt(event.Seats))
	}
	b.Journal.Write(&e.Request)
}

// retire forgets a request that has ended, once the batch is committed.
func (b *Book) retire(e *Entry) {
	delete(b.byID, e.ID)
	b.Journal.Retire(&e.Request)
}
