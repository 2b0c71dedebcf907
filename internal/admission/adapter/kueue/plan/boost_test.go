package plan

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/usher/usher/internal/testrun"
)

// boost applies Boosts, and returns how many writes that takes.
func (r *rig) boost(priorities ...int64) (writes int) {
	boosts := r.Boosts(r.Waiting, priorities)
	for _, w := range r.Waiting {
		if w.Boost != boosts[w] {
			w.Boost, writes = boosts[w], writes+1
		}
	}
	return writes
}

func TestBoostsOrderEachClassAndCrossNone(t *testing.T) {
	testrun.Property(t, func(rt *rapid.T) {
		draw := func(most int) int { return rapid.IntRange(0, most).Draw(rt, "") }
		r, priorities := newRig(t, 4), []int64{-5, 0, 1, 4, 100, 1_000_000}
		for step := range 80 {
			r.submit(fmt.Sprint(step), 0, 1, minute<<draw(10)).Priority = priorities[draw(len(priorities)-1)]
			if draw(3) == 0 {
				r.Waiting = slices.Delete(slices.SortedFunc(slices.Values(r.Waiting), byKueuesOrder), 0, 1)
			}
			r.Now += minute
			r.boost(priorities...)
			ushers, kueues := slices.SortedFunc(slices.Values(r.Waiting), byGapRank), slices.SortedFunc(slices.Values(r.Waiting), byKueuesOrder)
			for i, w := range kueues {
				next := slices.Index(priorities, w.Priority) + 1
				if w.Boost < 0 || w.Boost > MaxBoost || next < len(priorities) && w.Priority+w.Boost >= priorities[next] {
					rt.Fatalf("a priority of %d is boosted by %d", w.Priority, w.Boost)
				}
				if w.Boost > 0 && ushers[i] != w {
					rt.Fatalf("Kueue has the order %s, and usher %s", idsOf(kueues), idsOf(ushers))
				}
			}
			if writes := r.boost(priorities...); writes > 0 {
				rt.Fatalf("%d boosts change though nothing else has", writes)
			}
		}
	})
}

func TestALongQueueTakesFewBoosts(t *testing.T) {
	const waiting, steps = 500, 200
	r := newRig(t, 4)
	for i := range waiting {
		r.submit(fmt.Sprint(i), 0, 1, minute<<(i*7%10))
	}
	if writes := r.boost(0); writes != MostBoosted {
		t.Fatalf("%d are boosted", writes)
	}
	writes := 0
	for i := range steps {
		r.Waiting = slices.SortedFunc(slices.Values(r.Waiting), byKueuesOrder)[1:]
		r.submit(fmt.Sprint(waiting+i), 0, 1, minute<<(i*7%10))
		writes += r.boost(0)
	}
	if writes > 4*steps {
		t.Errorf("%d admissions took %d writes", steps, writes)
	}
}

func TestNoBoostWhereItWouldCountInAPreemption(t *testing.T) {
	for q, isSafe := range map[*Queue]bool{
		{}:                                     true,
		{Preemption: Preemption{Reclaim: Any}}: true,
		{Preemption: Preemption{Reclaim: Any}, Strict: true}:             false,
		{Preemption: Preemption{Reclaim: LowerPriority}}:                 false,
		{Preemption: Preemption{Reclaim: Any, WhileBorrowing: true}}:     false,
		{Preemption: Preemption{WithinQueue: LowerPriority}}:             false,
		{Preemption: Preemption{WithinQueue: LowerOrNewerEqualPriority}}: false,
	} {
		q.Parent = &Node{}
		c := NewCohort([]*Queue{{Node: Node{Parent: q.Parent}}, q})
		if (c.WhyNoBoost() == "") != isSafe || (c.WhyNoHold() != "") != (q.Preemption.WithinQueue == LowerOrNewerEqualPriority) {
			t.Errorf("%+v: no boost since %q, no hold since %q", q.Preemption, c.WhyNoBoost(), c.WhyNoHold())
		}
	}
}
