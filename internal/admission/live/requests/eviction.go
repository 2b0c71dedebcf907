package requests

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/live/ledger"
)

// An evicted request gives up its room in the books at once, but may go on running until its notice ends.
// Whoever gets that room in the meantime is told when it will really be free.

// A leaver is one copy of an evicted request whose notice runs.
type leaver struct {
	demand  cluster.Vector
	devices uint64
	until   cluster.Millis
}

// ReportEviction takes the caller's word that it has evicted a running request.
func (b *Book) ReportEviction(e *Entry) { b.Scheduler.RecordEviction(b.Journal.Now, e.allocation) }

// NextEviction returns a channel that is closed once the ledger has another eviction.
func (b *Book) NextEviction() <-chan struct{} {
	if b.nextEviction == nil {
		b.nextEviction = make(chan struct{})
	}
	return b.nextEviction
}

// recordEviction completes the row of a request that has just been evicted, and that of the one in its place.
func (b *Book) recordEviction(e *Entry, event *scheduler.Event) {
	b.Journal.Head.Evictions++
	e.Status, e.Reason, e.EvictionNumber, e.NoticeUntil = ledger.Evicted, event.ExplainQuickly(), b.Journal.Head.Evictions, 0
	if followers := b.nextEviction; followers != nil {
		b.nextEviction = nil
		b.Journal.OnCommit(func() { close(followers) })
	}
	if event.By.Request == nil {
		return // the caller evicted it
	}
	evictor := b.undecided[event.By.Ticket]
	if event.By.Allocation != place.NoAllocation {
		evictor = b.byAllocation[event.By.Allocation]
	}
	e.EvictedBy, evictor.Evicts = evictor.ID, append(slices.Clip(evictor.Evicts), e.ID)
	if b.Notice > 0 {
		e.NoticeUntil, e.HeldUntil = event.At+b.Notice, event.At+b.Notice
		b.noteLeaving(e, event.Seats)
	}
}

// RestoreNotice notes a stored request that was evicted, in case its notice still runs.
func (b *Book) RestoreNotice(e *Entry) {
	var seats []place.Seat
	for _, stored := range e.Seats {
		if id, err := b.Nodes.Find(stored.Node); err == nil {
			seats = append(seats, place.Seat{Node: id, Devices: stored.Devices})
		}
	}
	b.noteLeaving(e, seats)
}

func (b *Book) noteLeaving(e *Entry, seats []place.Seat) {
	for _, seat := range seats {
		b.leavers[seat.Node] = append(b.leaversOn(seat.Node), leaver{e.Asked.Demand, seat.Devices, e.NoticeUntil})
	}
}

// leaversOn returns those whose notice still runs, and forgets the others.
func (b *Book) leaversOn(node place.NodeID) []leaver {
	leavers := slices.DeleteFunc(b.leavers[node], func(l leaver) bool { return l.until <= b.Journal.Now })
	if len(leavers) == 0 {
		delete(b.leavers, node)
		return nil
	}
	b.leavers[node] = leavers
	return leavers
}

// readyAt returns when seats that have just been taken will really be free, or 0 if they are now.
func (b *Book) readyAt(seats []place.Seat) (at cluster.Millis) {
	fleet := b.Scheduler.Fleet()
	for _, seat := range seats {
		leavers := b.leaversOn(seat.Node)
		if leavers == nil {
			continue
		}
		// Going back from the last to leave, the first that does not fit beside the booked requests must be waited for.
		slices.SortStableFunc(leavers, func(x, y leaver) int { return int(x.until - y.until) })
		used := slices.Clone(fleet.Used(seat.Node))
		for _, l := range slices.Backward(leavers) {
			for j, amount := range l.demand {
				used[j] += amount
			}
			if l.devices&seat.Devices != 0 || !fleet.Pool(seat.Node).Capacity.Covers(used) {
				at = max(at, l.until)
				break
			}
		}
	}
	return at
}

// tryEvictions gives a dry run's row the requests that it would evict.
func (b *Book) tryEvictions(e *Entry, event *scheduler.Event) {
	for _, id := range event.Evicts() {
		e.Evicts = append(e.Evicts, b.byAllocation[id].ID)
	}
	if e.Evicts != nil && b.Notice > 0 {
		e.NoticeUntil = event.At + b.Notice
	}
}
