package kube

import (
	"cmp"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/mirror"
)

const (
	// The service looks at a cohort of several shapes only when it is called.
	mixedCohortEvery = 5 * time.Second
	longestBackoff   = 30 * time.Second
	// unschedulableTime lets kube-scheduler catch up with room that usher has heard of first.
	unschedulableTime = 5 * time.Second
)

// act applies the service's answer to a claim's pods: it lets them through, or tells them why they wait.
func (ctl *controller) act(c *claim, answers map[string]mirror.Answer) {
	answer, submitted := answers[c.id]
	submitted = submitted && len(c.members) > 0
	parts := c.parts()
	ctl.decide(c, answers, submitted)
	for _, part := range parts {
		takeBackAt := ctl.watchGang(part)
		next := takeBackAt
		for _, m := range slices.Clone(part.members) {
			if m.isAsking() {
				ctl.explain(m, answer, submitted)
				ctl.recount(m)
				next = earlier(next, m.nextLook())
			} else {
				next = earlier(next, ctl.seeThrough(m, takeBackAt))
			}
		}
		if len(part.otherSets) > 0 && answer.Status == ledger.Waiting {
			next = earlier(next, time.Now().Add(mixedCohortEvery))
		}
		ctl.wake(part, next)
		if len(part.members) == 0 && ctl.claims[part.id] == part {
			delete(ctl.claims, part.id)
		}
	}
}

// nextLook returns when a member that waits needs looking at, if nothing changes.
func (m *member) nextLook() time.Time {
	if m.job != nil && m.run.pausedUntil.After(time.Now().Add(-time.Second)) {
		return m.run.pausedUntil.Add(time.Second)
	}
	return time.Now().Add(remindEvery)
}

// decide admits a claim, lets it through, or leaves it for the reviews.
func (ctl *controller) decide(c *claim, answers map[string]mirror.Answer, submitted bool) {
	m, answer, found := c.asker(), answers[c.id], c.exit
	isNews := !ctl.waiting[c] || c.overBounds && !answer.OverBounds
	isAdmitted := submitted && answer.Status == ledger.Admitted
	c.exit, c.refused, c.overBounds = nil, submitted && answer.Status == ledger.Rejected, submitted && answer.OverBounds
	if found != nil && found.makesRoom && c.overBounds {
		found = nil
	}
	delete(ctl.waiting, c)
	if isAdmitted && m != nil && m.job != nil {
		// Another Job may have taken the quota since this one joined the queue.
		if name, _ := ctl.quotaBar(m, nil); name != "" {
			m.run.overQuota, isAdmitted = true, false
			ctl.touch(c)
		}
	}
	if isAdmitted {
		ctl.admit(c, answers)
		return
	}
	if m == nil || ctl.shadow || m.awaitsGroup() {
		return
	}
	if submitted && answer.Err != nil {
		found = newExit(apart, "usher cannot decide for it (%v)", answer.Err)
	}
	if found = cmp.Or(ctl.obviousExit(c), found); found != nil {
		ctl.letThrough(c, found)
		return
	}
	ctl.waiting[c] = true
	ctl.reviewer.stirred = ctl.reviewer.stirred || isNews || m.job != nil && !c.refused && !c.overBounds
}

func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func (ctl *controller) admit(c *claim, answers map[string]mirror.Answer) {
	parts := c.parts()
	if gr := ctl.groupOf(c.members[0]); gr != nil {
		if ctl.touchGroup(gr); gr.pending == c {
			gr.disband()
		}
	}
	for _, part := range parts {
		nodes := answers[part.id].Nodes
		for i, m := range part.members {
			ctl.reporter.retract(m)
			ctl.remark(m)
			m.admitted = true
			if m.job != nil {
				ctl.seatJob(m, nodes)
			} else if i < len(nodes) {
				m.seat = nodes[i]
			}
			if m.node != "" { // in shadow mode it may have been bound first
				ctl.touch(part)
			}
		}
	}
}

// recount is for shadow mode, where a pod can be bound before it is submitted. Submitting it replaced
// the service's record of the room that it holds, so that is sent again.
func (ctl *controller) recount(m *member) {
	if m.node != "" && !m.recounted {
		m.recounted = true
		ctl.touch(m.claim)
	}
}

// remark tells a pod which of its annotations were ignored and what delays its group, whatever its answer.
func (ctl *controller) remark(m *member) {
	ignored := m.asked.ignored
	if name := m.asked.typeName; ctl.types.grant(time.Now(), m.Namespace, name) != name {
		ignored = append(ignored[:len(ignored):len(ignored)], "its type is ignored, since too many are in use; reuse one")
	}
	if len(ignored) > 0 {
		ctl.tell(m, notice{badAnnotation, strings.Join(ignored, ". ")})
	}
	if m.delay.reason != "" {
		ctl.tell(m, m.delay)
	}
}

// explain tells a pod why it is still gated.
func (ctl *controller) explain(m *member, answer mirror.Answer, submitted bool) {
	ctl.remark(m)
	switch {
	case !submitted:
	case answer.Status == ledger.Rejected:
		ctl.reporter.retract(m)
		ctl.tell(m, noticef(refused, "%s; it has left the queue, and starts only if room is left over that the policy would give it", answer.Reasons[0]))
	case answer.Status == ledger.Waiting:
		ctl.tell(m, notice{waiting, answer.Reasons[0]})
	}
}

