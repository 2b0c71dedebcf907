package kube

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/usher/usher/internal/admission/adapter/kube/names"
)

const (
	// maxTakeBacks is how often one gang is taken back. After that it is left as it would be without usher.
	maxTakeBacks = 2
	// setbackPause is how long a gang stays out of the queue, for each time that it has been taken back.
	setbackPause = 10 * time.Second
	// setbackMemory is how long a group's take-backs count. A Job's are in an annotation.
	setbackMemory = time.Hour
)

// A setback is the take-backs of one group.
type setback struct {
	count int
	at    time.Time
}

// takeBackAt returns when a gang of that many pods counts as half started, or the zero time if it never will as it stands.
// A gang that has run for long has work to lose, so it is left alone, whatever a new leader finds missing.
func (ctl *controller) takeBackAt(pods []*member, size int) time.Time {
	const grace = time.Minute
	var firstBound time.Time
	placed := 0
	for _, m := range pods {
		switch {
		case m.finished || m.terminating || m.takenBack:
			return time.Time{}
		case m.node != "":
			firstBound = earlier(firstBound, m.boundAt)
			placed++
		case m.wish.nominated != "": // it waits for its victims to end
			placed++
		}
	}
	if ctl.shadow || firstBound.IsZero() || placed >= size || time.Since(firstBound) > 2*ctl.BindTimeout+grace {
		return time.Time{}
	}
	return firstBound.Add(ctl.BindTimeout)
}

// watchGang takes back the gang that a claim is part of, if it has half started.
// It returns when that will be due, or the zero time.
func (ctl *controller) watchGang(c *claim) time.Time {
	if len(c.members) == 0 || !c.members[0].admitted {
		return time.Time{}
	}
	first := c.members[0]
	pods, size := ctl.gangOf(c)
	due := ctl.takeBackAt(pods, size)
	if due.IsZero() || time.Now().Before(due) {
		return due
	}
	bound, why := 0, ""
	for _, m := range pods {
		if m.node != "" {
			bound++
		} else if why == "" {
			why = m.wish.unschedulable
		}
	}
	outcome := ctl.takeBack(first, pods)
	told := pods
	if first.job != nil {
		told = c.members[:1]
	}
	for _, m := range told {
		ctl.tell(m, noticef(halfStarted, "only %d of %d pods are bound after %v; %s. %s", bound, size, ctl.BindTimeout, outcome, why))
	}
	return time.Time{}
}

// gangOf returns the pods that were admitted together with a claim's, and how many there should be.
func (ctl *controller) gangOf(c *claim) (pods []*member, size int) {
	switch first := c.members[0]; {
	case first.job != nil && !first.run.hasRun && !first.job.hasRun:
		return c.members[1:], min(first.job.width(), first.run.seats)
	case c.shared && ctl.groupOf(first) != nil:
		for m := range ctl.groupOf(first).members {
			if path.Dir(m.claim.id) == path.Dir(c.id) {
				pods = append(pods, m)
			}
		}
		slices.SortFunc(pods, compareMembers)
	}
	return pods, len(pods)
}

// takeBack ends a gang's pods in a way that has them made again, and says what it has done.
func (ctl *controller) takeBack(first *member, pods []*member) (outcome string) {
	const left = "it is left as it is, since "
	key, j := groupKey{first.Namespace, first.group}, cmp.Or(first.job, ctl.jobs[pods[0].owner])
	// A Job counts a deleted pod as a failure, but not one that ends because the Job is suspended.
	isJob := first.job != nil ||
		j != nil && j.canAdmitWhole && !j.hasRun && j.width() == len(pods) && !slices.ContainsFunc(pods, func(m *member) bool { return m.owner != j.UID })
	maps.DeleteFunc(ctl.setbacks, func(_ groupKey, s setback) bool { return time.Since(s.at) > setbackMemory })
	switch {
	case isJob && j.takenBack >= maxTakeBacks || !isJob && ctl.setbacks[key].count >= maxTakeBacks:
		return left + "taking it back has not helped"
	case isJob:
		first.takeBack = &write{job: j, jobState: names.JobWaiting}
		first.writing = false
	case slices.ContainsFunc(pods, func(m *member) bool { return !m.replaceable }):
		return left + "nothing is sure to make its pods again; delete them to free the room"
	default:
		ctl.setbacks[key] = setback{ctl.setbacks[key].count + 1, time.Now()}
	}
	for _, m := range pods {
		m.takenBack = true
		if !isJob {
			m.takeBack, m.writing = &write{evict: true}, false
		}
		ctl.touch(m.claim)
	}
	return "it is taken back, and queues again"
}

// pursueTakeBack makes the write that takeBack left with a member. It gives up soon, as where a disruption budget
// forbids the eviction, since the gang may start after all.
func (ctl *controller) pursueTakeBack(m *member) time.Time {
	const mostTries = 5
	if m.failures >= mostTries {
		m.takeBack = nil
		for _, other := range m.claim.members {
			other.takenBack = other.takeBack != nil
		}
		return time.Now().Add(longestBackoff)
	}
	w := *m.takeBack
	w.pod = m.pod
	if w.job != nil {
		w.job = cmp.Or(ctl.jobs[w.job.UID], w.job)
	}
	return ctl.write(m, &w)
}
