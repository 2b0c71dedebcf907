package share

import (
	"sort"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// HowManyWithinBounds returns how many requests like r, up to most, its customer's quotas and limits would let start.
// r has one set.
func (b *Book) HowManyWithinBounds(r *cluster.Request, most int) int {
	if !b.HasBounds() {
		return most
	}
	for a := b.Open(r); a != nil; a = a.parent {
		if a.maxRunning > 0 {
			most = min(most, max(a.maxRunning-a.running.requests-a.pledged.requests, 0))
		}
	}
	return sort.Search(most, func(fewer int) bool {
		all := *r
		all.Count = (fewer + 1) * r.Count
		return b.Check(&all, false).Of != nil
	})
}