// seeThrough removes an admitted pod's gate, and deals with one that is not bound in time, unless its gang is taken back
// by then. It returns when to look again, or the zero time for never.
func (ctl *controller) seeThrough(m *member, takeBackAt time.Time) time.Time {
	switch {
	case m.isVacancy():
		return ctl.expireVacancy(m)
	case m.takeBack != nil && !m.terminating && !m.finished:
		return ctl.pursueTakeBack(m)
	case m.node != "" || m.terminating || m.finished || m.takenBack || !m.admitted && m.pinnedTo == "":
		ctl.reporter.retract(m)
		return time.Time{}
	case m.job != nil:
		return ctl.seeJobThrough(m)
	case m.gated && !m.hasOtherGates && !ctl.shadow:
		return ctl.write(m, ctl.ungating(m))
	}
	m.unboundSince = cmp.Or(m.unboundSince, time.Now())
	deadline := m.unboundSince.Add(ctl.BindTimeout)
	// Where kube-scheduler knows of a constraint that usher does not, to keep the room would only leave it idle.
	isAlone := len(m.claim.members) == 1 && !m.claim.shared
	if m.wish.unschedulable != "" && !m.wish.modelled && isAlone && m.passedAt.IsZero() && !ctl.shadow {
		m.refusedSince = cmp.Or(m.refusedSince, time.Now())
		deadline = earlier(deadline, m.refusedSince.Add(unschedulableTime))
	}
	if takeBackAt.After(deadline) {
		deadline = takeBackAt
	}
	if time.Now().Before(deadline) {
		return deadline
	}
	return ctl.lapse(m)
}

// lapse frees the room of a pod that is not bound in time, and deletes it if it is pinned.
func (ctl *controller) lapse(m *member) time.Time {
	outcome := "it gives up the room that usher kept for it, and is left to kube-scheduler"
	deletes := m.pinnedTo != "" && ctl.Pin && !ctl.shadow
	if deletes {
		outcome = "it is pinned to " + m.pinnedTo + ", and so is deleted for its owner to recreate"
	} else if m.pinnedTo != "" {
		outcome = "it was pinned to " + m.pinnedTo + " and can run nowhere else; delete it for its owner to recreate"
	}
	if !m.lapsed {
		m.lapsed = true
		ctl.touch(m.claim)
		// In shadow mode it only means that kube-scheduler's queue has another order.
		if !ctl.shadow && m.passedAt.IsZero() {
			ctl.log.Warn("an admitted pod is not bound", "pod", m.Namespace+"/"+m.Name, "pinned_to", m.pinnedTo, "scheduler", m.wish.unschedulable)
			ctl.tell(m, noticef(notBound, "not bound %v after its admission: %s. %s", time.Since(m.unboundSince).Round(time.Second), outcome, m.wish.unschedulable))
		}
	}
	if !deletes {
		return time.Time{}
	}
	return ctl.write(m, &write{pod: m.pod, delete: true})
}

// ungating pins the pod only if usher is sure that kube-scheduler can follow. Otherwise, while a gang waits or binds, it
// steers the pod to its seat by a preference: left to itself, kube-scheduler would spread pods over the gang's nodes.
// Under an autoscaler it does neither, since a pod that names its node keeps that from being removed.
func (ctl *controller) ungating(m *member) *write {
	const mostTries = 3
	w, n, c := &write{pod: m.pod}, ctl.classes.nodes[m.seat], &m.wish.constraint
	if m.failures >= mostTries || n == nil || !n.open || ctl.scaling().present {
		return w
	}
	switch {
	case ctl.Pin && m.wish.pinnable && c.accepts(n.Name, n.Labels, n.taints) &&
		ctl.classes.selector(c) == c.text && len(ctl.classes.resources.counted(m.shape.amounts)) == len(m.shape.amounts):
		w.pinTo = n.Name
	// A service's replicas are spread for the sake of its availability, which counts for more unless they take devices.
	case len(ctl.gangs) > 0 && !m.wish.hasPreferences && (m.revision == "" || m.group != "" || m.shape.hasDevices()):
		w.steerTo = n.Name
	}
	return w
}

// write returns when it may be tried again, if it is too soon after a failure.
func (ctl *controller) write(m *member, w *write) time.Time {
	if time.Now().Before(m.retryAt) {
		return m.retryAt
	}
	if !m.writing {
		m.writing = true
		ctl.writer.queue.Add(w)
	}
	return time.Time{}
}

func (ctl *controller) writeFailed(p *pod, err error) {
	m := ctl.members[p.UID]
	if m == nil {
		return
	}
	const mostDoublings = 10
	m.writing, m.retryAt = false, time.Now().Add(min(retryEvery<<min(m.failures, mostDoublings), longestBackoff))
	m.failures++
	ctl.touch(m.claim)
	if !apierrors.IsConflict(err) { // that only means that the pod has changed
		ctl.log.Warn("a write failed; trying again", "object", p.Namespace+"/"+p.Name, "error", err)
		ctl.tell(m, noticef(writeFailed, "usher cannot change it, and will try again: %v", err))
	}
}

// tell says each kind of thing once, and again before the Event would expire.
func (ctl *controller) tell(m *member, n notice) {
	if ctl.shadow || time.Since(m.told[n.reason]) < remindEvery {
		return
	}
	if m.told == nil {
		m.told = map[reason]time.Time{}
	}
	m.told[n.reason] = time.Now()
	ctl.reporter.report(m.pod, n)
}
