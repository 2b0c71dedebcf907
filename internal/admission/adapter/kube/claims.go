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
	asked *wish // its latest, which in shadow mode outlasts its binding
	claim *claim
	// judged is true of a pod that usher decides for.
	judged, admitted bool
	seat             string // the node that the service had in mind
	// delay is what keeps a member of a group from being offered, unless it is surplus and so goes alone.
	delay   notice
	surplus bool

	unboundSince time.Time // from when it was both admitted and ungated
	lapsed       bool      // it took too long to bind, and holds no room

	recounted bool // it was bound before it was offered, and the service has been told again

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
	// Until a cohort is admitted, its largest part leads the others.
	lead   *claim
	riders []*claim

	since time.Time
	dirty bool
	timer *time.Timer
}

func compareClaims(a, b *claim) int { return cmp.Or(a.since.Compare(b.since), cmp.Compare(a.id, b.id)) }

func (c *claim) parts() []*claim { return append([]*claim{c}, c.riders...) }

// touch queues a claim for the service.
func (g *reign) touch(c *claim) {
	if c = cmp.Or(c.lead, c); !c.dirty {
		c.dirty, g.dirty = true, append(g.dirty, c)
	}
}

// newClaim takes the members from the claims that they were in.
func (g *reign) newClaim(id string, shared bool, members ...*member) *claim {
	c := &claim{id: id, members: members, shared: shared, since: members[0].CreationTimestamp.Time}
	for _, m := range members {
		g.leaveClaim(m)
		m.claim = c
	}
	g.claims[id] = c
	g.touch(c)
	return c
}

func (g *reign) leaveClaim(m *member) {
	if c := m.claim; c != nil {
		c.members, m.claim = slices.DeleteFunc(c.members, func(other *member) bool { return other == m }), nil
		g.touch(c)
	}
}

func (g *reign) setPod(p *pod) {
	m := g.members[p.UID]
	if m == nil {
		m = &member{pod: p}
		g.members[p.UID] = m
		g.newClaim(p.id(), false, m)
	}
	before := m.pod
	if m.pod = p; p.wish != nil || !g.shadow || m.admitted || !m.judged {
		m.asked = p.wish
	}
	if g.shadow {
		m.judged = m.judged || p.gated || p.wish != nil && !p.wish.system && g.isShadowed(p.Namespace)
	} else {
		m.judged = p.gated
	}
	if before.gated && !p.gated {
		m.writing, m.failures, m.retryAt = false, 0, time.Time{}
	}
	// A request has one shape, so a member that is resized goes on by itself.
	if c := m.claim; c.shared && m.admitted && len(c.members) > 1 && before.shape.key != p.shape.key && p.node != "" {
		g.newClaim(p.id(), false, m)
	}
	if before.group != p.group {
		g.leaveGroup(m, before)
	}
	g.joinGroup(m)
	g.touch(m.claim)
}

func (g *reign) removePod(p *pod) {
	if m := g.members[p.UID]; m != nil {
		delete(g.members, p.UID)
		g.leaveGroup(m, m.pod)
		g.leaveClaim(m)
		g.reporter.retract(m)
	}
}

func (g *reign) changesOf(claims []*claim) (changes mirror.Changes) {
	for _, c := range claims {
		if c.lead != nil {
			continue
		}
		offer, offered := g.offerOf(c)
		if offered {
			changes.Pending = append(changes.Pending, offer)
		}
		for _, part := range c.parts() {
			changes.Holdings = append(changes.Holdings, g.holdingOf(part, offered))
		}
	}
	return changes
}

// noSuchNode stands for every node that a pod names and the cluster lacks, since the service remembers each name.
const noSuchNode = "(no such node)"

// holdingOf counts each pod once: on its node, on the one that kube-scheduler keeps for it, or else on the seat that it was given.
func (g *reign) holdingOf(c *claim, offered bool) mirror.Holding {
	h := mirror.Holding{ID: c.id, Since: cluster.Millis(c.since.UnixMilli())}
	delete(g.strays, c)
	for _, m := range c.members {
		switch {
		case m.finished:
			continue
		case g.classes.nodes[m.node] != nil:
			h.Bound = append(h.Bound, m.node)
		case m.node != "":
			h.Bound, g.strays[c] = append(h.Bound, noSuchNode), true
		case m.terminating:
			continue
		case !m.isAsking() && g.classes.nodes[m.wish.nominated] != nil:
			h.Bound = append(h.Bound, m.wish.nominated)
		case m.lapsed:
			continue
		case m.pinnedTo != "" && g.classes.nodes[m.pinnedTo] != nil:
			h.Bound = append(h.Bound, m.pinnedTo)
		case m.admitted || offered:
			h.Unbound++
		default:
			continue
		}
		if h.Demand == nil {
			h.Demand = g.classes.resources.counted(m.shape.amounts)
		}
	}
	return h
}

// wake has the claim looked at again at a time, or never if that is zero.
func (g *reign) wake(c *claim, at time.Time) {
	if c.timer != nil {
		c.timer.Stop()
	}
	if c.timer = nil; !at.IsZero() {
		c.timer = time.AfterFunc(time.Until(at), func() { g.Answered(c.id) })
	}
}
