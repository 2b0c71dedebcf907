package kube

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/usher/usher/internal/admission/adapter/kube/names"
)

// A Job that waits is one member, its stand-in, which asks for as many copies as the Job runs at once. Once it is
// admitted, the Job's pods join the stand-in's claim as they are made. Each takes one of its seats, and leaves it to
// the next when it ends. A pod for which no seat is left is decided by itself.

// A jobRun is how far a stand-in has come.
type jobRun struct {
	overQuota   bool      // it stays out of the queue until its namespace's quota has room
	pausedUntil time.Time // likewise, after it was taken back
	released    bool      // it is resumed without seats

	crowdedOutSince time.Time // from when pods of no Job have left its quota too little room

	seats     int
	freeSeats []string // their nodes, or "" where the service has given none
	left      int      // completions; the Job's own count lags behind its pods
	hasRun    bool     // all its pods have been bound at once, or one has ended
}

func (ctl *controller) setJob(j *job, deleted bool) {
	ctl.jobs[j.UID] = j
	if deleted {
		delete(ctl.jobs, j.UID)
	}
	if gr := ctl.groups[groupKey{j.Namespace, j.group}]; gr != nil {
		ctl.touchGroup(gr)
	}
	gone := deleted || j.standIn == nil || ctl.shadow
	if m := ctl.members[j.UID]; m != nil && (gone || j.standIn.id() != m.id() || j.standIn.gated && !m.gated) {
		for _, own := range slices.Clone(m.claim.members[1:]) {
			ctl.newClaim(own.id(), false, own)
		}
		delete(ctl.admittedJobs[m.Namespace], m)
		if len(ctl.admittedJobs[m.Namespace]) == 0 {
			delete(ctl.admittedJobs, m.Namespace)
		}
		ctl.removePod(m.pod)
	}
	if !gone {
		ctl.setPod(j.standIn)
	}
}

func (ctl *controller) newJobRun(j *job) *jobRun {
	pause := time.Duration(min(j.takenBack, maxTakeBacks)) * setbackPause
	return &jobRun{overQuota: ctl.facts.quotas[j.Namespace] != nil, pausedUntil: time.Now().Add(pause)}
}

// isHeldBack reports whether m is a stand-in that must stay out of the queue for now.
func (m *member) isHeldBack() bool {
	return m.job != nil && (m.run.overQuota || time.Now().Before(m.run.pausedUntil))
}

// seatJob gives a stand-in its seats. With no nodes, it gets one for each pod but none is on a node.
func (ctl *controller) seatJob(m *member, nodes []string) {
	if m.run.released {
		return
	}
	if nodes == nil {
		nodes = make([]string, m.job.width())
	}
	m.run.seats, m.run.freeSeats, m.run.left = len(nodes), slices.Clone(nodes), m.job.left
	if ctl.admittedJobs[m.Namespace] == nil {
		ctl.admittedJobs[m.Namespace] = map[*member]bool{}
	}
	ctl.admittedJobs[m.Namespace][m] = true
}

// podsToCome returns how many seats an admitted Job keeps for pods that it has yet to make.
func (m *member) podsToCome() int {
	return max(min(len(m.run.freeSeats), min(m.job.width(), m.run.left)-(len(m.claim.members)-1)), 0)
}

// joinJob gives a pod one of its Job's seats, if one is free.
func (ctl *controller) joinJob(m *member) {
	standIn := ctl.members[m.owner]
	if m.admitted || m.finished || m.terminating || standIn == nil || standIn.job == nil || len(standIn.run.freeSeats) == 0 {
		return
	}
	run := standIn.run
	i := slices.Index(run.freeSeats, m.where())
	if i < 0 {
		i = len(run.freeSeats) - 1
	}
	if gr := ctl.groupOf(m); gr != nil && m.claim.shared {
		ctl.dissolve(gr)
	}
	ctl.leaveClaim(m)
	m.admitted, m.seat, m.passedAt = true, run.freeSeats[i], standIn.passedAt
	run.freeSeats = slices.Delete(run.freeSeats, i, i+1)
	m.claim, standIn.claim.members = standIn.claim, append(standIn.claim.members, m)
	standIn.unboundSince = time.Time{}
}

// leaveJob frees the seat of a pod that has ended or gone, and reports whether it had one.
func (ctl *controller) leaveJob(m *member) bool {
	standIn := m.claim.members[0]
	if standIn.job == nil || standIn == m {
		return false
	}
	standIn.run.freeSeats, standIn.run.hasRun = append(standIn.run.freeSeats, cmp.Or(m.node, m.seat)), true
	if m.succeeded {
		standIn.run.left--
	}
	ctl.leaveClaim(m)
	return true
}

// inheritSeat passes a seat that has just been freed to a pod that was made while its predecessor was still terminating.
func (ctl *controller) inheritSeat(standIn *member) {
	for c := range ctl.waiting {
		if m := c.asker(); m != nil && m.owner == standIn.UID && len(standIn.run.freeSeats) > 0 {
			ctl.joinJob(m)
		}
	}
}

// adoptJobPods gives the pods that a new leader finds the seats of their Jobs, the bound ones first.
func (ctl *controller) adoptJobPods() {
	all := slices.SortedFunc(maps.Values(ctl.members), compareMembers)
	for _, bound := range []bool{true, false} {
		for _, m := range all {
			if (m.node != "") == bound {
				ctl.joinJob(m)
			}
		}
	}
}

// seeJobThrough resumes an admitted Job, and frees the seats that it leaves unused for too long.
// It returns when to look again, or the zero time for never.
func (ctl *controller) seeJobThrough(m *member) time.Time {
	switch {
	case m.gated && m.run.released:
		return ctl.write(m, &write{pod: m.pod, job: m.job, jobState: names.JobReleased})
	case m.gated:
		return ctl.write(m, &write{pod: m.pod, job: m.job, jobState: names.JobAdmitted})
	}
	pods := m.claim.members[1:]
	if len(pods) >= m.run.seats && !slices.ContainsFunc(pods, func(p *member) bool { return p.node == "" }) {
		m.run.hasRun = true
	}
	if m.podsToCome() == 0 {
		m.unboundSince = time.Time{}
		return time.Time{}
	}
	m.unboundSince = cmp.Or(m.unboundSince, time.Now())
	if deadline := m.unboundSince.Add(ctl.BindTimeout); time.Now().Before(deadline) {
		return deadline
	}
	ctl.tell(m, noticef(notBound, "%d of its pods are not made after %v: it gives up their room, and they are decided one by one",
		m.podsToCome(), ctl.BindTimeout))
	m.run.freeSeats = nil
	ctl.touch(m.claim)
	return time.Time{}
}
