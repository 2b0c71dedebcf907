package engine

import (
	"fmt"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// Resize puts r, which has as many copies, in the place of a running request, on the same nodes
// and under the same lease. Shrinking always succeeds. The policy judges growth as it would a new
// request of that size; where the verdict is not Admitted, nothing changes and why is the reason.
func (e *Engine) Resize(now cluster.Millis, id Lease, r *cluster.Request) (verdict Verdict, why string) {
	running := e.Lookup(id)
	running.Seats = slices.Clone(running.Seats)
	lastNode, grows := e.state.LastNode, !running.Request.Demand.Covers(r.Demand)
	e.vacate(now, id)
	seats, why := e.reseat(running.Seats, r, grows)
	believed := e.trust.Correct(now, now, r)
	switch {
	case why != "":
		verdict = NoRoom
	case grows && !e.policy.Admit(&e.state, believed, seats):
		verdict, why = Refused, e.policy.WhyNot(&e.state, believed, seats)
	default:
		running.Request, running.Seats = r, seats
	}
	e.Restore(running)
	e.state.LastNode = lastNode
	return verdict, why
}

func (e *Engine) reseat(vacated []place.Seat, r *cluster.Request, grows bool) (seats []place.Seat, whyNot string) {
	fleet := e.state.Fleet
	taken := make([]place.Seat, 0, len(vacated))
	defer func() { fleet.RemoveAll(taken, r.Demand) }()
	for _, was := range vacated {
		if grows && !fleet.IsOpen(was.Node) {
			return nil, fleet.Name(was.Node) + " is closed to new demand"
		}
		seat, fits := fleet.Reseat(was, r.Demand)
		if !fits {
			return nil, fmt.Sprintf("%s has no room for %s where it runs", fleet.Name(was.Node), r.Demand.DescribeBriefly(fleet.Spec().Resources))
		}
		fleet.Add(seat, r.Demand)
		taken = append(taken, seat)
	}
	return taken, ""
}

// Move puts to in the place of a running request, under the same lease, whether or not it fits.
// It is for a driver that follows another scheduler, whose word is final.
func (e *Engine) Move(now cluster.Millis, id Lease, to Running) {
	lastNode := e.state.LastNode
	e.vacate(now, id)
	e.Restore(to)
	e.state.LastNode = lastNode
}

// vacate releases a request that is about to be restored, and so to take the same lease again.
func (e *Engine) vacate(now cluster.Millis, id Lease) {
	e.state.Moving = true
	e.Release(now, id)
	e.state.Moving = false
}
