package terms

import (
	"maps"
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
		slots := int32(c.fitting(fleet.Free(id), nil, 0))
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

// harm returns the slots that r would take on these seats, and the most of a slot that is
// free on any node where it would leave less.
func (c *slotCount) harm(fleet *place.Fleet, r *cluster.Request, seats []place.Seat) (lost int, nearest float64) {
	for k := range r.SetCount() {
		set := r.Set(k)
		for i, copies := 0, 1; i < set.Count; i, copies = i+1, copies+1 {
			id := seats[i].Node
			if i+1 < set.Count && seats[i+1].Node == id {
				continue
			}
			if c.covers(id) {
				room := fleet.Free(id)
				if before, after := c.fitting(room, nil, 0), c.fitting(room, set.Demand, copies); after < before {
					lost, nearest = lost+int(before)-int(after), max(nearest, before-math.Floor(before))
				}
			}
			copies = 0
		}
		seats = seats[set.Count:]
	}
	return lost, nearest
}

// slotCounts are made when first needed, and again when the open nodes have changed.
type slotCounts struct {
	byAccount   map[*account]*slotCount
	all         []*slotCount // the same, for speed
	nodeChanges int
}

// of returns the up-to-date count for a guarded account.
func (s *slotCounts) of(fleet *place.Fleet, a *account) *slotCount {
	if s.byAccount == nil || s.nodeChanges != fleet.NodeChanges() {
		s.byAccount, s.nodeChanges = map[*account]*slotCount{}, fleet.NodeChanges()
	}
	if c := s.byAccount[a]; c != nil && c.shape == a.shape {
		return c
	}
	maps.DeleteFunc(s.byAccount, func(a *account, _ *slotCount) bool { return a.shape == nil })
	s.byAccount[a] = countSlots(fleet, a.shape)
	s.all = slices.AppendSeq(s.all[:0], maps.Values(s.byAccount))
	return s.byAccount[a]
}

// SeatsChanged tells the keeper that those seats have just been taken or freed.
func (k *Keeper) SeatsChanged(fleet *place.Fleet, seats []place.Seat) {
	for _, c := range k.slots.all {
		for _, seat := range seats {
			c.recount(fleet, seat.Node)
		}
	}
}
