package queue

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
	"github.com/usher/usher/internal/admission/core/place"
)

// A reservation is the room that one waiting request will have once some running ones, the
// leavers, have ended. It holds no seat. Others may use its nodes if they will be gone by
// startAt, or if they need no more than the holder leaves spare.
type reservation struct {
	holder  *entry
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
	leaveIn    []int   // by lease, the plan in which it is a leaver
	vacated    []batch // scratch
	leavers    []engine.Lease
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

// keepRoom reserves the nodes that f has taken, on a fleet that is as it will be when the holder has started.
func (res *reservation) keepRoom(f *finder) {
	fleet := f.fleet
	res.spareInAll = res.spareInAll[:0]
	for j := range f.headroom {
		res.spareInAll = append(res.spareInAll, f.usable(j))
	}
	for _, id := range res.nodes {
		res.places[id] = 0
	}
	res.nodes, res.spare = res.nodes[:0], res.spare[:0]
	res.places = append(res.places, make([]int32, fleet.Len()-len(res.places))...)
	for _, b := range f.taken {
		id := b.seat.Node
		if res.places[id] != 0 {
			continue
		}
		res.nodes, res.spare = append(res.nodes, id), append(res.spare, fleet.Room(id)...)
		res.places[id] = int32(len(res.nodes))
		spare := res.spareOn(id, len(b.demand))
		for _, j := range fleet.Pool(id).Devices {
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

// copiesSpared returns how many copies of demand, up to most, the holder can spare on a node.
func (res *reservation) copiesSpared(fleet *place.Fleet, id place.NodeID, demand cluster.Vector, most int) int {
	for j, spare := range res.spareOn(id, len(demand)) {
		if demand[j] > 0 {
			most = min(most, int(max(spare, 0)/footprint(fleet.Pool(id), demand, j)))
		}
	}
	return most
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

// charge takes seats out of what is spare, or with a sign of -1 puts them back.
// It reports whether there was enough.
func (res *reservation) charge(fleet *place.Fleet, seats []place.Seat, demand cluster.Vector, sign cluster.Amount) (enough bool) {
	enough = true
	for b := range batchesOf(seats, demand) {
		spare := res.spareOn(b.seat.Node, len(demand))
		for j := range spare {
			spare[j] -= sign * cluster.Amount(b.copies) * footprint(fleet.Pool(b.seat.Node), demand, j)
			enough = enough && (spare[j] >= 0 || demand[j] == 0)
		}
	}
	return enough
}

// markLeaver notes in which plan a lease is a leaver; 0 is none.
func (res *reservation) markLeaver(lease engine.Lease, plan int) {
	for int(lease) >= len(res.leaveIn) {
		res.leaveIn = append(res.leaveIn, 0)
	}
	res.leaveIn[lease] = plan
}

func (res *reservation) isLeaver(lease engine.Lease) bool {
	return int(lease) < len(res.leaveIn) && res.leaveIn[lease] == res.plans
}

func (res *reservation) started(fleet *place.Fleet, lease engine.Lease, running engine.Running, leavesInTime bool) {
	if leavesInTime {
		res.markLeaver(lease, res.plans)
		return
	}
	res.markLeaver(lease, 0)
	res.chargeInAll(running.Request, 1)
	res.charge(fleet, running.Seats, running.Request.Demand, 1)
}

func (res *reservation) ended(fleet *place.Fleet, lease engine.Lease, running engine.Running) {
	res.departures++
	if res.isLeaver(lease) {
		return
	}
	res.chargeInAll(running.Request, -1)
	demand := running.Request.Demand
	for b := range batchesOf(running.Seats, demand) {
		spare := res.spareOn(b.seat.Node, len(demand))
		for j := range spare {
			if demand[j] == footprint(fleet.Pool(b.seat.Node), demand, j) { // a share may leave its device in use
				spare[j] += cluster.Amount(b.copies) * demand[j]
			}
		}
	}
}
