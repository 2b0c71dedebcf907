package ingest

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
func (b *builder) checkIDs() error {
	slots := make([]int32, 1<<bits.Len(uint(b.rows+b.rows/2)))
	seed, mask := maphash.MakeSeed(), uint64(len(slots)-1)
	for i := range b.rows {
		e := b.at(i)
		slot := maphash.String(seed, e.id) & mask
		for ; slots[slot] != 0; slot = (slot + 1) & mask {
			if first := b.at(int(slots[slot]) - 1); first.id == e.id {
				return fault.At(b.summary.File, e.line, fmt.Sprintf("id %s is repeated from line %d", spelling.Quote(e.id), first.line),
					"give each request an id of its own")
			}
		}
		slots[slot] = int32(i + 1)
	}
	return nil
}

// replayOrder returns the rows by arrival, with ties in the file's order.
func (b *builder) replayOrder() []*entry {
	rows := make([]*entry, b.rows)
	for i := range rows {
		rows[i] = b.at(i)
	}
	byArrival := func(x, y *entry) int { return cmp.Or(cmp.Compare(x.arrival, y.arrival), cmp.Compare(x.row, y.row)) }
	if !slices.IsSortedFunc(rows, byArrival) {
		slices.SortFunc(rows, byArrival)
	}
	return rows
}
