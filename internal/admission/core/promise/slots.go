package promise

import (
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// A slotCount follows the places for one shape on the nodes that it accepts.
type slotCount struct {
	shape  *cluster.Request
	byNode []int32 // noSlots where the shape cannot go
	total  int
}

const noSlots = -1

func countSlots(fleet *place.Fleet, shape *cluster.Request) *slotCount {
	c := &slotCount{shape: shape, byNode: slices.Repeat([]int32{noSlots}, fleet.Len())}
	for id := range place.NodeID(fleet.Len()) {
		if fleet.IsOpen(id) && fleet.Pool(id).Accepts(shape) {
			c.byNode[id] = 0
			c.recount(fleet, id)
		}
	}
	return c
}

func (c *slotCount) covers(id place.NodeID) bool {
	return int(id) < len(c.byNode) && c.byNode[id] != noSlots
}

func (c *slotCount) recount(fleet *place.Fleet, id place.NodeID) {
	if c.covers(id) {
		slots := int32(c.fitting(fleet.Room(id), nil, 0))
		c.total += int(slots - c.byNode[id])
		c.byNode[id] = slots
	}
}

// fitting returns how many times the shape fits in room, once some copies of taken are gone from it.
func (c *slotCount) fitting(room, taken cluster.Vector, copies int) float64 {
	times := float64(cluster.MaxCount)
	for j, amount := range c.shape.Demand {
		if left := room[j]; amount > 0 {
			if copies > 0 {
				left -= taken[j] * cluster.Amount(copies)
			}
			times = min(times, float64(max(left, 0))/float64(amount))
		}
	}
	return times
}

// harm returns the slots that demand would take on these seats, and the most of a slot that is
// free on any node where it would leave less.
func (c *slotCount) harm(fleet *place.Fleet, seats []place.Seat, demand cluster.Vector) (lost int, nearest float64) {
	for i, copies := 0, 0; i < len(seats); i++ {
		id := seats[i].Node
		if copies++; i+1 < len(seats) && seats[i+1].Node == id {
			continue
		}
		if c.covers(id) {
			room := fleet.Room(id)
			if before, after := c.fitting(room, nil, 0), c.fitting(room, demand, copies); after < before {
				lost, nearest = lost+int(before)-int(after), max(nearest, before-math.Floor(before))
			}
		}
		copies = 0
	}
	return lost, nearest
}
