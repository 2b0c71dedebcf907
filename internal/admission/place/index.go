package place

import (
	"math/bits"

	"github.com/usher/usher/internal/admission/cluster"
)

// An index sorts a pool's open nodes into buckets, by their fullest resource (the lane) and
// how full that is (the level). A search visits the levels in the rule's order and starts at
// the first that leaves enough of the lane's resource. Each bucket is a shallow tree of bit
// sets over the slots, whose cells bound the scores and the room below them, so the search
// descends to the lowest node that fits and passes over the rest.
//
// A node moves by clearing one bit and setting another. Leaving does not lower the bounds;
// the next search that they mislead does.
type index struct {
	slots    int
	stride   int   // of a row: a score and the room of each resource
	tiers    []int // the first cell of each tier, leaves first; the last is the root
	occupied []levelSet
	buckets  []*bucket // by lane × levels + level, made on first use
}

const (
	levels     = 256
	leafBits   = 6 // a leaf cell covers 64 slots
	branchBits = 4 // a higher cell covers 16 cells
)

type bucket struct {
	cells  []cell
	bounds []cluster.Amount // a row for each cell
}

type cell struct {
	members uint64
	loose   bool // a node has left since the bounds were exact
}

func newIndex(slots, resources int) index {
	leaves := max((slots+1<<leafBits-1)>>leafBits, 1)
	x := index{
		slots: leaves << leafBits, stride: resources + 1, tiers: []int{0},
		occupied: make([]levelSet, resources), buckets: make([]*bucket, resources*levels),
	}
	for cells, next := leaves, leaves; cells > 1; next += cells {
		x.tiers = append(x.tiers, next)
		cells = (cells + 1<<branchBits - 1) >> branchBits
	}
	return x
}

func (x *index) bound(b *bucket, at int) cluster.Vector { return b.bounds[at*x.stride:][:x.stride] }

func (x *index) insert(id, slot int32, row cluster.Vector) {
	b := x.buckets[id]
	if b == nil {
		cells := x.tiers[len(x.tiers)-1] + 1
		b = &bucket{make([]cell, cells), make([]cluster.Amount, cells*x.stride)}
		x.buckets[id] = b
	}
	place, bit := int(slot>>leafBits), uint(slot&(1<<leafBits-1))
	for _, first := range x.tiers {
		c, bound := &b.cells[first+place], x.bound(b, first+place)[:len(row)]
		if c.members == 0 {
			c.loose = false
			for j, amount := range row { //nolint:staticcheck // copy's call costs more than these few words
				bound[j] = amount
			}
		} else {
			for j, amount := range row {
				bound[j] = max(bound[j], amount)
			}
		}
		c.members |= 1 << bit
		place, bit = place>>branchBits, uint(place&(1<<branchBits-1))
	}
	x.occupied[uint32(id)/levels].add(uint8(id))
}

func (x *index) remove(id, slot int32) {
	b := x.buckets[id]
	place, gone := int(slot>>leafBits), uint64(1)<<(slot&(1<<leafBits-1))
	for _, first := range x.tiers {
		c := &b.cells[first+place]
		c.members &^= gone
		c.loose, gone = true, 0
		if c.members == 0 {
			gone = 1 << (place & (1<<branchBits - 1))
		}
		place >>= branchBits
	}
	if gone != 0 {
		x.occupied[uint32(id)/levels].drop(uint8(id))
	}
}

// tighten makes a cell's bounds those of its members.
func (p *pool) tighten(b *bucket, tier, place int) {
	x := &p.index
	c, bound := &b.cells[x.tiers[tier]+place], x.bound(b, x.tiers[tier]+place)
	for members := c.members; members != 0; members &= members - 1 {
		var row cluster.Vector
		if bit := bits.TrailingZeros64(members); tier == 0 {
			row = p.row(int32(place<<leafBits + bit))
		} else {
			row = x.bound(b, x.tiers[tier-1]+place<<branchBits+bit)
		}
		for j, amount := range row {
			if members == c.members || amount > bound[j] {
				bound[j] = amount
			}
		}
	}
	c.loose = false
}

// A levelSet has a bit for each level.
type levelSet [levels / 64]uint64

func (s *levelSet) add(level uint8)  { s[level/64] |= 1 << (level % 64) }
func (s *levelSet) drop(level uint8) { s[level/64] &^= 1 << (level % 64) }
func (s *levelSet) empty() bool      { return s[0]|s[1]|s[2]|s[3] == 0 }

// atMost returns the highest member up to level, or -1.
func (s *levelSet) atMost(level int) int {
	for ; level >= 0; level = level&^63 - 1 {
		if word := s[level>>6&3] << (63 - level&63); word != 0 {
			return level - bits.LeadingZeros64(word)
		}
	}
	return -1
}

// atLeast returns the lowest member from level on, or levels.
func (s *levelSet) atLeast(level int) int {
	for ; level < levels; level = level | 63 + 1 {
		if word := s[level>>6&3] >> (level & 63); word != 0 {
			return level + bits.TrailingZeros64(word)
		}
	}
	return levels
}
