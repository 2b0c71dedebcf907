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

// act does what follows for a claim's pods, now that the service has heard of it.
func (g *reign) act(c *claim, answers map[string]mirror.Answer) {
	answer, offered := answers[c.id]
	parts := c.parts()
	if offered = offered && len(c.members) > 0; offered && answer.Status == ledger.Admitted {
		g.admit(c, answers)
	}
	for _, part := range parts {
		var next time.Time
		for _, m := range part.members {
			if m.isAsking() {
				g.explain(m, answer, offered)
				g.recount(m)
				next = earlier(next, time.Now().Add(remindEvery))
			} else {
				next = earlier(next, g.seeThrough(m))
			}
		}
		if len(part.riders) > 0 && answer.Status == ledger.Waiting {
			next = earlier(next, time.Now().Add(mixedCohortEvery))
		}
		if g.wake(part, next); len(part.members) == 0 && g.claims[part.id] == part {
			delete(g.claims, part.id)
		}
	}
}

func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func (g *reign) admit(c *claim, answers map[string]mirror.Answer) {
	parts := c.parts()
	if gr := g.groups[groupKey{c.members[0].Namespace, c.members[0].group}]; gr != nil {
		if g.touchGroup(gr); gr.pending == c {
			gr.disband()
		}
	}
	for _, part := range parts {
		nodes := answers[part.id].Nodes
		for i, m := range part.members {
			g.reporter.retract(m)
			g.remark(m)
			if m.admitted = true; i < len(nodes) {
				m.seat = nodes[i]
			}
			if m.node != "" { // in shadow mode it may have been bound first
				g.touch(part)
			}
		}
	}
}

// recount is for shadow mode, where a pod can be bound before it is offered. The offer took the place of its holding.
func (g *reign) recount(m *member) {
	if m.node != "" && !m.recounted {
		m.recounted = true
		g.touch(m.claim)
	}
}

// remark tells a pod what was amiss in it, whatever its answer.
func (g *reign) remark(m *member) {
	ignored := m.asked.ignored
	if name := m.asked.typeName; g.types.grant(m.Namespace, name) != name {
		ignored = append(ignored[:len(ignored):len(ignored)], "its type is ignored, since too many are in use; reuse one")
	}
	if len(ignored) > 0 {
		g.tell(m, notice{badAnnotation, strings.Join(ignored, ". ")})
	}
	if m.delay.reason != "" {
		g.tell(m, m.delay)
	}
}

// explain tells a pod why it is still gated.
func (g *reign) explain(m *member, answer mirror.Answer, offered bool) {
	g.remark(m)
	switch resource := g.classes.resources.unknown(m.shape.amounts); {
	case resource != "":
		g.tell(m, noticef(waiting, "it waits for a node with %s, which none has", resource))
	case !offered:
	case answer.Err != nil:
		g.tell(m, noticef(refused, "it cannot be decided, and stays gated: %v", answer.Err))
	case answer.Status == ledger.Rejected:
		g.reporter.retract(m)
		g.tell(m, noticef(refused, "%s; it stays gated until it is deleted", answer.Reasons[0]))
	case len(g.classes.nodes) == 0:
		g.tell(m, notice{waiting, "the cluster has no node yet"})
	default:
		g.tell(m, notice{waiting, answer.Reasons[0]})
	}
}

// seeThrough takes an admitted pod on towards its node, and returns when to look again, if ever.
func (g *reign) seeThrough(m *member) time.Time {
	switch {
	case m.node != "" || m.terminating || m.finished || !m.admitted && m.pinnedTo == "":
		g.reporter.retract(m)
		return time.Time{}
	case m.gated && !g.shadow:
		return g.write(m, g.ungating(m))
	}
	m.unboundSince = cmp.Or(m.unboundSince, time.Now())
	if deadline := m.unboundSince.Add(g.BindTimeout); time.Now().Before(deadline) {
		return deadline
	}
	outcome := "it gives up the room that usher kept for it, and is left to kube-scheduler"
	deletes := m.pinnedTo != "" && g.Pin && !g.shadow
	if deletes {
		outcome = "it is pinned to " + m.pinnedTo + ", and so is deleted for its owner to recreate"
	} else if m.pinnedTo != "" {
		outcome = "it was pinned to " + m.pinnedTo + " and can run nowhere else; delete it for its owner to recreate"
	}
	if !m.lapsed {
		m.lapsed = true
		g.touch(m.claim)
		if !g.shadow { // there it is only kube-scheduler's line that differs from usher's
			g.log.Warn("an admitted pod is not bound", "pod", m.Namespace+"/"+m.Name, "pinned_to", m.pinnedTo, "scheduler", m.wish.unschedulable)
		}
		g.tell(m, noticef(notBound, "not bound %v after its admission: %s. %s", g.BindTimeout, outcome, m.wish.unschedulable))
	}
	if !deletes {
		return time.Time{}
	}
	return g.write(m, &write{pod: m.pod, delete: true})
}

// ungating pins the pod only if usher is sure that kube-scheduler can follow.
func (g *reign) ungating(m *member) *write {
	const mostTries = 3
	w, n, c := &write{pod: m.pod}, g.classes.nodes[m.seat], &m.wish.constraint
	if g.Pin && m.wish.pinnable && m.failures < mostTries && n != nil && n.open && c.accepts(n.Name, n.Labels, n.taints) &&
		g.classes.selector(c) == c.text && len(g.classes.resources.counted(m.shape.amounts)) == len(m.shape.amounts) {
		w.pinTo = n.Name
	}
	return w
}

// write returns when it may be tried again, if it is too soon after a failure.
func (g *reign) write(m *member, w *write) time.Time {
	if time.Now().Before(m.retryAt) {
		return m.retryAt
	}
	if !m.writing {
		m.writing = true
		g.writer.queue.Add(w)
	}
	return time.Time{}
}

func (g *reign) writeFailed(p *pod, err error) {
	m := g.members[p.UID]
	if m == nil {
		return
	}
	const mostDoublings = 10
	m.writing, m.retryAt = false, time.Now().Add(min(retryEvery<<min(m.failures, mostDoublings), longestBackoff))
	m.failures++
	g.touch(m.claim)
	if !apierrors.IsConflict(err) { // that only means that the pod has changed
		g.log.Warn("writing to a pod failed; trying again", "pod", p.Namespace+"/"+p.Name, "error", err)
		g.tell(m, noticef(writeFailed, "usher cannot change this pod, and will try again: %v", err))
	}
}

// tell says each kind of thing once, and again before the Event would expire.
func (g *reign) tell(m *member, n notice) {
	if g.shadow || time.Since(m.told[n.reason]) < remindEvery {
		return
	}
	if m.told == nil {
		m.told = map[reason]time.Time{}
	}
	m.told[n.reason] = time.Now()
	g.reporter.report(m.pod, n)
}
