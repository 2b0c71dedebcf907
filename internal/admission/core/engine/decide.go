package engine

import (
	"cmp"
	"fmt"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// Verdict is the outcome of a decision.
type Verdict uint8

// The verdicts. All but Admitted are rejections.
const (
	Admitted Verdict = iota
	Refused          // it fits, but the policy keeps the room
	NoRoom           // it does not fit now
	TooLarge         // it would not fit the empty cluster
	Verdicts         // how many there are
)

func (v Verdict) String() string {
	return [...]string{"admitted", "refused", "no room", "too large"}[v]
}

// Decision is the answer to one request. It holds until the engine next decides or changes.
type Decision struct {
	Request *cluster.Request
	Verdict Verdict
	// Seats has one seat for each copy that found room. They are taken only if Admitted.
	Seats     []place.Seat
	basedOn   uint64
	corrected *cluster.Request // nil where the policy saw Request itself
}

// Believed returns the request as the policy saw it, with its declared lifetime corrected.
func (d *Decision) Believed() *cluster.Request { return cmp.Or(d.corrected, d.Request) }

// Decide answers r at now into d, and leaves the nodes as they were.
func (e *Engine) Decide(now cluster.Millis, r *cluster.Request, d *Decision) {
	e.DecideSince(now, now, r, d)
}

// DecideSince is Decide for a request that has waited since its arrival.
func (e *Engine) DecideSince(arrival, now cluster.Millis, r *cluster.Request, d *Decision) {
	d.Request, d.corrected = r, nil
	if e.trust != nil {
		if believed := e.trust.Correct(now, arrival, r); believed != r {
			r, d.corrected = believed, believed
		}
	}
	e.version++
	e.state.Now = now
	e.seats = e.seats[:0]
	if id := e.pick(r); id != place.None {
		e.seats = append(e.seats, e.state.Fleet.SeatOn(id, r.Demand))
		if r.Count > 1 {
			e.seatTheRest(r)
		}
	}
	d.Seats, d.basedOn = e.seats, e.version
	switch {
	case len(e.seats) == r.Count && e.policy.Admit(&e.state, r, e.seats):
		d.Verdict = Admitted
	case len(e.seats) == r.Count:
		d.Verdict = Refused
	case !e.state.Fleet.CouldHold(r):
		d.Verdict = TooLarge
	default:
		d.Verdict = NoRoom
	}
}

func (e *Engine) pick(r *cluster.Request) place.NodeID {
	if e.placer != nil {
		return e.placer.Place(&e.state, r)
	}
	return e.state.Fleet.Find(r.Demand, r.Selector, e.state.LastNode)
}

// seatTheRest seats the copies after the first one by one, each seeing those before it,
// and then unseats them.
func (e *Engine) seatTheRest(r *cluster.Request) {
	fleet, lastNode, taken := e.state.Fleet, e.state.LastNode, 0
	for taken < len(e.seats) && len(e.seats) < r.Count {
		fleet.Add(e.seats[taken], r.Demand)
		e.state.LastNode = e.seats[taken].Node
		taken++
		if id := e.pick(r); id != place.None {
			e.seats = append(e.seats, fleet.SeatOn(id, r.Demand))
		}
	}
	fleet.RemoveAll(e.seats[:taken], r.Demand)
	e.state.LastNode = lastNode
}

// Explain puts the latest decision into words. Call it before Apply.
// It may scan the nodes; that is why Decide gives no reasons unasked.
func (e *Engine) Explain(d *Decision) string {
	fleet, r := e.state.Fleet, d.Request
	switch {
	case d.Verdict == Admitted && r.Count == 1:
		id := d.Seats[0].Node
		return fmt.Sprintf("admitted to %s, which was %.0f%% full", fleet.Name(id), 100*fleet.Usage(id))
	case d.Verdict == Admitted:
		return fmt.Sprintf("admitted with all its %d copies, the first on %s", r.Count, fleet.Name(d.Seats[0].Node))
	case d.Verdict == Refused:
		return e.policy.WhyNot(&e.state, d.Believed(), d.Seats) + d.whyDoubted()
	case d.Verdict == TooLarge:
		return fleet.WhyTooLarge(r)
	case len(d.Seats) > 0:
		return fmt.Sprintf("there is room for only %d of its %d copies of %s",
			len(d.Seats), r.Count, r.Demand.DescribeBriefly(fleet.Spec().Resources))
	default:
		return fleet.WhyNoRoom(r)
	}
}

func (d *Decision) whyDoubted() string {
	if d.corrected == nil {
		return ""
	}
	return fmt.Sprintf("; its declared lifetime counts %.1f times, since requests like it have outrun theirs",
		float64(d.corrected.DeclaredLifetime)/float64(d.Request.DeclaredLifetime))
}

// ExplainQuickly is Explain for a driver that explains every decision: in a large cluster
// it does not look for the node that came closest.
func (e *Engine) ExplainQuickly(d *Decision) string {
	const mostToScan = 512
	if fleet := e.state.Fleet; d.Verdict == NoRoom && len(d.Seats) == 0 && fleet.Len() > mostToScan {
		return "no open node that it accepts has " + d.Request.Demand.DescribeBriefly(fleet.Spec().Resources) + " free"
	}
	return e.Explain(d)
}
