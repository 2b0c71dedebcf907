package queue

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// A reservation is the room that one waiting request will have once some running ones, the
// leavers, have ended. It holds no seat. Others may use its nodes if they will be gone by
// startAt, or if they need no more than the holder leaves spare.
type reservation struct {
	fleet     *place.Fleet
	holder    *Entry
	byAge     bool // the holder has it for being the oldest
	heldSince cluster.Millis
	// One that is not planned binds nobody. Others have left it no room, when the reservations had changed triedIn times.
	planned bool
	triedIn int
	// The holder is expected to run from startAt for lifetime.
	startAt, lifetime cluster.Millis
	// declared is true where startAt rests on declared lifetimes alone.
	declared bool
	// From startAt to reviewAt, which is firmFor later, nothing new gets in the holder's way.
	reviewAt, firmFor cluster.Millis
	outdated          bool // the nodes or the other reservations have changed under it
	departures, cost  int  // departures since it was planned, and the leavers that the plan went through
	// couldMove is false while only those have departed that were to end before startAt anyway.
	couldMove bool

	nodes []place.NodeID
	// For each of nodes, the amount of each resource that the holder takes, and that it leaves of what
	// runs at startAt. Devices count as whole ones. What other holders take is not in these.
	held, spare cluster.Vector
	spareInAll  cluster.Vector // of the whole cluster beyond its headroom; empty where none is kept
	places      []int32        // by node, 1 + its place in nodes, or 0
	plans       int
	leaveIn     []int // by allocation, the plan in which it is a leaver
	leavers     []place.AllocationID
}

func (res *reservation) level() int32 { return res.holder.Request.PriorityTier }

// endAt returns when the holder is expected to end, given that it cannot start before now.
func (res *reservation) endAt(now cluster.Millis) cluster.Millis {
	return min(max(res.startAt, now)+res.lifetime, cluster.Forever)
}

func (res *reservation) runsAt(now, at cluster.Millis) bool {
	return res.startAt <= at && at < res.endAt(now)
}

// on returns a node's part of held or spare, or nil if the node is not reserved.
func (res *reservation) on(amounts cluster.Vector, id place.NodeID, width int) cluster.Vector {
	if int(id) >= len(res.places) || res.places[id] == 0 {
		return nil
	}
	return amounts[int(res.places[id]-1)*width:][:width]
}

// keepRoom reserves the nodes of the holder's seats.
func (res *reservation) keepRoom(seats []place.Batch) {
	for _, id := range res.nodes {
		res.places[id] = 0
	}
	res.nodes, res.held, res.spare = res.nodes[:0], res.held[:0], res.spare[:0]
	res.places = append(res.places, make([]int32, res.fleet.Len()-len(res.places))...)
	for _, b := range seats {
		pool, width := res.fleet.Pool(b.Node), len(b.Demand)
		if res.places[b.Node] == 0 {
			res.nodes, res.spare = append(res.nodes, b.Node), append(res.spare, res.fleet.Free(b.Node)...)
			res.held, res.places[b.Node] = append(res.held, make(cluster.Vector, width)...), int32(len(res.nodes))
			wholeDevices(pool, res.on(res.spare, b.Node, width))
		}
		held := res.on(res.held, b.Node, width)
		for j := range held {
			held[j] += cluster.Amount(b.Copies) * footprint(pool, b.Demand, j)
		}
	}
}

// wholeDevices rounds a node's room down to its empty devices.
func wholeDevices(pool *cluster.Pool, room cluster.Vector) {
	for _, j := range pool.Devices {
		room[j] -= room[j] % cluster.Unit
	}
}

// footprint is what a copy may cost the holder of one resource: a share can spoil a whole device.
func footprint(pool *cluster.Pool, demand cluster.Vector, j int) cluster.Amount {
	if demand[j]%cluster.Unit != 0 && slices.Contains(pool.Devices, j) {
		return demand[j] - demand[j]%cluster.Unit + cluster.Unit
	}
	return demand[j]
}

// clashes reports whether a copy of set on a node would break the holder's spread group.
func (res *reservation) clashes(id place.NodeID, set *cluster.Request) bool {
	return set.SpreadGroup != nil && set.SharesSpreadGroup(res.holder.Request) &&
		slices.ContainsFunc(res.nodes, func(reserved place.NodeID) bool { return res.fleet.Clash(set, id, res.holder.Request, reserved) })
}

func (res *reservation) chargeInAll(r *cluster.Request, sign cluster.Amount) {
	for j := range res.spareInAll {
		res.spareInAll[j] -= sign * r.Demand[j] * cluster.Amount(r.Count)
	}
}

// charge takes a batch out of what is spare, or with a sign of -1 puts it back. It reports whether the node is reserved.
func (res *reservation) charge(b place.Batch, sign cluster.Amount) bool {
	spare := res.on(res.spare, b.Node, len(b.Demand))
	for j := range spare {
		spare[j] -= sign * cluster.Amount(b.Copies) * footprint(res.fleet.Pool(b.Node), b.Demand, j)
	}
	return spare != nil
}

// markLeaver notes in which plan an allocation is a leaver; 0 is none.
func (res *reservation) markLeaver(id place.AllocationID, plan int) {
	for int(id) >= len(res.leaveIn) {
		res.leaveIn = append(res.leaveIn, 0)
	}
	res.leaveIn[id] = plan
}

func (res *reservation) isLeaver(id place.AllocationID) bool {
	return int(id) < len(res.leaveIn) && res.leaveIn[id] == res.plans
}

// started notes an allocation, which may have been free to ignore the reservation.
func (res *reservation) started(id place.AllocationID, r *cluster.Request, seats []place.Seat, leavesInTime, heeded bool) {
	if leavesInTime {
		res.markLeaver(id, res.plans)
		return
	}
	res.markLeaver(id, 0)
	res.chargeInAll(r, 1)
	for b := range place.Batches(r, seats) {
		reserved := res.charge(b, 1)
		res.outdated = res.outdated || reserved && !heeded
	}
}

func (res *reservation) ended(id place.AllocationID, r *cluster.Request, seats []place.Seat) {
	res.departures++
	if res.isLeaver(id) {
		return
	}
	res.chargeInAll(r, -1)
	demand := r.Demand
	for b := range place.Batches(r, seats) {
		spare := res.on(res.spare, b.Node, len(demand))
		for j := range spare {
			if demand[j] == footprint(res.fleet.Pool(b.Node), demand, j) { // a share may leave its device in use
				spare[j] += cluster.Amount(b.Copies) * demand[j]
			}
		}
	}
}
