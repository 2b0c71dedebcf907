package counterfactual

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/timers"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/requests"
)

// Notify takes in an event of the counterfactual's own scheduler.
func (f *Counterfactual) Notify(event *scheduler.Event) {
	if f.silent {
		return
	}
	f.Listener.Notify(event)
	switch event.Kind {
	case scheduler.Queued:
		e := f.undecided[event.Ticket]
		f.doubles[e] = &double{Entry: e, waiting: event.Waiting, allocation: place.NoAllocation}
		f.recordAllSets(e, event)
	case scheduler.Started:
		e := f.undecided[event.Ticket].Set(event.Set)
		f.record(e, event)
		f.started(e, event)
	case scheduler.Rejected:
		f.recordAllSets(f.undecided[event.Ticket], event)
		delete(f.doubles, f.undecided[event.Ticket])
	case scheduler.Cancelled:
		delete(f.doubles, f.undecided[event.Ticket])
	case scheduler.Evicted:
		f.evicted(f.byAllocation[event.Allocation])
		return
	case scheduler.Moved:
		if id := int(event.Allocation); id < len(f.byAllocation) && f.byAllocation[id] != nil {
			f.noteNodes(f.byAllocation[id])
			f.Journal.Write(&f.byAllocation[id].Request)
		}
		return
	default:
		return
	}
	if event.Kind != scheduler.Queued && event.IsLastSet() {
		delete(f.undecided, event.Ticket)
	}
}

// record puts a verdict in the request's row. An arrival's is in the batch already, and one that has ended is not written again.
func (f *Counterfactual) record(e *requests.Entry, event *scheduler.Event) {
	f.noteVerdict(e, event)
	if !event.AtArrival && (e.Status == ledger.Waiting || e.Status == ledger.Admitted) {
		f.Journal.Write(&e.Request)
	}
}

// recordAllSets is record for an event that comes once for the whole request, whose sets each have a row if it really runs.
func (f *Counterfactual) recordAllSets(e *requests.Entry, event *scheduler.Event) {
	for k := range 1 + len(e.OtherSets) {
		f.record(e.Set(k), event)
	}
}

func (f *Counterfactual) noteVerdict(e *requests.Entry, event *scheduler.Event) {
	if f.PlacementOnly {
		return
	}
	e.Shadow, e.Counterfactual = f.Shadow, ledger.VerdictOf(event.Verdict)
	if event.Kind == scheduler.Queued {
		e.Counterfactual = ledger.Undecided
	}
	if f.Shadow && event.Kind == scheduler.Rejected {
		e.CounterfactualReason = event.ExplainQuickly()
	}
}

// started settles when a request that has started here will end.
func (f *Counterfactual) started(e *requests.Entry, event *scheduler.Event) {
	d, now := f.run(e, event.Allocation, event.At), event.At
	switch {
	case e.Status == ledger.Admitted:
		d.apart = e.Start != now // it really began no later, so its lifetime will be known in time
	case e.Status == ledger.Rejected && e.Arrival == now: // its row is in the batch, so a restart will know of it
		f.holdUntil(d, now+f.guess(e))
	case e.Start > 0 && e.Status != ledger.Evicted:
		d.apart = true
		f.Timers.Set(&d.end, now+e.End-e.Start)
	default:
		d.apart = true
		f.Timers.Set(&d.end, now+f.guess(e))
	}
}

func (f *Counterfactual) guess(e *requests.Entry) cluster.Millis {
	if e.Status == ledger.Evicted {
		return f.GuessLifetime(e, e.End-e.Start)
	}
	return f.GuessLifetime(e, 0)
}

// holdUntil sets the end of a request that has really ended, and whose row is in the batch.
func (f *Counterfactual) holdUntil(d *double, end cluster.Millis) {
	d.HeldUntil = max(d.HeldUntil, end)
	f.Timers.Set(&d.end, end)
}

// evicted forgets a request that has been evicted here, and stores that, lest a restart bring it back.
func (f *Counterfactual) evicted(d *double) {
	f.forget(d)
	if !f.PlacementOnly && d.Shadow == f.Shadow {
		d.Counterfactual = ledger.WasEvicted
	}
	f.Journal.Write(&d.Request)
}

func (f *Counterfactual) run(e *requests.Entry, id place.AllocationID, start cluster.Millis) *double {
	d := &double{Entry: e, allocation: id, start: start}
	d.end = timers.Timer[func()]{Position: e.Position, Owner: func() { f.leave(d) }}
	f.doubles[e] = d
	for int(id) >= len(f.byAllocation) {
		f.byAllocation = append(f.byAllocation, nil)
	}
	f.byAllocation[id] = d
	f.noteNodes(d)
	return d
}

// storedNodes returns the field of a row that says where the request runs here.
func (f *Counterfactual) storedNodes(e *requests.Entry) *[]string {
	if f.PlacementOnly {
		return &e.PlacementOnlyNodes
	}
	return &e.CounterfactualNodes
}

func (f *Counterfactual) noteNodes(d *double) {
	fleet := f.Scheduler.Fleet()
	seats := fleet.Lookup(d.allocation).Seats
	names := make([]string, len(seats))
	for i, seat := range seats {
		names[i] = fleet.Name(seat.Node)
	}
	*f.storedNodes(d.Entry) = names
}
