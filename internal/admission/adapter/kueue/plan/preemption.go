package plan

import (
	"cmp"
	"slices"
)

// Policy says whom a workload may preempt.
type Policy uint8

// Kueue's policies.
const (
	Never Policy = iota
	LowerPriority
	LowerOrNewerEqualPriority
	Any
)

// Preemption is a ClusterQueue's.
type Preemption struct {
	WithinQueue, Reclaim Policy
	// WhileBorrowing lets it preempt in other queues even where it would be above its own quota.
	WhileBorrowing bool
}

// Preempts reports whether the queue's workloads ever preempt others.
func (q *Queue) Preempts() bool { return q.Preemption != Preemption{} }

// WhyNoBoost says why a boost could cause a preemption in the cohort, or returns "".
//
// Kueue adds the boost to the priority when it looks for victims too, so a boosted workload would preempt those of its
// own class. To boost only the other queues would put them ahead of that one whenever both borrow.
func (c *Cohort) WhyNoBoost() string {
	for _, q := range c.Queues {
		p := q.Preemption
		// Under StrictFIFO only the head may reclaim, and a boost would choose the head.
		if p.WithinQueue != Never || p.WhileBorrowing || p.Reclaim != Never && (p.Reclaim != Any || q.Strict) {
			return "the ClusterQueue " + q.Name + " preempts by priority"
		}
	}
	return ""
}

// WhyNoHold says why usher must hold no workload of the cohort, or returns "".
func (c *Cohort) WhyNoHold() string {
	if c.FairSharing {
		return "Kueue orders it by fair sharing"
	}
	for _, q := range c.Queues {
		// A workload that usher let another pass would preempt that one.
		if q.Preemption.WithinQueue == LowerOrNewerEqualPriority {
			return "the ClusterQueue " + q.Name + " preempts newer workloads"
		}
	}
	return ""
}

// IsTooLarge reports whether w would not fit even if nothing ran.
func (c *Cohort) IsTooLarge(w *Workload) bool { return !make(usage, c.size).fits(w) }

// Preemptors returns the gated workloads that Kueue might admit by preempting others, which it must get to see.
// They come by rank, and no more of them than the victims would make room for. It follows a Decide.
func (s *State) Preemptors() (found []*Workload) {
	byQueue := map[*Queue][]*Workload{}
	for _, w := range s.Waiting {
		if w.Queue.Preempts() && w.Verdict == NoRoom {
			w.gapRank, byQueue[w.Queue] = s.ranks(w).gap, append(byQueue[w.Queue], w)
		}
	}
	if len(byQueue) == 0 {
		return nil
	}
	running := slices.Clone(s.Running)
	for _, w := range s.Waiting {
		if w.Verdict == Start {
			running = append(running, w)
		}
	}
	for _, q := range s.Queues {
		found = append(found, s.preemptorsOf(q, byQueue[q], running)...)
	}
	return found
}

func (c *Cohort) preemptorsOf(q *Queue, blocked, running []*Workload) (found []*Workload) {
	// Within a priority, those that Kueue sees already have the first claim on the victims.
	slices.SortFunc(blocked, func(a, b *Workload) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.Lever, b.Lever), byGapRank(a, b))
	})
	used := c.usageOf(running, nil)
	var (
		within, anywhere usage // without the victims in the queue, and without those in the whole cohort
		claimed          []Use
	)
	for i, w := range blocked {
		if i == 0 || w.Priority != blocked[i-1].Priority {
			isOwnVictim := func(v *Workload) bool { return v.Queue == q && q.Preemption.WithinQueue.allows(w, v) }
			within = c.usageOf(running, func(v *Workload) bool { return !isOwnVictim(v) })
			anywhere = c.usageOf(running, func(v *Workload) bool {
				isReclaimed := v.Queue != q && q.Preemption.Reclaim.allows(w, v) && used.borrows(v.Queue, v.Uses, 0)
				return !isOwnVictim(v) && !isReclaimed
			})
			within.add(q, claimed, 1)
			anywhere.add(q, claimed, 1)
		}
		uses, fits := anywhere.take(w)
		if !fits {
			continue
		}
		if !within.fits(w) && anywhere.borrows(q, uses, 0) && !q.Preemption.WhileBorrowing {
			anywhere.add(q, uses, -1)
			continue
		}
		within.add(q, uses, 1)
		claimed = append(claimed, uses...)
		if w.Lever == Gate {
			found = append(found, w)
		}
	}
	return found
}

func (p Policy) allows(preemptor, victim *Workload) bool {
	return p == Any || p != Never && victim.Priority+victim.Boost < preemptor.Priority+preemptor.Boost
}
