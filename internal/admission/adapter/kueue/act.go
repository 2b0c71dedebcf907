package kueue

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/usher/usher/internal/admission/adapter/kueue/plan"
)

const (
	// A workload that has fitted for so long, and that Kueue has not admitted, waits for something that usher does not
	// model, such as topology. It is given less time once Kueue has said that it has tried.
	stuckAfter, stuckAfterTry = 30 * time.Second, 5 * time.Second
)

// act decides for each cohort, and makes the writes that follow.
func (c *controller) act(on features) {
	c.activateChecks(on)
	priorities := c.gather(on)
	for _, s := range c.states {
		c.reportLimits(s, on)
		if len(s.Waiting) > 0 {
			c.decide(s, on, priorities)
		}
	}
	for _, t := range c.tracked {
		c.open(t)
		c.answerCheck(t)
		c.annotate(t)
	}
}

// gather sorts the workloads into their cohorts, and returns all priorities in rising order.
func (c *controller) gather(on features) (priorities []int64) {
	now := c.now()
	for _, s := range c.states {
		s.Now, s.Running, s.Waiting, s.members = now, nil, nil, map[*plan.Workload]*tracked{}
		s.FavoursBrief = on.gate && c.favoursBrief()
	}
	priorities = slices.Clone(c.setup.priorities)
	for _, t := range c.tracked {
		t.isPlanned, t.boost = false, 0
		if t.queue == nil {
			continue
		}
		s, p := c.states[t.queue.cohort.name], &t.planned
		if !slices.Contains(priorities, p.Priority) {
			priorities = append(priorities, p.Priority)
		}
		switch {
		case t.phase == running:
			s.Running = append(s.Running, p)
		case c.whyNotPlanned(t) == "":
			p.Lever, t.isPlanned = c.leverOf(t, on), true
			p.Refused = p.Refused && p.Lever == plan.Gate
			s.Waiting, s.members[p] = append(s.Waiting, p), t
		}
	}
	slices.Sort(priorities)
	return priorities
}

// whyNotPlanned says what a waiting workload waits for, if that is neither quota nor usher.
func (c *controller) whyNotPlanned(t *tracked) string {
	switch _, isOpen := c.setup.queueOf(t.workload); {
	case t.hasOtherGates():
		return "another controller's admission gate"
	case time.Now().Before(t.requeueAt) && !t.holdsQuota(), t.isEvicted() && t.holdsQuota(),
		len(t.checksIn(checkRetry, c.setup.checks)) > 0:
		return "the end of its back-off"
	case t.holdsQuota():
		return ""
	case !isOpen:
		return "its queue, which is stopped or inactive"
	case t.queue.cohort.IsTooLarge(&t.planned):
		return "more quota than its queue can ever have"
	case t.stuck:
		return "something other than quota; see its condition QuotaReserved"
	}
	return ""
}

func (c *controller) leverOf(t *tracked, on features) plan.Lever {
	switch lever := c.leverOfNew(t.queue, on); {
	case t.holdsQuota():
		return plan.AtCheck
	case lever == plan.Gate && (!t.isGated() || t.letGo):
		return plan.NoLever
	default:
		return lever
	}
}

func (c *controller) leverOfNew(q *queue, on features) plan.Lever {
	switch {
	case q.cohort.whyNoHold != "":
		return plan.NoLever
	case on.gate:
		return plan.Gate
	// A check runs after Kueue has preempted for a workload, which would then have been for nothing.
	case q.hasUshersCheck && !q.Preempts():
		return plan.Check
	}
	return plan.NoLever
}

func (c *controller) decide(s *cohortState, on features, priorities []int64) {
	s.Decide()
	for _, w := range s.Preemptors() {
		s.members[w].letGo = true
	}
	var seenByKueue []*plan.Workload
	anyParked := c.park(s, on)
	for w, t := range s.members {
		switch {
		case w.Verdict != plan.Start || w.Lever == plan.AtCheck || anyParked:
			t.fitsSince = time.Time{}
		case t.fitsSince.IsZero():
			t.fitsSince = time.Now()
		default:
			since := time.Since(t.fitsSince)
			t.stuck = since > stuckAfter || t.tried && since > stuckAfterTry
		}
		// One that usher has just let go starts at once, and needs no boost.
		if (w.Lever == plan.NoLever || w.Lever == plan.Check) && !t.isGated() && t.foreignBoost == 0 {
			if w.Verdict == plan.Start {
				t.boost = t.ownBoost
			} else {
				seenByKueue = append(seenByKueue, w)
			}
		}
	}
	if !on.boost || s.cohort.whyNoBoost != "" {
		for _, t := range s.members {
			t.boost = 0
		}
		return
	}
	for w, boost := range s.Boosts(seenByKueue, priorities) {
		s.members[w].boost = boost
	}
}

// open takes the gate off a workload whose turn has come, and off any that usher has no plan for.
func (c *controller) open(t *tracked) {
	if !t.isGated() {
		return
	}
	waitsItsTurn := t.isPlanned && t.planned.Lever == plan.Gate && t.planned.Verdict != plan.Start
	// While another gate holds it, usher's costs nothing, and could not be put back.
	isHeldAnyway := t.phase == waiting && t.hasOtherGates()
	t.letGo = t.letGo || !waitsItsTurn && !isHeldAnyway
	if t.letGo {
		isRepeat := !t.ungating.at.IsZero()
		c.writer.send(&t.ungating, "", ungate(t.workload, isRepeat))
	}
}

// reportLimits says what usher cannot do in a cohort, and why, whenever that changes.
func (c *controller) reportLimits(s *cohortState, on features) {
	var limits []string
	if why := s.cohort.whyNoHold; why != "" {
		limits = append(limits, fmt.Sprintf("usher holds no workload and keeps no room, since %s", why))
	}
	if why := s.cohort.whyNoBoost; why != "" && on.boost {
		limits = append(limits, fmt.Sprintf("usher boosts no workload, since %s", why))
	}
	if said := strings.Join(limits, "; "); said != s.limits {
		s.limits = said
		if said != "" {
			c.log.Info(said, "in", s.cohort.name)
		}
	}
}
