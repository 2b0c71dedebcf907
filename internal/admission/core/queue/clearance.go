package queue

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// The reasons for which a clearance rules a node out.
const (
	Reserved         place.Reason = "room is reserved for a waiting request"
	Claimed          place.Reason = "a request that goes before it is waiting"
	UnderMaintenance place.Reason = "it would run into maintenance"
)

// A clearance is all that one request must keep clear of, if it starts at a given time. It is the place.Filter for that.
//
// What is used of a node rises only when a holder starts. So a request delays no reservation if it has room
// when it starts, and also at the start of each reservation that it runs into.
type clearance struct {
	fleet *place.Fleet
	now   cluster.Millis
	// heeded is the reservations that bind the request. Of those, it runs into the crossed ones,
	// and in a plan it starts beside the ones under way.
	heeded, crossed, underWay []*reservation
	windows                   []*window
	claims                    []*group
	level                     int32        // the request's tier
	also                      place.Filter // may be nil

	// slack is the largest share of its lifetime with which the request would keep clear of one of these.
	slack float64
	// What last ruled a node out.
	reason place.Reason
	holder *Entry
	window *window
	claim  *group

	charged []place.Batch // by the placement that it is filtering
	room    cluster.Vector
	// unclaimed is the latest pool to be found free of claims.
	unclaimed *cluster.Pool
}

func (c *clearance) clear(now cluster.Millis) {
	c.now, c.slack, c.claims, c.also, c.unclaimed, c.reason, c.holder = now, 0, nil, nil, nil, "", nil
	c.heeded, c.crossed, c.underWay, c.windows = c.heeded[:0], c.crossed[:0], c.underWay[:0], c.windows[:0]
}

func (c *clearance) isEmpty() bool {
	return len(c.crossed)+len(c.underWay)+len(c.windows)+len(c.claims) == 0 && c.also == nil
}

// binds reports whether r must heed a reservation. Room is not kept against a higher tier, nor for an evictable
// request against one that could evict it as soon as it had started.
func (q *Queue) binds(res *reservation, r *cluster.Request) bool {
	holder := res.holder.Request
	if !res.planned || holder.PriorityTier != r.PriorityTier {
		return res.planned && holder.PriorityTier > r.PriorityTier
	}
	return !holder.Evictable || r.Evictable || q.Follows
}

// clearanceNow returns what r must keep clear of if it starts now. If r is a holder, own is its reservation.
// The result holds until the next call.
func (q *Queue) clearanceNow(now cluster.Millis, r *cluster.Request, own *reservation) *clearance {
	claims, c := q.claimsAbove(now, r.PriorityTier), &q.clearance
	c.clear(now)
	c.claims, c.level = claims, r.PriorityTier
	for _, res := range q.reservations {
		if res == own || !q.binds(res, r) || own != nil && own == q.late && q.isDueBefore(own, res) {
			continue
		}
		c.heeded = append(c.heeded, res)
		lifetime := q.lifetimeBeside(now, r, res)
		if lifetime > res.startAt-now {
			c.crossed, c.slack = append(c.crossed, res), max(c.slack, float64(res.startAt-now)/float64(lifetime))
		}
	}
	if own == nil && q.length > 0 && q.heedsShares() && q.shares.IsOverdrawn(q.shares.Open(r)) {
		c.claims = q.claimsOnOverdrawn(now, r.PriorityTier)
	}
	if len(q.windows) > 0 {
		c.addWindows(q.windows, now, q.limitOf(now, r))
	}
	if q.slurm != nil {
		c.also = q.slurm.filter
	}
	return c
}

// lifetimeBeside returns how long r counts as running, for the sake of a reservation.
func (q *Queue) lifetimeBeside(now cluster.Millis, r *cluster.Request, res *reservation) cluster.Millis {
	switch {
	case res.level() <= r.PriorityTier && q.plansByPrediction():
		return q.predictedBeside(now, r, res)
	case res.level() <= r.PriorityTier:
		return q.gapLifetime(now, r)
	case res.declared:
		return q.limitOf(now, r)
	default:
		return undeclared
	}
}

// isDueBefore reports whether one reservation starts before another of its tier, or with it and was given first.
func (q *Queue) isDueBefore(a, b *reservation) bool {
	if a.level() != b.level() || a.startAt != b.startAt {
		return a.level() == b.level() && a.startAt < b.startAt
	}
	return slices.Index(q.reservations, a) < slices.Index(q.reservations, b)
}

func (c *clearance) addWindows(windows []*window, start, limit cluster.Millis) {
	for _, w := range windows {
		if w.keepsOut(start, limit) {
			c.windows, c.slack = append(c.windows, w), max(c.slack, float64(w.From-start)/float64(limit))
		}
	}
}

// bars reports whether it is plain without a search that r may not start now.
func (c *clearance) bars(r *cluster.Request) bool {
	return c.barsInAll(r) || c.fleet.Len() == 1 && r.Sets == nil && c.Allows(0, r, r.Count) < r.Count
}

