package queue

import (
	"cmp"
	"iter"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// ends keeps the running requests in order of their believed end. It costs nothing until somebody waits.
type ends struct {
	following bool
	sorted    []end
	byID      []end
}

type end struct {
	at cluster.Millis // the start, for one that declares no lifetime
	id place.AllocationID
}

func compareEnds(a, b end) int {
	if a.at != b.at {
		return cmp.Compare(a.at, b.at)
	}
	return cmp.Compare(a.id, b.id)
}

// followEnds starts to keep the ends, unless that has begun.
func (q *Queue) followEnds(now cluster.Millis) {
	s := &q.ends
	if s.following {
		return
	}
	s.following = true
	for id, a := range q.Fleet.Allocations() {
		s.sorted = append(s.sorted, s.note(id, a.Start+q.believedLifetime(now, a.Request)))
	}
	slices.SortFunc(s.sorted, compareEnds)
}

func (s *ends) note(id place.AllocationID, at cluster.Millis) end {
	for int(id) >= len(s.byID) {
		s.byID = append(s.byID, end{})
	}
	s.byID[id] = end{at: at, id: id}
	return s.byID[id]
}

func (s *ends) add(id place.AllocationID, at cluster.Millis) {
	e := s.note(id, at)
	i, _ := slices.BinarySearchFunc(s.sorted, e, compareEnds)
	s.sorted = slices.Insert(s.sorted, i, e)
}

func (s *ends) remove(id place.AllocationID) {
	if int(id) < len(s.byID) {
		if i, found := slices.BinarySearchFunc(s.sorted, s.byID[id], compareEnds); found {
			s.sorted = slices.Delete(s.sorted, i, i+1)
		}
	}
}

// soonestFirst yields each allocation with when it is expected to end. One that has outrun its declared
// lifetime, or has none, is expected to go on for as long again, unless overruns are ignored.
func (s *ends) soonestFirst(now cluster.Millis, ignoreOverruns func(place.AllocationID) bool) iter.Seq2[place.AllocationID, cluster.Millis] {
	return func(yield func(place.AllocationID, cluster.Millis) bool) {
		ahead, _ := slices.BinarySearchFunc(s.sorted, end{at: now + 1, id: place.NoAllocation}, compareEnds)
		for behind := ahead - 1; ; {
			next := end{at: cluster.Forever}
			if behind >= 0 {
				next = s.sorted[behind]
				if next.at = 2*now - next.at; ignoreOverruns(next.id) {
					next.at = now
				}
			}
			if ahead < len(s.sorted) && s.sorted[ahead].at < next.at {
				next = s.sorted[ahead]
				ahead++
			} else {
				behind--
			}
			if next.at >= cluster.Forever || !yield(next.id, next.at) {
				return
			}
		}
	}
}
