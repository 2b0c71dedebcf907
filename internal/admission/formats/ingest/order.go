package ingest

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"math/bits"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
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

type arrivalOfRow struct {
	arrival cluster.Millis
	row     int
}

// replayOrder sorts by arrival, with ties in the file's order. It is nil for a sorted file.
func (b *builder) replayOrder() []arrivalOfRow {
	sorted := true
	for i := 1; i < b.rows && sorted; i++ {
		sorted = b.at(i-1).arrival <= b.at(i).arrival
	}
	if sorted {
		return nil
	}
	order := make([]arrivalOfRow, b.rows)
	for i := range order {
		order[i] = arrivalOfRow{b.at(i).arrival, i}
	}
	slices.SortFunc(order, func(x, y arrivalOfRow) int { return cmp.Or(cmp.Compare(x.arrival, y.arrival), x.row-y.row) })
	return order
}
