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
	*pod        // with what its references add
	cached *pod // without
	reads  []objectKey
	run    *jobRun // only of a Job's stand-in
	asked  *wish   // its latest; in shadow mode it is kept after the pod is bound
	claim  *claim
	// judged is true of a pod that usher decides for.
	judged, admitted bool
	seat             string // the node that the service had in mind
	// delay is what keeps a member of a group from being submitted, unless it is surplus and so goes alone.
	delay   notice
	surplus bool

	passedAt     time.Time // when it was let through; it then counts as admitted, but has no seat
	unboundSince time.Time // from when it was both admitted and ungated
	refusedSince time.Time // from when kube-scheduler had found no node for it
	lapsed       bool      // it took too long to bind, and holds no room
	awaitedUntil time.Time // only of a vacancy whose replacement is on its way

	takenBack bool   // its gang has half started
	takeBack  *write // what is to be done about that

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

// place returns the node on which the pod has room or is promised it, or "".
func (m *member) place() string {
	switch {
	case m.node != "" || m.terminating:
		return m.node
	case m.wish.nominated != "" || m.lapsed:
		return m.wish.nominated
	default:
		return cmp.Or(m.pinnedTo, m.seat)
	}
}

func compareMembers(a, b *member) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name), cmp.Compare(a.UID, b.UID))
}

// A claim is the pods under one id in the service: a single pod, those of one shape in a cohort, or a Job's.
// Each member is in exactly one. A claim with no member left tells the service that the id has gone.
type claim struct {
	id      string
	members []*member
	shared  bool // it is part of a cohort
	// Until a cohort is admitted, its largest pod set is the lead, and the others are submitted with that.
	lead      *claim
	otherSets []*claim

	refused    bool  // its patience has ended
	overBounds bool  // a quota or limit of --config keeps it out
	exit       *exit // from the latest review

	since time.Time
	dirty bool
	timer *time.Timer
}

func compareClaims(a, b *claim) int { return cmp.Or(a.since.Compare(b.since), cmp.Compare(a.id, b.id)) }

func (c *claim) parts() []*claim { return append([]*claim{c}, c.otherSets...) }

// asker returns the first member if it is ready for a decision, and otherwise nil.
func (c *claim) asker() *member {
	if len(c.members) == 0 || !c.members[0].isAsking() {
		return nil
	}
	return c.members[0]
}

// copies returns how many pods a claim that has members asks for.
func (c *claim) copies() int {
	if j := c.members[0].job; j != nil {
		return j.width()
	}
	return len(c.members)
}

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

func (ctl *controller) setPod(cached *pod) {
	m := ctl.members[cached.UID]
	isNew := m == nil
	if isNew {
		m = &member{pod: cached}
		if cached.job != nil {
			m.run = ctl.newJobRun(cached.job)
		}
		ctl.members[cached.UID] = m
		ctl.newClaim(cached.id(), false, m)
	}
	m.cached = cached
	before, p := m.pod, ctl.complete(m)
	m.pod = p
	if p.wish != nil || !ctl.shadow || m.admitted || !m.judged {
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
	ctl.joinJob(m)
	ctl.joinGroup(m)
	ctl.touch(m.claim)
	switch {
	case p.finished && !before.finished:
		ctl.noteEnd(m, before)
		if m.claim == nil {
			ctl.newClaim(p.id(), false, m)
		}
	case p.node != "" && !p.finished && (isNew || before.node == ""):
		ctl.fillVacancy(p)
	}
}

// noteEnd passes on what a pod held, once it has finished or gone.
func (ctl *controller) noteEnd(m *member, was *pod) {
	if c := m.claim; ctl.leaveJob(m) {
		ctl.inheritSeat(c.members[0])
	}
	ctl.facts.forgetReader(m)
	ctl.passOnClaims(m)
	ctl.keepVacancy(m, was)
}

func (ctl *controller) removePod(p *pod) {
	if m := ctl.members[p.UID]; m != nil {
		delete(ctl.members, p.UID)
		ctl.leaveGroup(m, m.pod)
		ctl.noteEnd(m, m.pod)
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
			h := ctl.holdingOf(part, submitted)
			changes.Holdings = append(changes.Holdings, h)
			delete(ctl.gangs, part)
			if h.Unbound > 0 && (part.shared || h.Unbound+len(h.Bound) > 1) {
				ctl.gangs[part] = true
			}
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
	for _, m := range slices.Backward(c.members) { // a Job's pods know their demand better than its stand-in, which is first
		switch {
		case m.finished:
			continue
		case m.job != nil && submitted:
			h.Unbound += m.job.width()
		case m.job != nil:
			h.Unbound += m.podsToCome()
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
	slices.Reverse(h.Bound)
	return h
}

// wake has the claim looked at again at a time, or never if that is zero.
func (ctl *controller) wake(c *claim, at time.Time) {
	ctl.inbox.postAt(&c.timer, at, update{claimID: c.id})
}
