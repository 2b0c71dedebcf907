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
func (b *Builder) checkIDs(rows []*Entry) error {
	slots := make([]int32, 1<<bits.Len(uint(len(rows)+len(rows)/2)))
	seed, mask := maphash.MakeSeed(), uint64(len(slots)-1)
	for i, e := range rows {
		slot := maphash.String(seed, e.ID) & mask
		for ; slots[slot] != 0; slot = (slot + 1) & mask {
			if first := rows[slots[slot]-1]; first.ID == e.ID {
				return b.repeatedID(first, e, "")
			}
		}
		slots[slot] = int32(i + 1)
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
