package requests

import (
	"fmt"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/spelling"
)

// Place records a new request as running on those nodes, whatever the policy would say, and whether or not it fits.
func (b *Book) Place(e *Entry, nodes []place.NodeID) {
	e.Arrival = b.Journal.Now
	b.noteReported(e)
	b.Journal.Write(&e.Request)
	b.undecided[e.Position] = e
	b.Scheduler.Record(e.Arrival, e.Asked, e.Position, b.Scheduler.Fleet().SeatsOn(e.Asked, nodes))
}

// ReportRefusal records a new request as one that the caller has turned away.
func (b *Book) ReportRefusal(e *Entry) {
	e.Arrival = b.Journal.Now
	b.noteReported(e)
	b.Journal.Write(&e.Request)
	b.undecided[e.Position] = e
	b.Scheduler.RecordRefusal(e.Arrival, e.Asked, e.Position)
}

func (b *Book) noteReported(e *Entry) {
	if !e.Reported {
		e.Reported = true
		b.OnReported(e)
	}
}

// Adopt is Place for a request that has been found running, which counts as no arrival.
func (b *Book) Adopt(e *Entry, nodes []place.NodeID) {
	seats := b.suppose(e, nodes)
	e.Verdict, e.Counterfactual, e.Reason = ledger.Found, ledger.Undecided, "found running on "+e.Seats[0].Node
	b.Journal.Write(&e.Request)
	b.Restore(e, seats)
}

// TryPlace fills in the row that Place would, and changes nothing.
func (b *Book) TryPlace(e *Entry, nodes []place.NodeID) {
	b.suppose(e, nodes)
	e.Reason = "recorded as running on " + e.Seats[0].Node
}

func (b *Book) suppose(e *Entry, nodes []place.NodeID) []place.Seat {
	seats := b.Scheduler.Fleet().SeatsOn(e.Asked, nodes)
	e.Status, e.Arrival, e.Start, e.HeldUntil = ledger.Admitted, b.Journal.Now, b.Journal.Now, cluster.Forever
	e.Seats, e.Reported, e.Policy = b.Nodes.Stored(seats), true, b.Journal.Version
	return seats
}

// Follow takes another's word that a live request runs as r on those nodes, even one that was waiting.
func (b *Book) Follow(e *Entry, r *cluster.Request, nodes []place.NodeID) {
	b.noteReported(e)
	if e.Status == ledger.Waiting {
		b.Scheduler.Start(b.Journal.Now, e.waiting, r, b.Scheduler.Fleet().SeatsOn(r, nodes))
		return
	}
	was := NodesOf(&e.Request)
	b.Scheduler.Relocate(b.Journal.Now, e.allocation, r, nodes)
	if now := NodesOf(&e.Request); !slices.Equal(was, now) { // the move has put its row in the batch
		e.Reason, e.DisplacedFrom = "recorded as running on "+now[0], ""
	}
}

// A Fact is where a request runs and, unless those are left out, at what size and price.
type Fact struct {
	Nodes        []string
	Demand       ledger.Amounts
	PricePerHour *float64
}

// Move records a fact about a request that the book knows. One that was rejected or evicted runs all the same, and
// gets a new row. One that was released stays so, since word of a move may come late.
func (b *Book) Move(row *ledger.Request, f Fact) error {
	nodes, err := b.Nodes.FindAll(f.Nodes)
	switch {
	case err != nil:
		return err
	case row.Status == ledger.Released:
		return failure.New(failure.Conflict, "the request %s has been released; if it still runs, reconcile, or record it under a new id",
			spelling.Quote(row.ID))
	case len(nodes) != row.Count:
		return failure.New(failure.Invalid, "its count is %d, but nodes lists %d; name one for each copy", row.Count, len(nodes))
	}
	r, err := b.Restated(row, f)
	if err != nil {
		return err
	}
	e := b.Live(row.ID)
	if e == nil {
		e = NewEntry(catalog.Prepared{Request: orderIn(row)})
		b.resize(e, r)
		b.Adopt(e, nodes)
		return nil
	}
	if same := r == e.Asked && slices.Equal(f.Nodes, NodesOf(row)); same && e.Reported {
		e.AsOf = b.Journal.Now // so that an older list does not undo it
		b.Journal.Write(&e.Request)
		return nil
	}
	b.Follow(e, r, nodes)
	return nil
}

// Restated returns a request as a fact has it. Without a new price, its price changes as its largest share of a node does.
func (b *Book) Restated(row *ledger.Request, f Fact) (*cluster.Request, error) {
	was, err := b.Catalog.Overlay(nil, row.Demand)
	if err != nil {
		return nil, err
	}
	demand, err := b.Catalog.Overlay(was, f.Demand)
	if err != nil {
		return nil, err
	}
	if slices.Max(demand) == 0 && slices.Max(was) > 0 {
		return nil, failure.New(failure.Invalid, "the request would hold nothing; release it instead")
	}
	return b.Catalog.Resized(*row, was, demand, len(f.Nodes), f.PricePerHour)
}

// orderIn returns a row with what was ordered, and nothing of what became of it.
func orderIn(row *ledger.Request) ledger.Request {
	order := *row
	order.Position, order.Changed, order.End, order.AsOf, order.DisplacedFrom, order.CounterfactualReason = 0, 0, 0, 0, "", ""
	order.Evicts, order.EvictedBy, order.EvictionNumber, order.NoticeUntil = nil, "", 0, 0
	order.CounterfactualNodes, order.PlacementOnlyNodes = nil, nil
	return order
}

// NodesOf returns the node of each copy of a row.
func NodesOf(row *ledger.Request) []string {
	nodes := make([]string, len(row.Seats))
	for i, seat := range row.Seats {
		nodes[i] = seat.Node
	}
	return nodes
}

// Evacuate marks a node dead, and moves what runs there to where there is room. It returns all that have been moved
// since the node died, so that a repeat tells of them too, and those that fit nowhere.
func (b *Book) Evacuate(name string) (moved, stranded []*Entry, err error) {
	b.Scheduler.Pause() // those who wait must not get the headroom first
	defer b.Scheduler.Resume(b.Journal.Now)
	id, err := b.Nodes.SetState(name, ledger.Dead)
	if err != nil {
		return nil, nil, err
	}
	isThere := func(e *Entry) bool {
		return slices.ContainsFunc(e.Seats, func(s ledger.Seat) bool { return s.Node == name })
	}
	affected := slices.DeleteFunc(b.All(), func(e *Entry) bool { return !isThere(e) && e.DisplacedFrom != name })
	b.Nodes.Evacuate(id)
	for _, e := range affected {
		switch {
		case e.Status != ledger.Admitted:
		case isThere(e):
			stranded = append(stranded, e)
		default:
			moved = append(moved, e)
			if e.DisplacedFrom != name { // the move has put its row in the batch
				e.NoticeUntil = max(e.NoticeUntil, b.readyAt(b.Scheduler.Fleet().Lookup(e.allocation).Seats))
				e.DisplacedFrom, e.Reason = name, fmt.Sprintf("moved to %s, since %s is dead", e.Seats[0].Node, name)
			}
		}
	}
	return moved, stranded, nil
}

// ForgetDisplaced follows a dead node's return, so that its next death starts with a clean list.
func (b *Book) ForgetDisplaced(name string) {
	for _, e := range b.All() {
		if e.DisplacedFrom == name {
			e.DisplacedFrom = ""
			b.Journal.Write(&e.Request)
		}
	}
}
