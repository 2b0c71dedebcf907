package queue

import (
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/numeric"
)

func TestEndsComeSoonestFirstHoweverManyRun(t *testing.T) {
	const now = 500
	random, s, running := numeric.Seed(1).Random(), ends{following: true}, map[place.AllocationID]cluster.Millis{}
	for step := range 20_000 {
		// The number that run swells and then dwindles to none, so that blocks are split and merged.
		id := place.AllocationID(random.IntN(1000))
		if _, runs := running[id]; runs {
			s.remove(id)
			delete(running, id)
		} else if step < 10_000 {
			running[id] = cluster.Millis(random.IntN(2 * now))
			s.add(id, running[id])
		}
		if step%100 != 0 {
			continue
		}
		seen, latest := map[place.AllocationID]bool{}, cluster.Millis(0)
		for id, at := range s.soonestFirst(now, func(place.AllocationID) bool { return false }) {
			if want := max(running[id], 2*now-running[id]); at != want || at < latest || seen[id] {
				t.Fatalf("at step %d, %d is to end at %d, want %d and no earlier than %d", step, id, at, want, latest)
			}
			seen[id], latest = true, at
		}
		if len(seen) != len(running) {
			t.Fatalf("at step %d it yields %d of %d", step, len(seen), len(running))
		}
	}
}
