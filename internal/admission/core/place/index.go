package place

import (
	"iter"
	"math"
	"math/bits"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// An index sorts a group's open nodes into buckets, by their fullest resource (the lane) and
// how full that is (the level). A search visits the levels in the rule's order and starts at
// the first that leaves enough of the lane's resource. Each bucket is a bit set over the slots,
// cut into blocks. The bucket and each block bound the scores and the room of their nodes, so
// a search passes over those that cannot win, and stops at a node that reaches the bound.
//
// A node moves by clearing one bit and setting another. Leaving does not lower the bounds;
// the next search that they mislead does.
type index struct {
	slots  int
	stride int     // of a row: a score and the room of each resource
	steps  float64 // the levels that lie between empty and full
	lanes  []lane
}

type lane struct {
	nodes    int
	occupied levelSet
	buckets  []*bucket // by level, made on first use
}

const (
	wordsPerBlock = 32
	slotsPerBlock = 64 * wordsPerBlock
)

type bucket struct {
	slotSet
	// bounds has a row for the bucket and then, where there are several blocks, one for each.
	bounds []cluster.Amount
}

func newIndex(slots, resources int) index {
	// More levels keep the buckets of a large group small, but each takes a bit for every node.
	levels := min(max(slots/64&^63, 256), 2048)
	x := index{slots: max((slots+63)&^63, 64), stride: rowLength(resources), steps: float64(levels - 2), lanes: make([]lane, resources)}
	for j := range x.lanes {
		x.lanes[j] = lane{occupied: make(levelSet, levels/64), buckets: make([]*bucket, levels)}
	}
	return x
}

// levelOf maps a usage to a level, in order. Level 0 is for empty nodes alone.
func (x *index) levelOf(usage float64) int {
	if usage == 0 {
		return 0
	}
	return min(int(usage*x.steps), int(x.steps)) + 1
}

func (x *index) newBucket() *bucket {
	b, rows := &bucket{}, 1
	b.grow(x.slots)
	if len(b.blocks) > 1 {
		rows += len(b.blocks)
	}
	b.bounds = make([]cluster.Amount, rows*x.stride)
	return b
}

func (x *index) blockBound(b *bucket, block int) cluster.Vector {
	return b.bounds[(block+1)*x.stride:][:x.stride]
}

// widen makes bound cover row, or equal it if it is the first.
func widen(bound, row cluster.Vector, first bool) {
	b, r := (*head)(bound), (*head)(row)
	kept := cluster.Amount(math.MaxInt64)
	if first {
		kept = math.MinInt64
	}
	b[0], b[1], b[2], b[3] = max(min(b[0], kept), r[0]), max(min(b[1], kept), r[1]), max(min(b[2], kept), r[2]), max(min(b[3], kept), r[3])
	for j := headLength; j < len(row); j++ {
		bound[j] = max(min(bound[j], kept), row[j])
	}
}

func (x *index) insert(n *node, row cluster.Vector) {
	l, slot := &x.lanes[n.lane], n.slot
	b := l.buckets[n.level]
	if b == nil {
		b = x.newBucket()
		l.buckets[n.level] = b
	}
	block := uint32(slot) / slotsPerBlock
	widen(b.bounds, row, b.nodes == 0)
	if len(b.blocks) > 1 {
		widen(x.blockBound(b, int(block)), row, b.blocks[block] == 0)
	}
	b.add(slot)
	l.nodes++
	l.occupied.add(uint16(n.level))
}

func (x *index) remove(n *node) {
	l, slot := &x.lanes[n.lane], n.slot
	b, word := l.buckets[n.level], uint32(slot)/64
	members, emptied := b.words[word]&^(1<<(uint32(slot)%64)), uint32(0)
	if b.words[word] = members; members == 0 {
		emptied = 1
	}
	b.blocks[word/wordsPerBlock] &^= emptied << (word % wordsPerBlock)
	l.nodes--
	if b.nodes--; b.nodes == 0 {
		l.occupied.drop(uint16(n.level))
	}
}

// A slotSet is some nodes of a group.
type slotSet struct {
	nodes  int
	words  []uint64 // a bit for each slot
	blocks []uint32 // a bit for each word that is not 0
}

// grow makes room for that many slots, a multiple of 64.
func (s *slotSet) grow(slots int) {
	s.words = append(s.words, make([]uint64, slots/64-len(s.words))...)
	s.blocks = append(s.blocks, make([]uint32, (slots+slotsPerBlock-1)/slotsPerBlock-len(s.blocks))...)
}

func (s *slotSet) add(slot int32) {
	word := uint32(slot) / 64
	s.nodes++
	s.words[word] |= 1 << (uint32(slot) % 64)
	s.blocks[word/wordsPerBlock] |= 1 << (word % wordsPerBlock)
}

// slotsOf yields the members of a block that are also among the others, if any are given, lowest first.
func (s *slotSet) slotsOf(block int, among *slotSet) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		words := s.blocks[block]
		if among != nil {
			words &= among.blocks[block]
		}
		for ; words != 0; words &= words - 1 {
			word := block*wordsPerBlock + bits.TrailingZeros32(words)
			members := s.words[word]
			if among != nil {
				members &= among.words[word]
			}
			for ; members != 0; members &= members - 1 {
				if !yield(int32(word*64 + bits.TrailingZeros64(members))) {
					return
				}
			}
		}
	}
}

// A levelSet has a bit for each level.
type levelSet []uint64

func (s levelSet) add(level uint16)  { s[level/64] |= 1 << (level % 64) }
func (s levelSet) drop(level uint16) { s[level/64] &^= 1 << (level % 64) }

// atMost returns the highest member up to level, or -1.
func (s levelSet) atMost(level int) int {
	for ; level >= 0; level = level&^63 - 1 {
		if word := s[level>>6] << (63 - level&63); word != 0 {
			return level - bits.LeadingZeros64(word)
		}
	}
	return -1
}

// atLeast returns the lowest member from level on, or math.MaxInt.
func (s levelSet) atLeast(level int) int {
	for ; level < 64*len(s); level = level | 63 + 1 {
		if word := s[level>>6] >> (level & 63); word != 0 {
			return level + bits.TrailingZeros64(word)
		}
	}
	return math.MaxInt
}
