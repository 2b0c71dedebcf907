package kueue

import (
	"time"

	"github.com/usher/usher/internal/admission/adapter/kueue/plan"
)

// Where Kueue's admission gate is off, usher keeps room for a large workload through an AdmissionCheck.
//
// A check runs once a workload has its quota. usher leaves it Pending for one that would delay the large one, which
// parks that quota where it can be had back at any time. Once the large one would fit, Retry has Kueue evict those
// that are parked. That takes three writes, for what Kueue v0.17 does with requeueAfterSeconds:
//
//  1. Retry with no delay. With one, the workload would keep its quota until the delay was over.
//  2. Once it is evicted, Retry with a delay. Without one, it would have its quota back before Kueue, which does so once
//     a second, next looked at the large one. If Kueue is quicker than this write, usher begins again.
//  3. Pending. Kueue resets a check only as it evicts, and never admits a workload that has one in Retry.

// sentBackFor is the delay.
const sentBackFor = 10 * time.Second

// activateChecks also says in each of usher's AdmissionChecks what is missing.
func (c *controller) activateChecks(on features) {
	message := on.missing()
	if on.gate {
		message = "usher holds workloads by the admission gate, so this check passes all of them."
	}
	for name := range c.setup.checks {
		if check := c.caches.checks.find(name); check != nil {
			c.writer.sendOnce(activate(check, message), check.ResourceVersion)
		}
	}
}

// park follows a Decide. It passes all that wait at the check but those that must, and reports whether there are any such.
func (c *controller) park(s *cohortState, on features) (anyParked bool) {
	s.holderFits = false
	for w, t := range s.members {
		if w.Lever == plan.AtCheck && (w.Verdict != plan.ForLarge || c.leverOfNew(t.queue, on) != plan.Check) {
			w.Verdict = plan.Start
		}
		anyParked = anyParked || w.Lever == plan.AtCheck && w.Verdict != plan.Start
		s.holderFits = s.holderFits || w.ID == s.Holder && w.Verdict == plan.Start && w.Lever != plan.AtCheck
	}
	return anyParked
}

func (c *controller) answerCheck(t *tracked) {
	if len(t.checks) == 0 {
		return
	}
	pending, retried := t.checksIn(checkPending, c.setup.checks), t.checksIn(checkRetry, c.setup.checks)
	message := "It waits for " + waitsFor[plan.ForLarge]
	t.sentBack = t.sentBack && time.Now().After(t.requeueAt) && time.Since(t.answering.at) < repeatAfter
	var next *write
	switch {
	case t.isEvicted() && len(retried) > 0 && !t.sentBack:
		next = setChecks(t.workload, retried, checkPending, message)
	case t.isEvicted() && len(pending) > 0 && t.sentBack:
		next = backOff(t.workload, pending, message, sentBackFor)
	case t.isEvicted() || !t.holdsQuota() || len(pending) == 0:
	case !t.isPlanned || t.planned.Verdict == plan.Start:
		next = setChecks(t.workload, pending, checkReady, "usher keeps no room from this workload")
	case c.states[t.queue.cohort.name].holderFits:
		next, t.sentBack = setChecks(t.workload, pending, checkRetry, message), true
	}
	if next != nil {
		c.writer.send(&t.answering, t.ResourceVersion, next)
	}
}
