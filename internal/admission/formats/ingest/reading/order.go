package reading

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"math/bits"
	"slices"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// checkIDs finds a repeat with a table of row numbers, a tenth the size of a map of ids.
// The bits that a row's number does not need hold part of its id's hash, so that few other ids are looked at.
func (b *Builder) checkIDs(rows []*Entry) error {
	slots := make([]uint32, 1<<bits.Len(uint(len(rows)+len(rows)/2)))
	seed, mask := maphash.MakeSeed(), uint32(len(slots)-1)
	for i, e := range rows {
		hash := uint32(maphash.String(seed, e.ID))
		slot, tag := hash&mask, hash&^mask
		for ; slots[slot] != 0; slot = (slot + 1) & mask {
			if other := slots[slot]&mask - 1; slots[slot]&^mask == tag && rows[other].ID == e.ID {
				return b.repeatedID(rows[other], e, "")
			}
		}
		slots[slot] = tag | uint32(i+1)
	}
	return nil
}

func (b *Builder) repeatedID(first, again *Entry, otherFix string) error {
	return fault.At(b.Summary.File, again.Line, fmt.Sprintf("id %s is repeated from line %d", spelling.Quote(again.ID), first.Line),
		"give each request an id of its own"+otherFix)
}

// sortByArrival keeps ties in the file's order.
func sortByArrival(rows []*Entry) {
	byArrival := func(x, y *Entry) int { return cmp.Or(cmp.Compare(x.Arrival, y.Arrival), cmp.Compare(x.row, y.row)) }
	if !slices.IsSortedFunc(rows, byArrival) {
		slices.SortFunc(rows, byArrival)
	}
}
