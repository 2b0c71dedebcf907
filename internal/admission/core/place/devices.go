package place

import (
	"math/bits"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// A deviceTable holds what is free on each device of a pool. A demand below one must fit on
// a single device; any larger one takes empty devices whole.
type deviceTable struct {
	perNode int
	kinds   []deviceKind
	free    []cluster.Amount // by slot × perNode + device
}

type deviceKind struct {
	resource, first, count int
}

func newDeviceTable(spec *cluster.Pool) deviceTable {
	var t deviceTable
	for _, resource := range spec.Devices {
		count := int(spec.Capacity[resource] / cluster.Unit)
		t.kinds = append(t.kinds, deviceKind{resource, t.perNode, count})
		t.perNode += count
	}
	return t
}

func (t *deviceTable) addNode() {
	for range t.perNode {
		t.free = append(t.free, cluster.Unit)
	}
}

func (t *deviceTable) of(slot int32, kind deviceKind) []cluster.Amount {
	return t.free[int(slot)*t.perNode+kind.first:][:kind.count]
}

func wholeDevices(demand cluster.Amount) int { return int((demand + cluster.Unit - 1) / cluster.Unit) }

// limitToDevices lowers room to what one copy can really get of each device resource.
func (p *pool) limitToDevices(slot int32, room cluster.Vector) {
	for _, kind := range p.devices.kinds {
		var empty, largest cluster.Amount
		for _, free := range p.devices.of(slot, kind) {
			largest = max(largest, free)
			if free == cluster.Unit {
				empty += cluster.Unit
			}
		}
		room[kind.resource] = min(room[kind.resource], max(empty, largest))
	}
}

func (p *pool) changeDevices(slot int32, devices uint64, demand cluster.Vector, sign cluster.Amount) {
	for _, kind := range p.devices.kinds {
		free := p.devices.of(slot, kind)
		for i := range free {
			if devices>>(kind.first+i)&1 == 1 {
				free[i] -= sign * min(demand[kind.resource], cluster.Unit)
			}
		}
	}
}

// SeatOn returns the seat for demand on a node that has room for it.
// A share goes to the fullest device that holds it, so that whole ones stay whole,
// or under LeastStranding to the one where it strands least.
func (f *Fleet) SeatOn(id NodeID, demand cluster.Vector) Seat {
	n, seat := &f.nodes[id], Seat{Node: id}
	devices := &f.pools[n.pool].devices
	for _, kind := range devices.kinds {
		free, each := devices.of(n.slot, kind), min(demand[kind.resource], cluster.Unit)
		if f.rule == LeastStranding && each > 0 && each < cluster.Unit {
			_, device := f.lossOn(id, kind, demand)
			seat.Devices |= 1 << (kind.first + device)
			continue
		}
		for range wholeDevices(demand[kind.resource]) {
			best := -1
			for i, amount := range free {
				if amount >= each && seat.Devices>>(kind.first+i)&1 == 0 && (best < 0 || amount < free[best]) {
					best = i
				}
			}
			seat.Devices |= 1 << (kind.first + best)
		}
	}
	return seat
}

// DeviceNumbers lists the devices of a seat.
func (s Seat) DeviceNumbers() []int {
	var numbers []int
	for devices := s.Devices; devices != 0; devices &= devices - 1 {
		numbers = append(numbers, bits.TrailingZeros64(devices))
	}
	return numbers
}

// copiesOnDevices returns how many times demand fits on the devices of one kind.
func copiesOnDevices(free []cluster.Amount, demand cluster.Amount) cluster.Amount {
	var copies cluster.Amount
	for _, amount := range free {
		copies += amount / min(demand, cluster.Unit)
	}
	return copies / cluster.Amount(wholeDevices(demand))
}
