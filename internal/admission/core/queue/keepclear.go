package queue

import (
	"cmp"
	"fmt"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/spelling"
)

// KeepClear says how a request that starts now must keep clear of reservations, higher tiers and maintenance:
// by being placed under filter, unless that is nil. If it is barred, it may not start at all.
func (q *Queue) KeepClear(now cluster.Millis, r *cluster.Request) (filter place.Filter, barred bool) {
	var own *reservation
	if q.judged != nil {
		own = q.judged.reservation
	}
	c := q.clearanceNow(now, r, own)
	if c.isEmpty() {
		return nil, false
	}
	return c, c.bars(r) || q.couldSpoil(now, r, c)
}

// Spares reports whether r on those seats would pass the filter that KeepClear has just returned.
func (q *Queue) Spares(r *cluster.Request, seats []place.Seat) bool {
	return q.clearance.spares(r, seats)
}

// WhyKeptOut says what ruled out the latest request that could not keep clear.
func (q *Queue) WhyKeptOut() string {
	switch c := &q.clearance; {
	case c.reason == UnderMaintenance:
		return c.window.explain(c.now)
	case c.reason == Claimed && c.claim.tier.level == c.level:
		return "its customer has had more than its share, and others wait for the same nodes"
	case c.reason == Claimed:
		return fmt.Sprintf("a request of type %s and the higher priority tier %d waits for the same nodes", c.claim.shape.Type.Text, c.claim.tier.level)
	case c.holder == nil:
		return "requests of a higher priority wait for the same nodes"
	default:
		return "the room that it would take is reserved for a waiting request of type " + c.holder.Request.Type.Text
	}
}

func (w *window) explain(now cluster.Millis) string {
	name := "maintenance"
	if w.Name != "" {
		name = "the maintenance " + spelling.Quote(w.Name)
	}
	if now >= w.From {
		return fmt.Sprintf("the nodes with room are closed for %s, which ends in %d min", name, minutesUntil(now, w.To))
	}
	return fmt.Sprintf("the nodes with room close for %s in %d min, and it is not sure to end by then", name, minutesUntil(now, w.From))
}

func minutesUntil(now, then cluster.Millis) cluster.Millis {
	return (then - now + cluster.Minute - 1) / cluster.Minute
}

// BarsGrowth reports whether an allocation, were it to need demand instead, would take room that is reserved.
func (q *Queue) BarsGrowth(now cluster.Millis, id place.AllocationID, demand cluster.Vector) bool {
	a, c := q.Fleet.Lookup(id), &q.clearance
	c.clear(now)
	for _, res := range q.reservations {
		if !q.binds(res, a.Request) {
			continue
		}
		c.heeded = append(c.heeded, res)
		if !res.isLeaver(id) { // the holder starts only once a leaver has gone
			c.crossed = append(c.crossed, res)
		}
	}
	growth := cluster.Request{Count: len(a.Seats), Demand: make(cluster.Vector, len(demand))}
	for j, amount := range demand {
		growth.Demand[j] = max(amount-a.Request.Demand[j], 0)
	}
	return c.bars(&growth) || !c.spares(&growth, a.Seats)
}

// Holders yields the requests that have a reservation: the highest tier first, and then in the order that they got it.
func (q *Queue) Holders(yield func(*Entry) bool) {
	for _, res := range q.reservations {
		if !yield(res.holder) {
			return
		}
	}
}

// Holder returns the first of the Holders, or nil.
func (q *Queue) Holder() *Entry {
	if len(q.reservations) == 0 {
		return nil
	}
	return q.reservations[0].holder
}

// WhyHeldBack says why the queue HoldsBack a request.
func (q *Queue) WhyHeldBack() string {
	if q.slurm != nil {
		return "others are waiting, and the highest priority is served first"
	}
	return "others are waiting, and the first to come is served first"
}

// WhyWaiting says what keeps a request waiting, where that is its place in the queue. Otherwise it returns "".
func (q *Queue) WhyWaiting(now cluster.Millis, e *Entry) string {
	if breach := q.BreachOf(e); breach.Of != nil {
		return q.shares.Explain(breach)
	}
	if q.slurm != nil {
		return q.slurm.whyWaiting(e)
	}
	if q.rules.Strict {
		if first := cmp.Or(q.first(), e); first.Request.PriorityTier > e.Request.PriorityTier {
			return "a higher priority tier is served first"
		} else if first != e {
			return "the first to come is served first"
		}
	}
	res := e.reservation
	if res == nil || !res.planned {
		return ""
	}
	why := "room is being cleared for it on " + q.Fleet.Name(res.nodes[0])
	if len(res.nodes) > 1 {
		why = fmt.Sprintf("room is being cleared for it on %d nodes, the first %s", len(res.nodes), q.Fleet.Name(res.nodes[0]))
	}
	if res.declared && res.startAt > now && res.startAt-e.Arrival <= e.Request.Patience {
		why += fmt.Sprintf("; by the declared lifetimes it starts within %d min", minutesUntil(now, res.startAt))
	}
	if len(q.windows) == 0 {
		return why
	}
	c := q.clearanceNow(now, e.Request, res)
	if q.fits(now, e.Request) && !q.clears(now, e.Request, c) && c.reason == UnderMaintenance {
		return c.window.explain(now) + "; " + why
	}
	return why
}
