package queue

import (
	"cmp"
	"iter"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
)

// ends keeps the running requests in order of their believed end. It costs nothing until somebody waits.
type ends struct {
	following bool
	sorted    []end
	byLease   []end
}

type end struct {
	at    cluster.Millis // the start, for one that declares no lifetime
	lease engine.Lease
}

func compareEnds(a, b end) int {
	if a.at != b.at {
		return cmp.Compare(a.at, b.at)
	}
	return cmp.Compare(a.lease, b.lease)
}

func (s *ends) follow(e *engine.Engine, lifetimeOf func(*cluster.Request) cluster.Millis) {
	if s.following {
		return
	}
	s.following = true
	for lease, running := range e.Running() {
		s.sorted = append(s.sorted, s.note(lease, running.Start+lifetimeOf(running.Request)))
	}
	slices.SortFunc(s.sorted, compareEnds)
}

func (s *ends) note(lease engine.Lease, at cluster.Millis) end {
	for int(lease) >= len(s.byLease) {
		s.byLease = append(s.byLease, end{})
	}
	s.byLease[lease] = end{at: at, lease: lease}
	return s.byLease[lease]
}

func (s *ends) add(lease engine.Lease, at cluster.Millis) {
	if s.following {
		e := s.note(lease, at)
		if i, found := slices.BinarySearchFunc(s.sorted, e, compareEnds); !found {
			s.sorted = slices.Insert(s.sorted, i, e)
		}
	}
}

func (s *ends) remove(lease engine.Lease) {
	if int(lease) < len(s.byLease) {
		if i, found := slices.BinarySearchFunc(s.sorted, s.byLease[lease], compareEnds); found {
			s.sorted = slices.Delete(s.sorted, i, i+1)
		}
	}
}

// soonestFirst yields each lease with when it is expected to end. One that has outrun its declared
// lifetime, or has none, is expected to go on for as long again, unless overruns are ignored.
func (s *ends) soonestFirst(now cluster.Millis, ignoreOverruns func(engine.Lease) bool) iter.Seq2[engine.Lease, cluster.Millis] {
	return func(yield func(engine.Lease, cluster.Millis) bool) {
		ahead, _ := slices.BinarySearchFunc(s.sorted, end{at: now + 1, lease: engine.NoLease}, compareEnds)
		for behind := ahead - 1; ; {
			next := end{at: cluster.Forever}
			if behind >= 0 {
				next = s.sorted[behind]
				if next.at = 2*now - next.at; ignoreOverruns(next.lease) {
					next.at = now
				}
			}
			if ahead < len(s.sorted) && s.sorted[ahead].at < next.at {
				next = s.sorted[ahead]
				ahead++
			} else {
				behind--
			}
			if next.at >= cluster.Forever || !yield(next.lease, next.at) {
				return
			}
		}
	}
}
