package plan

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

const (
	rollOuts = 20
	// mostPlayed bounds the waiting workloads that a roll-out plays one by one, and the arrivals that it adds.
	mostPlayed = 200
)

// An Estimate is when a waiting workload starts: the median, and the time that nine in ten should meet.
// Either is cluster.Forever where it waits for workloads that are not meant to end.
type Estimate struct{ Expected, Latest cluster.Millis }

// Estimates plays the cohort forward under Decide, with lifetimes drawn from their distributions, and with the recent
// arrivals coming again at their recent rate. Preemptions are not played. It returns nil if ctx ends.
func (s *State) Estimates(ctx context.Context, recent []*Workload, random *rand.Rand) map[string]Estimate {
	order := slices.Clone(s.Waiting)
	for _, w := range order {
		w.gapRank = s.ranks(w).gap
	}
	slices.SortFunc(order, byGapRank)
	played := order[:min(len(order), mostPlayed)]
	starts := make([][rollOuts]cluster.Millis, len(order))
	for k := range rollOuts {
		if ctx.Err() != nil {
			return nil
		}
		last := s.Now
		for i, start := range s.rollOut(played, recent, random) {
			starts[i][k] = start
			if start < cluster.Forever {
				last = max(last, start)
			}
		}
		// The rest of a long queue follows as fast as the whole cohort does its work.
		for i, w := range order[len(played):] {
			last = min(last+cluster.Millis(s.Share(w)*float64(w.lifetime.Quantile(random.Float64()))), cluster.Forever)
			starts[len(played)+i][k] = last
		}
	}
	estimates := make(map[string]Estimate, len(order))
	for i, w := range order {
		slices.Sort(starts[i][:])
		estimates[w.ID] = Estimate{Expected: starts[i][rollOuts/2], Latest: starts[i][rollOuts*9/10]}
	}
	return estimates
}

// rollOut returns when each of those workloads starts in one possible future.
func (s *State) rollOut(waiting, recent []*Workload, random *rand.Rand) []cluster.Millis {
	future := *s
	future.Running, future.Waiting = slices.Clone(s.Running), nil
	ends, places := map[*Workload]cluster.Millis{}, map[*Workload]int{}
	for _, w := range s.Running {
		ends[w] = w.endAt(s.Now, random.Float64())
	}
	for i, w := range waiting {
		twin := *w
		twin.Refused = false
		future.Waiting, places[&twin] = append(future.Waiting, &twin), i
	}
	starts, arrivals := slices.Repeat([]cluster.Millis{cluster.Forever}, len(waiting)), s.arrivals(recent, random)
	for len(places) > 0 && future.Now < cluster.Forever {
		for len(arrivals) > 0 && arrivals[0].Arrival <= future.Now {
			future.Waiting, arrivals = append(future.Waiting, arrivals[0]), arrivals[1:]
		}
		future.Running = slices.DeleteFunc(future.Running, func(w *Workload) bool { return ends[w] <= future.Now })
		future.Decide()
		for _, w := range future.StartDecided() {
			ends[w] = max(future.Now+1, w.endAt(future.Now, random.Float64()))
			if i, isAsked := places[w]; isAsked {
				starts[i] = future.Now
				delete(places, w)
			}
		}
		next := future.WakeAt()
		for _, w := range future.Running {
			next = min(next, ends[w])
		}
		if len(arrivals) > 0 {
			next = min(next, arrivals[0].Arrival)
		}
		future.Now = next
	}
	return starts
}

// arrivals draws from the recent ones, which must be in order of arrival. Load comes in bursts, so each future has
// the rate of the latest few, or of more, and keeps it up for as long as it has lasted so far.
func (s *State) arrivals(recent []*Workload, random *rand.Rand) (drawn []*Workload) {
	if len(recent) == 0 {
		return nil
	}
	for _, w := range recent[len(recent)-1-random.IntN(min(len(recent), mostPlayed)):] {
		twin := *w
		twin.ID, twin.Arrival, twin.HeldSince, twin.Boost, twin.Refused = "after "+w.ID, 2*s.Now-w.Arrival+1, 0, 0, false
		drawn = append(drawn, &twin)
	}
	slices.Reverse(drawn)
	return drawn
}

// StartDecided moves the workloads that Decide has started among those that run, and returns them.
func (s *State) StartDecided() []*Workload {
	before := len(s.Running)
	s.Waiting = slices.DeleteFunc(s.Waiting, func(w *Workload) bool {
		if w.Verdict == Start {
			s.Running = append(s.Running, w)
		}
		return w.Verdict == Start
	})
	return s.Running[before:]
}

// WakeAt returns when a hold runs out, or cluster.Forever. It follows a Decide.
func (s *State) WakeAt() cluster.Millis {
	at := cluster.Forever
	for _, w := range s.Waiting {
		if w.Verdict.IsHeld() {
			at = min(at, max(w.HeldSince+s.MaxHold, s.Now+1))
		}
	}
	return at
}

// Copy returns a state that shares nothing with s that either changes.
func (s *State) Copy() *State {
	twins := func(all []*Workload) (copies []*Workload) {
		for _, w := range all {
			copies = append(copies, new(*w))
		}
		return copies
	}
	twin := *s
	twin.Running, twin.Waiting = twins(s.Running), twins(s.Waiting)
	if s.Brief != nil {
		twin.Brief = new(*s.Brief)
	}
	return &twin
}
