package kueue

import (
	"time"

	"github.com/usher/usher/internal/admission/adapter/kueue/plan"
	"github.com/usher/usher/internal/admission/core/cluster"
)

const (
	// A workload's estimate is written again after rewriteAfter at the soonest, and only if it has moved by a minute
	// and by a share of the time that is left.
	rewriteAfter, notableShare = time.Minute, 0.2

	unknown = "unknown"
)

var waitsFor = map[plan.Verdict]string{
	plan.NoRoom:      "quota",
	plan.Start:       "Kueue to admit it",
	plan.Behind:      "a workload that goes first in its queue",
	plan.ForLarge:    "a larger workload, for which room is kept",
	plan.ForBrief:    "quota beyond the little that is kept for brief workloads",
	plan.ForValuable: "quota beyond what is kept for workloads that pay more",
}

// annotate brings a workload's boost and estimate up to date, as far as the writer's rates allow.
func (c *controller) annotate(t *tracked) {
	has, wanted := t.notes, c.notesOf(t)
	if wanted == has || !t.annotating.isDue(t.ResourceVersion) {
		return
	}
	switch {
	// A boost that is too high may cross into a new class, or count in a preemption, so it does not wait its turn.
	case t.ownBoost != 0 && t.boost == 0 && (t.phase != waiting || t.queue.cohort.whyNoBoost != ""):
	case wanted.boost != has.boost && c.writer.boosts.TryAccept():
	case wanted.boost != has.boost || !c.isNews(t, wanted) || !c.writer.notes.TryAccept():
		return
	}
	t.estimatedAt = time.Now()
	c.writer.send(&t.annotating, t.ResourceVersion, annotate(t.workload, wanted))
}

func (c *controller) notesOf(t *tracked) notes {
	n := notes{boost: boostText(t.boost)}
	switch {
	case t.phase != waiting:
	case !t.isPlanned && !t.sentBack:
		n.expectedStart, n.latestStart, n.waitingFor = unknown, unknown, c.whyNotPlanned(t)
	// A write now would only get in the way of Kueue's own.
	case t.planned.Verdict == plan.Start || t.sentBack || t.estimate == nil:
		n.expectedStart, n.latestStart, n.waitingFor = t.notes.expectedStart, t.notes.latestStart, t.notes.waitingFor
	default:
		n.expectedStart, n.latestStart = timeText(t.estimate.Expected), timeText(t.estimate.Latest)
		n.waitingFor = waitsFor[t.planned.Verdict]
	}
	return n
}

func timeText(at cluster.Millis) string {
	const year9999 = 253_370_764_800 * cluster.Second
	if at >= year9999 {
		return unknown
	}
	return time.UnixMilli(int64(at + cluster.Second - 1)).UTC().Format(time.RFC3339)
}

// isNews reports whether notes differ enough from a workload's present ones to be worth a write.
func (c *controller) isNews(t *tracked, n notes) bool {
	has := t.notes
	if has.waitingFor == "" || n.waitingFor == "" {
		return true
	}
	if time.Since(t.estimatedAt) < rewriteAfter {
		return false
	}
	now := time.UnixMilli(int64(c.now()))
	hasMoved := func(was, is string) bool {
		from, fromErr := time.Parse(time.RFC3339, was)
		to, toErr := time.Parse(time.RFC3339, is)
		if fromErr != nil || toErr != nil {
			return was != is
		}
		return to.Sub(from).Abs() > max(time.Minute, time.Duration(notableShare*float64(to.Sub(now))))
	}
	return has.waitingFor != n.waitingFor || hasMoved(has.expectedStart, n.expectedStart) || hasMoved(has.latestStart, n.latestStart)
}
