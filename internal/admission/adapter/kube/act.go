package kube

import (
	"cmp"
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
)

// act applies the service's answer to a claim's pods: it lets them through, or tells them why they wait.
func (ctl *controller) act(c *claim, answers map[string]mirror.Answer) {
	answer, submitted := answers[c.id]
	parts := c.parts()
	if submitted = submitted && len(c.members) > 0; submitted && answer.Status == ledger.Admitted {
		ctl.admit(c, answers)
	}
	for _, part := range parts {
		var next time.Time
		for _, m := range part.members {
			if m.isAsking() {
				ctl.explain(m, answer, submitted)
				ctl.recount(m)
				next = earlier(next, time.Now().Add(remindEvery))
			} else {
				next = earlier(next, ctl.seeThrough(m))
			}
		}
		if len(part.otherSets) > 0 && answer.Status == ledger.Waiting {
			next = earlier(next, time.Now().Add(mixedCohortEvery))
		}
		if ctl.wake(part, next); len(part.members) == 0 && ctl.claims[part.id] == part {
			delete(ctl.claims, part.id)
		}
	}
}

func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func (ctl *controller) admit(c *claim, answers map[string]mirror.Answer) {
	parts := c.parts()
	if gr := ctl.groups[groupKey{c.members[0].Namespace, c.members[0].group}]; gr != nil {
		if ctl.touchGroup(gr); gr.pending == c {
			gr.disband()
		}
	}
	for _, part := range parts {
		nodes := answers[part.id].Nodes
		for i, m := range part.members {
			ctl.reporter.retract(m)
			ctl.remark(m)
			if m.admitted = true; i < len(nodes) {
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
	switch resource := ctl.classes.resources.unknown(m.shape.amounts); {
	case resource != "":
		ctl.tell(m, noticef(waiting, "it waits for a node with %s, which none has", resource))
	case !submitted:
	case answer.Err != nil:
		ctl.tell(m, noticef(refused, "it cannot be decided, and stays gated: %v", answer.Err))
	case answer.Status == ledger.Rejected:
		ctl.reporter.retract(m)
		ctl.tell(m, noticef(refused, "%s; it stays gated until it is deleted", answer.Reasons[0]))
	case len(ctl.classes.nodes) == 0:
		ctl.tell(m, notice{waiting, "the cluster has no node yet"})
	default:
		ctl.tell(m, notice{waiting, answer.Reasons[0]})
	}
}

// seeThrough removes an admitted pod's gate, and deals with one that is not bound in time.
// It returns when to look again, or the zero time for never.
func (ctl *controller) seeThrough(m *member) time.Time {
	switch {
	case m.node != "" || m.terminating || m.finished || !m.admitted && m.pinnedTo == "":
		ctl.reporter.retract(m)
		return time.Time{}
	case m.gated && !ctl.shadow:
		return ctl.write(m, ctl.ungating(m))
	}
	m.unboundSince = cmp.Or(m.unboundSince, time.Now())
	if deadline := m.unboundSince.Add(ctl.BindTimeout); time.Now().Before(deadline) {
		return deadline
	}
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
		if !ctl.shadow { // in shadow mode it only means that kube-scheduler's queue has another order
			ctl.log.Warn("an admitted pod is not bound", "pod", m.Namespace+"/"+m.Name, "pinned_to", m.pinnedTo, "scheduler", m.wish.unschedulable)
		}
		ctl.tell(m, noticef(notBound, "not bound %v after its admission: %s. %s", ctl.BindTimeout, outcome, m.wish.unschedulable))
	}
	if !deletes {
		return time.Time{}
	}
	return ctl.write(m, &write{pod: m.pod, delete: true})
}

// ungating pins the pod only if usher is sure that kube-scheduler can follow.
func (ctl *controller) ungating(m *member) *write {
	const mostTries = 3
	w, n, c := &write{pod: m.pod}, ctl.classes.nodes[m.seat], &m.wish.constraint
	if ctl.Pin && m.wish.pinnable && m.failures < mostTries && n != nil && n.open && c.accepts(n.Name, n.Labels, n.taints) &&
		ctl.classes.selector(c) == c.text && len(ctl.classes.resources.counted(m.shape.amounts)) == len(m.shape.amounts) {
		w.pinTo = n.Name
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
		ctl.log.Warn("writing to a pod failed; trying again", "pod", p.Namespace+"/"+p.Name, "error", err)
		ctl.tell(m, noticef(writeFailed, "usher cannot change this pod, and will try again: %v", err))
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
