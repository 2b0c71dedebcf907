package kube

import (
	"cmp"
	"slices"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/mirror"
)

// A member is a pod, and how far it has come.
type member struct {
	*pod
	asked *wish // its latest; in shadow mode it is kept after the pod is bound
	claim *claim
	// judged is true of a pod that usher decides for.
	judged, admitted bool
	seat             string // the node that the service had in mind
	// delay is what keeps a member of a group from being submitted, unless it is surplus and so goes alone.
	delay   notice
	surplus bool

	unboundSince time.Time // from when it was both admitted and ungated
	lapsed       bool      // it took too long to bind, and holds no room

	recounted bool // it was bound before it was submitted, and the service has been told again

	writing  bool
	failures int
	retryAt  time.Time
	told     map[reason]time.Time
}

// isAsking reports whether the pod is ready for a decision that it has not had.
func (m *member) isAsking() bool {
	return m.judged && !m.admitted && !m.hasOtherGates && !m.terminating && !m.finished
}

func compareMembers(a, b *member) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name), cmp.Compare(a.UID, b.UID))
}

// A claim is the pods under one id in the service: a single pod, or those of one shape in a cohort.
// Each member is in exactly one. A claim with no member left tells the service that the id has gone.
type claim struct {
	id      string
	members []*member
	shared  bool // it is part of a cohort
	// Until a cohort is admitted, its largest pod set is the lead, and the others are submitted with that.
	lead      *claim
	otherSets []*claim

	since time.Time
	dirty bool
	timer *time.Timer
}

func compareClaims(a, b *claim) int { return cmp.Or(a.since.Compare(b.since), cmp.Compare(a.id, b.id)) }

func (c *claim) parts() []*claim { return append([]*claim{c}, c.otherSets...) }

// touch queues a claim for the service.
func (ctl *controller) touch(c *claim) {
	if c = cmp.Or(c.lead, c); !c.dirty {
		c.dirty, ctl.dirty = true, append(ctl.dirty, c)
	}
}

// newClaim takes the members from the claims that they were in.
func (ctl *controller) newClaim(id string, shared bool, members ...*member) *claim {
	c := &claim{id: id, members: members, shared: shared, since: members[0].CreationTimestamp.Time}
	for _, m := range members {
		ctl.leaveClaim(m)
		m.claim = c
	}
	ctl.claims[id] = c
	ctl.touch(c)
	return c
}

func (ctl *controller) leaveClaim(m *member) {
	if c := m.claim; c != nil {
		c.members, m.claim = slices.DeleteFunc(c.members, func(other *member) bool { return other == m }), nil
		ctl.touch(c)
	}
}

func (ctl *controller) setPod(p *pod) {
	m := ctl.members[p.UID]
	if m == nil {
		m = &member{pod: p}
		ctl.members[p.UID] = m
		ctl.newClaim(p.id(), false, m)
	}
	before := m.pod
	if m.pod = p; p.wish != nil || !ctl.shadow || m.admitted || !m.judged {
		m.asked = p.wish
	}
	if ctl.shadow {
		m.judged = m.judged || p.gated || p.wish != nil && !p.wish.system && ctl.isShadowed(p.Namespace)
	} else {
		m.judged = p.gated
	}
	if before.gated && !p.gated {
		m.writing, m.failures, m.retryAt = false, 0, time.Time{}
	}
	// A request has one shape, so a member that is resized goes on by itself.
	if c := m.claim; c.shared && m.admitted && len(c.members) > 1 && before.shape.key != p.shape.key && p.node != "" {
		ctl.newClaim(p.id(), false, m)
	}
	if before.group != p.group {
		ctl.leaveGroup(m, before)
	}
	ctl.joinGroup(m)
	ctl.touch(m.claim)
}

func (ctl *controller) removePod(p *pod) {
	if m := ctl.members[p.UID]; m != nil {
		delete(ctl.members, p.UID)
		ctl.leaveGroup(m, m.pod)
		ctl.leaveClaim(m)
		ctl.reporter.retract(m)
	}
}

func (ctl *controller) changesOf(claims []*claim) (changes mirror.Changes) {
	for _, c := range claims {
		if c.lead != nil {
			continue
		}
		pending, submitted := ctl.pendingOf(c)
		if submitted {
			changes.Pending = append(changes.Pending, pending)
		}
		for _, part := range c.parts() {
			changes.Holdings = append(changes.Holdings, ctl.holdingOf(part, submitted))
		}
	}
	return changes
}

// noSuchNode stands for every node that a pod names and the cluster lacks, since the service remembers each name.
const noSuchNode = "(no such node)"

// holdingOf counts each pod once: on its node, on the one that kube-scheduler keeps for it, or else on the seat that it was given.
func (ctl *controller) holdingOf(c *claim, submitted bool) mirror.Holding {
	h := mirror.Holding{ID: c.id, Since: cluster.Millis(c.since.UnixMilli())}
	delete(ctl.strays, c)
	for _, m := range c.members {
		switch {
		case m.finished:
			continue
		case ctl.classes.nodes[m.node] != nil:
			h.Bound = append(h.Bound, m.node)
		case m.node != "":
			h.Bound, ctl.strays[c] = append(h.Bound, noSuchNode), true
		case m.terminating:
			continue
		case !m.isAsking() && ctl.classes.nodes[m.wish.nominated] != nil:
			h.Bound = append(h.Bound, m.wish.nominated)
		case m.lapsed:
			continue
		case m.pinnedTo != "" && ctl.classes.nodes[m.pinnedTo] != nil:
			h.Bound = append(h.Bound, m.pinnedTo)
		case m.admitted || submitted:
			h.Unbound++
		default:
			continue
		}
		if h.Demand == nil {
			h.Demand = ctl.classes.resources.counted(m.shape.amounts)
		}
	}
	return h
}

// wake has the claim looked at again at a time, or never if that is zero.
func (ctl *controller) wake(c *claim, at time.Time) {
	if c.timer != nil {
		c.timer.Stop()
	}
	if c.timer = nil; !at.IsZero() {
		c.timer = time.AfterFunc(time.Until(at), func() { ctl.Answered(c.id) })
	}
}
