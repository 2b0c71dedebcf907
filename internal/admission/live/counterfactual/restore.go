package counterfactual

import (
	"cmp"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/requests"
)

// Restore seats again the stored requests that ran here. Call it once all that really runs has been restored.
// find returns the node of a name, if there still is one.
func (f *Counterfactual) Restore(entries []*requests.Entry, find func(name string) (place.NodeID, error)) {
	var unplaced []*requests.Entry
	for _, e := range entries {
		names := *f.storedNodes(e)
		*f.storedNodes(e) = nil
		switch {
		case e.Shadow != f.Shadow: // this is now another rule, which starts from the nodes as they really are
			if e.Status == ledger.Admitted {
				unplaced = append(unplaced, e)
			}
		case names != nil && e.Status != ledger.Waiting:
			nodes := make([]place.NodeID, 0, len(names))
			for _, name := range names {
				if id, err := find(name); err == nil {
					nodes = append(nodes, id)
				}
			}
			f.seatAgain(e, nodes)
		case e.CounterfactualNodes == nil && ranOnUnknownNodes(e):
			unplaced = append(unplaced, e)
		}
	}
	for _, e := range unplaced {
		f.seatAgain(e, nodesOf(f.Real, e.Allocation()))
	}
	f.restored = true
}

// ranOnUnknownNodes is for a row with no nodes of the counterfactual's: one of format 1, or one that still waited there.
func ranOnUnknownNodes(e *requests.Entry) bool {
	admitted := e.Counterfactual == ledger.VerdictOf(cluster.Admitted)
	return e.Status == ledger.Admitted && (admitted || e.Counterfactual == ledger.Undecided) || e.Status == ledger.Rejected && admitted
}

// Requeue puts back a stored request that really waits, unless it was rejected here.
func (f *Counterfactual) Requeue(e *requests.Entry) {
	if verdict, final := e.Counterfactual.Final(); !f.PlacementOnly && e.Shadow == f.Shadow && final && verdict != cluster.Admitted {
		return
	}
	f.undecided[e.Position] = e
	f.doubles[e] = &double{Entry: e, waiting: f.Scheduler.Requeue(e.Arrival, e.Whole(), e.Position, false), allocation: place.NoAllocation}
}

func nodesOf(fleet *place.Fleet, id place.AllocationID) []place.NodeID {
	if id == place.NoAllocation {
		return nil
	}
	return place.NodesOf(fleet.Lookup(id).Seats)
}

// seatAgain puts each copy on its preferred node if there is room here, and else wherever it fits.
// A request that fits nowhere is left out, and seatAgain then returns false.
func (f *Counterfactual) seatAgain(e *requests.Entry, preferred []place.NodeID) bool {
	fleet := f.Scheduler.Fleet()
	seats, short := fleet.Seats(nil, e.Asked, &place.Method{Pick: func(r *cluster.Request, _ place.NodeID) place.NodeID {
		if len(preferred) > 0 {
			id := preferred[0]
			preferred = preferred[1:]
			if fleet.Room(id).Covers(r.Demand) {
				return id
			}
		}
		return fleet.Find(r.Demand, r.Selector, place.None)
	}})
	if short.Missing > 0 {
		return false
	}
	start := cmp.Or(e.Start, e.Arrival)
	d := f.run(e, f.Scheduler.Adopt(f.Journal.Now, place.Allocation{Request: e.Asked, Seats: seats, Start: start}, e.Position), start)
	if e.Status != ledger.Admitted {
		f.Timers.Set(&d.end, e.HeldUntil)
	}
	return true
}
