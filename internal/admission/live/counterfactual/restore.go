package counterfactual

import (
	"cmp"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/requests"
)

// Restore seats again a stored request that ran here. Call it once all that really runs has been restored.
func (f *Counterfactual) Restore(e *requests.Entry) {
	admitted := e.Counterfactual == ledger.VerdictOf(cluster.Admitted)
	ranHere := e.Status == ledger.Admitted && e.Counterfactual == ledger.Undecided || e.Status != ledger.Waiting && admitted
	if e.Shadow != f.Shadow {
		ranHere = e.Status == ledger.Admitted // this is now the other rule, which starts from the nodes as they really are
	}
	if ranHere {
		f.seatAgain(e)
	}
}

// Requeue puts back a stored request that really waits, unless it was rejected here.
func (f *Counterfactual) Requeue(e *requests.Entry) {
	if verdict, final := e.Counterfactual.Final(); e.Shadow == f.Shadow && final && verdict != cluster.Admitted {
		return
	}
	f.undecided[e.Position] = e
	f.doubles[e] = &double{Entry: e, waiting: f.Scheduler.Requeue(e.Arrival, e.Whole(), e.Position, false), allocation: place.NoAllocation}
}

// seatAgain puts each copy where it really runs if there is room here, and else wherever it fits,
// since the counterfactual's seats are not stored. A request that fits nowhere is left out.
func (f *Counterfactual) seatAgain(e *requests.Entry) {
	fleet := f.Scheduler.Fleet()
	var really []place.Seat
	if e.Allocation() != place.NoAllocation {
		really = f.Real.Lookup(e.Allocation()).Seats
	}
	seats, short := fleet.Seats(nil, e.Asked, &place.Method{Pick: func(r *cluster.Request, _ place.NodeID) place.NodeID {
		if len(really) > 0 {
			id := really[0].Node
			really = really[1:]
			if fleet.Room(id).Covers(r.Demand) {
				return id
			}
		}
		return fleet.Find(r.Demand, r.Selector, place.None)
	}})
	if short.Missing > 0 {
		return
	}
	start := cmp.Or(e.Start, e.Arrival)
	d := f.run(e, f.Scheduler.Adopt(f.Journal.Now, place.Allocation{Request: e.Asked, Seats: seats, Start: start}, e.Position), start)
	if e.Status == ledger.Rejected {
		f.Timers.Set(&d.end, e.HeldUntil)
	}
}
