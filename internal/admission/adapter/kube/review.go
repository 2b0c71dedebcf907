package kube

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// The service knows whom to admit to the room that there is. It does not know that kube-scheduler can make room by
// preempting, or an autoscaler by adding a node. A review finds the waiting pods for which that could happen, and
// lets them through: holding them would make the cluster worse than it is without usher.

const (
	// Reviews are at least leastReviewGap apart, and take no more than one part in reviewShare of the loop's time.
	leastReviewGap, reviewShare = 200 * time.Millisecond, 20
	// reviewEvery is for what changes with time alone.
	reviewEvery = 30 * time.Second
	// serviceWait is how long a Job waits to run whole where services would have to shrink for that.
	serviceWait = 10 * time.Minute
	// retriesOfAKind bounds the pods of one kind, refused or over their bounds, that are put to the service again in one review.
	retriesOfAKind = 16
)

// An exit is why a claim goes on without being admitted.
type exit struct {
	why string
	how parting
	// makesRoom is true where the claim would add to what its namespace runs, in room that usher has not handed out.
	makesRoom bool
}

// A parting says whether pods that are let through still count as a gang.
type parting bool

const together, apart parting = true, false

func newExit(how parting, format string, args ...any) *exit {
	return &exit{why: fmt.Sprintf(format, args...), how: how}
}

// A reviewer paces the reviews.
type reviewer struct {
	stirred      bool // something has changed since the last
	last, notYet time.Time
	timer        *time.Timer
}

// reviewIfDue must follow the service's answers, so that it meets only those for whom the service has no room.
func (ctl *controller) reviewIfDue() {
	r, now := &ctl.reviewer, time.Now()
	if len(ctl.waiting) == 0 {
		return
	}
	due := r.last.Add(reviewEvery)
	if r.stirred {
		due = r.notYet
	}
	if !now.Before(due) {
		ctl.review()
		r.stirred, r.last, due = false, now, now.Add(reviewEvery)
		r.notYet = now.Add(max(leastReviewGap, reviewShare*time.Since(now)))
	}
	ctl.inbox.postAt(&r.timer, due, update{})
}

func (ctl *controller) review() {
	maps.DeleteFunc(ctl.waiting, func(c *claim, _ bool) bool { return c.asker() == nil || c.lead != nil })
	claims := slices.SortedFunc(maps.Keys(ctl.waiting), func(a, b *claim) int {
		return cmp.Or(cmp.Compare(b.members[0].priority, a.members[0].priority), compareClaims(a, b))
	})
	type retryKey struct {
		podKind
		namespace, typeName string
		copies              int
		pricePerHour        float64
	}
	s, quotaAhead, retries := ctl.takeCensus(), map[string]quotaAmounts{}, map[retryKey]int{}
	for _, c := range claims {
		m := c.members[0]
		if m.job != nil {
			c.exit = cmp.Or(ctl.reviewQuota(m, quotaAhead), ctl.findQuotaExit(s, m))
		}
		if c.exit == nil && !m.isHeldBack() {
			c.exit = ctl.findExit(s, c)
		}
		if c.exit != nil {
			s.unplaced[kindOf(m)] += c.copies()
			s.replacements[m.lineage] += c.copies()
			s.inFlight[m.Namespace] = s.inFlight[m.Namespace] || c.exit.makesRoom
			ctl.touch(c)
		} else if c.refused || c.overBounds {
			key := retryKey{kindOf(m), m.Namespace, m.wish.typeName, c.copies(), *cmp.Or(m.wish.pricePerHour, new(0.0))}
			retries[key]++
			if retries[key] <= retriesOfAKind {
				ctl.touch(c)
			}
		}
	}
}

// findExit returns nil for a claim that should go on waiting.
func (ctl *controller) findExit(s *census, c *claim) *exit {
	for _, part := range c.parts() {
		if part.asker() == nil {
			return nil // the cohort is about to be made afresh
		}
		if m := part.members[0]; s.count(m, noneStay, 1) == 0 {
			return newExit(apart, "%s", s.whyNoNode(m))
		}
	}
	m, copies := c.members[0], c.copies()
	// The service counts a pod against its namespace's bounds only once it is placed, so those go one claim at a time.
	mayGrow := !c.overBounds && (!s.inFlight[m.Namespace] || !isBounded(ctl.Config.Site, m.Namespace))
	switch {
	case m.job != nil && s.count(m, noneStay, copies) < copies:
		return newExit(apart, "even the empty cluster cannot hold its %d pods at once", copies)
	case m.revision != "" && len(c.otherSets) == 0 && s.replaces(m, copies):
		return newExit(together, "it replaces another pod of %s", m.lineage.name)
	case mayGrow && s.couldPreempt(c):
		return &exit{"it could preempt pods of a lower priority", together, true}
	case mayGrow && ctl.scaling().canGrow && !s.stuck[kindOf(m)]:
		return &exit{"an autoscaler may add a node for it", apart, true}
	case m.job != nil && copies > 1 && time.Since(c.since) > serviceWait && s.count(m, servicesStay, copies) < copies:
		return newExit(apart, "beside the pods that may never end, the cluster cannot hold its %d pods at once", copies)
	default:
		return nil
	}
}

// isBounded reports whether a customer, or one above it, has a quota or a limit.
func isBounded(site *cluster.Site, name string) bool {
	if site == nil || name == "" {
		return false
	}
	c := site.Others
	if i := slices.IndexFunc(site.Customers, func(c cluster.Customer) bool { return c.Name == name }); i >= 0 {
		c = &site.Customers[i]
	}
	return c != nil && (len(c.Quota)+len(c.Limit)+c.MaxRunning > 0 || c.Parent != name && isBounded(site, c.Parent))
}

// obviousExit is findExit for what needs no census. Such a claim is not submitted.
func (ctl *controller) obviousExit(c *claim) *exit {
	for _, part := range c.parts() {
		m := part.asker()
		if m == nil {
			return nil
		}
		switch owner, resource := ctl.jobs[m.owner], ctl.classes.resources.unknown(m.shape.amounts); {
		case m.asked.kueue || owner != nil && owner.kueue || m.job != nil && m.job.kueue:
			return newExit(apart, "Kueue manages it")
		case m.job != nil && !m.job.isHeld:
			return newExit(apart, "it is no longer for usher to admit whole")
		case resource != "":
			return newExit(apart, "no node has %s", resource)
		}
	}
	return nil
}

// letThrough sends a claim's pods on with no seat. Their request keeps its place in the queue, so that room which
// comes free goes to no lesser one, and it starts when they are bound.
func (ctl *controller) letThrough(c *claim, e *exit) {
	var members []*member
	for _, part := range c.parts() {
		members = append(members, part.members...)
	}
	first, outcome := members[0], "it is left to kube-scheduler"
	if gr := ctl.groupOf(first); gr != nil && gr.pending == c && (e.how == apart || len(c.otherSets) > 0) {
		ctl.dissolve(gr)
	}
	if first.job != nil && e.how == apart {
		first.run.released, outcome = true, "its pods are decided one by one"
	}
	for _, m := range members {
		m.passedAt = time.Now()
		if !m.admitted {
			ctl.admit(m.claim, nil)
		}
		ctl.touch(m.claim)
		ctl.tell(m, noticef(letThrough, "%s, so %s", e.why, outcome))
	}
	for _, v := range ctl.vacancies[first.lineage] {
		v.awaitedUntil = v.CreationTimestamp.Add(vacancyTime + longestSchedulerBackoff)
	}
}
