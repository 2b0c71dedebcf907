package timers

import (
	"cmp"
	"maps"
	"slices"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/numeric"
)

func TestTimersComeInOrderOfTimeAndThenOfPosition(t *testing.T) {
	var q Queue[int]
	random, all, dueAt := numeric.Seed(1).Random(), make([]Timer[int], 200), map[int]cluster.Millis{}
	for i := range all {
		all[i] = Timer[int]{Position: int64(i), Owner: i}
	}
	for range 2000 {
		if i := random.IntN(len(all)); random.IntN(3) == 0 {
			q.Clear(&all[i])
			delete(dueAt, i)
		} else {
			dueAt[i] = cluster.Millis(random.IntN(30))
			q.Set(&all[i], dueAt[i])
		}
	}
	for _, want := range slices.SortedFunc(maps.Keys(dueAt), func(a, b int) int { return cmp.Or(cmp.Compare(dueAt[a], dueAt[b]), a-b) }) {
		if at, got := q.NextAt(), q.TakeNext(); got != want || at != dueAt[want] || all[got].IsSet() {
			t.Fatalf("got %d at %d, want %d at %d", got, at, want, dueAt[want])
		}
	}
	if q.NextAt() != cluster.Forever {
		t.Error("a timer that was cleared is still due")
	}
}
