package queue

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// A reservation is the room that one waiting request will have once some running ones, the
// leavers, have ended. It holds no seat. Others may use its nodes if they will be gone by
// startAt, or if they need no more than the holder leaves spare. It is the place.Filter for the latter.
type reservation struct {
	fleet   *place.Fleet
	holder  *Entry
	byAge   bool // the holder has it for being the oldest
	planned bool
	startAt cluster.Millis
	// declared is true where startAt rests on declared lifetimes alone.
	declared bool
	// From startAt to reviewAt, which is firmFor later, nothing new gets in the holder's way.
	reviewAt, firmFor cluster.Millis
	outdated          bool // the nodes have changed under it
	departures, cost  int  // departures since it was planned, and the leavers that the plan went through

	nodes      []place.NodeID
	spare      cluster.Vector // for each of nodes, the amount of each resource; whole devices only
	spareInAll cluster.Vector // of the whole cluster beyond its headroom; empty where none is kept
	places     []int32        // by node, 1 + its place in nodes, or 0
	plans      int
	leaveIn    []int         // by allocation, the plan in which it is a leaver
	charged    []place.Batch // by the placement that it is filtering
	leavers    []place.AllocationID
}

func (res *reservation) binds() bool { return res.planned }

func (res *reservation) cancel() { res.holder, res.planned, res.firmFor = nil, false, 0 }

// spareOn returns what others may take for good on a node, or nil if it is not reserved.
func (res *reservation) spareOn(id place.NodeID, width int) cluster.Vector {
	if int(id) >= len(res.places) || res.places[id] == 0 {
		return nil
	}
	return res.spare[int(res.places[id]-1)*width:][:width]
}

// keepRoom reserves the nodes of the holder's seats.
func (res *reservation) keepRoom(seats []place.Batch) {
	for _, id := range res.nodes {
		res.places[id] = 0
	}
	res.nodes, res.spare = res.nodes[:0], res.spare[:0]
	res.places = append(res.places, make([]int32, res.fleet.Len()-len(res.places))...)
	for _, b := range seats {
		if res.places[b.Node] != 0 {
			continue
		}
		res.nodes, res.spare = append(res.nodes, b.Node), append(res.spare, res.fleet.Free(b.Node)...)
		res.places[b.Node] = int32(len(res.nodes))
		spare := res.spareOn(b.Node, len(b.Demand))
		for _, j := range res.fleet.Pool(b.Node).Devices {
			spare[j] -= spare[j] % cluster.Unit
		}
	}
}

// footprint is what a copy may cost the holder of one resource: a share can spoil a whole device.
func footprint(pool *cluster.Pool, demand cluster.Vector, j int) cluster.Amount {
	if demand[j]%cluster.Unit != 0 && slices.Contains(pool.Devices, j) {
		return demand[j] - demand[j]%cluster.Unit + cluster.Unit
	}
	return demand[j]
}

// Reserved is the Reason of the reservation.
const Reserved place.Reason = "room is reserved for a waiting request"

func (*reservation) Reason() place.Reason { return Reserved }

// Allows returns how many copies of set, up to most, the holder can spare on a node.
func (res *reservation) Allows(id place.NodeID, set *cluster.Request, most int) int {
	if set.SpreadGroup != nil && res.holder != nil && set.SharesSpreadGroup(res.holder.Request) {
		clashes := func(reserved place.NodeID) bool { return res.fleet.Clash(set, id, res.holder.Request, reserved) }
		if slices.ContainsFunc(res.nodes, clashes) {
			return 0
		}
	}
	for j, spare := range res.spareOn(id, len(set.Demand)) {
		if set.Demand[j] > 0 {
			most = min(most, int(max(spare, 0)/footprint(res.fleet.Pool(id), set.Demand, j)))
		}
	}
	return most
}

func (res *reservation) Took(b place.Batch) {
	res.charge(b, 1)
	res.charged = append(res.charged, b)
}

func (res *reservation) Reset() {
	for _, b := range res.charged {
		res.charge(b, -1)
	}
	res.charged = res.charged[:0]
}

// spares reports whether r on those seats would take nothing that is reserved.
func (res *reservation) spares(r *cluster.Request, seats []place.Seat) bool {
	defer res.Reset()
	for b := range place.Batches(r, seats) {
		set := cluster.Request{Demand: b.Demand, Spread: r.Spread, SpreadGroup: r.SpreadGroup}
		if res.Allows(b.Node, &set, b.Copies) < b.Copies {
			return false
		}
		res.Took(b)
	}
	return res.sparesInAll(r)
}

func (res *reservation) sparesInAll(r *cluster.Request) bool {
	for j, spare := range res.spareInAll {
		if r.Demand[j]*cluster.Amount(r.Count) > max(spare, 0) {
			return false
		}
	}
	return true
}

func (res *reservation) chargeInAll(r *cluster.Request, sign cluster.Amount) {
	for j := range res.spareInAll {
		res.spareInAll[j] -= sign * r.Demand[j] * cluster.Amount(r.Count)
	}
}

// charge takes a batch out of what is spare, or with a sign of -1 puts it back.
func (res *reservation) charge(b place.Batch, sign cluster.Amount) {
	spare := res.spareOn(b.Node, len(b.Demand))
	for j := range spare {
		spare[j] -= sign * cluster.Amount(b.Copies) * footprint(res.fleet.Pool(b.Node), b.Demand, j)
	}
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

func (res *reservation) started(id place.AllocationID, r *cluster.Request, seats []place.Seat, leavesInTime bool) {
	if leavesInTime {
		res.markLeaver(id, res.plans)
		return
	}
	res.markLeaver(id, 0)
	res.chargeInAll(r, 1)
	for b := range place.Batches(r, seats) {
		res.charge(b, 1)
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
		spare := res.spareOn(b.Node, len(demand))
		for j := range spare {
			if demand[j] == footprint(res.fleet.Pool(b.Node), demand, j) { // a share may leave its device in use
				spare[j] += cluster.Amount(b.Copies) * demand[j]
			}
		}
	}
}