// barsInAll reports whether something rules out the whole cluster.
func (c *clearance) barsInAll(r *cluster.Request) bool {
	for _, w := range c.windows {
		if w.coversAll() {
			c.reason, c.window = UnderMaintenance, w
			return true
		}
	}
	for _, res := range c.crossed {
		for j, spare := range res.spareInAll {
			if r.Demand[j]*cluster.Amount(r.Count) > max(spare-c.heldInAll(res.startAt, res, j), 0) {
				c.reason, c.holder = Reserved, res.holder
				return true
			}
		}
	}
	return false
}

// heldInAll returns what the holders, but for one, take of a resource at some time.
func (c *clearance) heldInAll(at cluster.Millis, but *reservation, j int) (held cluster.Amount) {
	for _, res := range c.heeded {
		if res != but && res.runsAt(c.now, at) {
			held += res.holder.Request.Demand[j] * cluster.Amount(res.holder.Request.Count)
		}
	}
	return held
}

// Allows returns how many copies of set, up to most, may go on a node.
func (c *clearance) Allows(id place.NodeID, set *cluster.Request, most int) int {
	if c.isClosed(id) {
		return 0
	}
	for _, res := range c.crossed {
		if allowed := c.beside(res, res.on(res.spare, id, len(set.Demand)), id, set, most); allowed < most {
			most, c.reason, c.holder = allowed, Reserved, res.holder
		}
	}
	if len(c.underWay) > 0 {
		most = c.besideThoseUnderWay(id, set, most)
	}
	if c.also != nil {
		if allowed := c.also.Allows(id, set, most); allowed < most {
			most, c.reason, c.holder = allowed, c.also.Reason(), nil
		}
	}
	return most
}

// isClosed reports whether maintenance or a higher tier rules a node out.
func (c *clearance) isClosed(id place.NodeID) bool {
	for _, w := range c.windows {
		if w.covers(c.fleet, id) {
			c.reason, c.window = UnderMaintenance, w
			return true
		}
	}
	if len(c.claims) == 0 || c.fleet.Pool(id) == c.unclaimed {
		return false
	}
	for _, g := range c.claims {
		if c.fleet.Pool(id).Accepts(g.shape) {
			c.reason, c.claim = Claimed, g
			return true
		}
	}
	c.unclaimed = c.fleet.Pool(id)
	return false
}

// beside returns how many copies fit in what a reservation leaves spare on a node, less what other holders take then.
func (c *clearance) beside(res *reservation, spare cluster.Vector, id place.NodeID, set *cluster.Request, most int) int {
	if res.clashes(id, set) {
		return 0
	}
	if spare == nil {
		return most
	}
	c.room = append(c.room[:0], spare...)
	for _, other := range c.heeded {
		if other != res && other.runsAt(c.now, max(res.startAt, c.now)) {
			c.takeFromRoom(other, id)
		}
	}
	return c.copiesInRoom(id, set, most)
}

func (c *clearance) besideThoseUnderWay(id place.NodeID, set *cluster.Request, most int) int {
	c.room = append(c.room[:0], c.fleet.Free(id)...)
	wholeDevices(c.fleet.Pool(id), c.room)
	reserved := false
	for _, res := range c.underWay {
		if res.clashes(id, set) {
			return 0
		}
		reserved = c.takeFromRoom(res, id) || reserved
	}
	if !reserved {
		return most
	}
	return c.copiesInRoom(id, set, most)
}

// takeFromRoom subtracts what a holder takes of a node, and reports whether it takes any.
func (c *clearance) takeFromRoom(res *reservation, id place.NodeID) bool {
	held := res.on(res.held, id, len(c.room))
	for j, amount := range held {
		c.room[j] -= amount
	}
	return held != nil
}

func (c *clearance) copiesInRoom(id place.NodeID, set *cluster.Request, most int) int {
	for j, room := range c.room {
		if set.Demand[j] > 0 {
			most = min(most, int(max(room, 0)/footprint(c.fleet.Pool(id), set.Demand, j)))
		}
	}
	return most
}

func (c *clearance) Took(b place.Batch) {
	for _, res := range c.crossed {
		res.charge(b, 1)
	}
	c.charged = append(c.charged, b)
	if c.also != nil {
		c.also.Took(b)
	}
}

func (c *clearance) Reset() {
	for _, res := range c.crossed {
		for _, b := range c.charged {
			res.charge(b, -1)
		}
	}
	c.charged = c.charged[:0]
	if c.also != nil {
		c.also.Reset()
	}
}

func (c *clearance) Reason() place.Reason { return c.reason }

// spares reports whether r on those seats would keep clear.
func (c *clearance) spares(r *cluster.Request, seats []place.Seat) bool {
	defer c.Reset()
	set := cluster.Request{Spread: r.Spread, SpreadGroup: r.SpreadGroup}
	for b := range place.Batches(r, seats) {
		set.Demand = b.Demand
		if c.Allows(b.Node, &set, b.Copies) < b.Copies {
			return false
		}
		c.Took(b)
	}
	return true
}

// clears reports whether r, which has room, also has it clear of all that.
func (q *Queue) clears(now cluster.Millis, r *cluster.Request, c *clearance) bool {
	return c.isEmpty() || !c.bars(r) && (q.hasRoomUnder(r, c) || q.Judge.FitsByEvicting(now, r, c))
}
