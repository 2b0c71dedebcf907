package place

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// SeatsOn returns the seats for r on those nodes, one for each copy, whether or not it fits there.
// A copy for which too few devices are free gets none, and counts only in the node's sums.
func (f *Fleet) SeatsOn(r *cluster.Request, nodes []NodeID) []Seat {
	seats := make([]Seat, len(nodes))
	for i, id := range nodes {
		seats[i].Node = id
	}
	if !f.hasDevices {
		return seats
	}
	rest := seats
	for k := range r.SetCount() {
		set := r.Set(k)
		for i := range rest[:set.Count] {
			rest[i] = f.seatOnFreeDevices(rest[i].Node, set.Demand)
			f.change(rest[i], set.Demand, 1)
		}
		rest = rest[set.Count:]
	}
	for b := range Batches(r, seats) {
		f.change(b.Seat, b.Demand, -cluster.Amount(b.Copies))
	}
	return seats
}

func (f *Fleet) seatOnFreeDevices(id NodeID, demand cluster.Vector) Seat {
	onDevices := make(cluster.Vector, len(demand))
	for _, j := range f.Pool(id).Devices {
		if demand[j] <= f.Room(id)[j] {
			onDevices[j] = demand[j]
		}
	}
	return f.SeatOn(id, onDevices)
}

// SeatsShrunk returns seats with only as many of their devices as a smaller demand needs.
func (f *Fleet) SeatsShrunk(seats []Seat, demand cluster.Vector) []Seat {
	shrunk := slices.Clone(seats)
	for i := range shrunk {
		for _, kind := range f.pools[f.nodes[shrunk[i].Node].pool].devices.kinds {
			needed := wholeDevices(demand[kind.resource])
			for device := kind.first; device < kind.first+kind.count; device++ {
				needed -= int(shrunk[i].Devices >> device & 1)
				if needed < 0 {
					shrunk[i].Devices &^= 1 << device
				}
			}
		}
	}
	return shrunk
}

// TolerateOverfull makes too much of one resource keep out only those who need it, as Kubernetes does.
// It must come before anything is allocated.
func (f *Fleet) TolerateOverfull() { f.leastRoom = 0 }

// Overfull reports whether more runs on a node than it holds. Unless that is tolerated, it has room for nothing.
func (f *Fleet) Overfull(id NodeID) bool { return !f.Pool(id).Capacity.Covers(f.Used(id)) }

// SetDead notes whether a closed node has failed, so that what is booked there is stranded.
func (f *Fleet) SetDead(id NodeID, dead bool) {
	f.dead = slices.DeleteFunc(f.dead, func(other NodeID) bool { return other == id })
	if dead {
		f.dead = append(f.dead, id)
	}
}

// HasDead reports whether any node is dead.
func (f *Fleet) HasDead() bool { return len(f.dead) > 0 }

// Stranded returns how much of a resource is still booked on dead nodes.
func (f *Fleet) Stranded(resource int) (sum cluster.Amount) {
	for _, id := range f.dead {
		sum += f.Used(id)[resource]
	}
	return sum
}

// CopiesThatFit returns how many copies of a request of one set the open nodes have room for, up to most.
func (f *Fleet) CopiesThatFit(r *cluster.Request, most int) int {
	many := *r
	many.Count = most
	p := f.Place(&many, Anywhere(nil))
	defer p.Undo()
	return most - p.Missing
}

// NodesOf returns the node of each seat.
func NodesOf(seats []Seat) []NodeID {
	nodes := make([]NodeID, len(seats))
	for i, seat := range seats {
		nodes[i] = seat.Node
	}
	return nodes
}
