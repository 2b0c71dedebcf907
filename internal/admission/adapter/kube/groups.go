package kube

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/usher/usher/internal/admission/adapter/kube/names"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/spelling"
)

const maxShapesInGroup = 64

type groupKey struct{ namespace, name string }

// idPrefix begins the id of each of a group's cohorts. No pod has a colon in its name.
func (k groupKey) idPrefix() string { return k.namespace + "/group:" + k.name + "/" }

// A group is the pods that share a label. A cohort is those of them that are decided together:
// at first the whole group, and later the replacements that would make it whole again.
type group struct {
	groupKey
	members map[*member]bool
	pending *claim // leads the cohort that is not yet admitted
	roster  string // tells that cohort from any other
	dirty   bool

	// A group that cannot form is let go once it has stalled, with the same oldest member and no more of them, for a time.
	stall struct {
		oldest *member
		count  int
		since  time.Time
	}
	timer *time.Timer
	// letGo has the owners whose pods are decided one by one, for as long as they have any, with what they are told.
	letGo map[types.UID]notice
}

func (ctl *controller) groupOf(m *member) *group { return ctl.groups[groupKey{m.Namespace, m.group}] }

// awaitsGroup reports whether m can be submitted only with others that are not ready.
func (m *member) awaitsGroup() bool { return m.group != "" && !m.claim.shared && !m.surplus }

func (ctl *controller) joinGroup(m *member) {
	if m.group == "" {
		return
	}
	key := groupKey{m.Namespace, m.group}
	if ctl.groups[key] == nil {
		ctl.groups[key] = &group{groupKey: key, members: map[*member]bool{}, letGo: map[types.UID]notice{}}
	}
	ctl.groups[key].members[m] = true
	ctl.touchGroup(ctl.groups[key])
}

func (ctl *controller) leaveGroup(m *member, as *pod) {
	if gr := ctl.groups[groupKey{as.Namespace, as.group}]; gr != nil {
		delete(gr.members, m)
		if m.delay, m.surplus = (notice{}), false; m.claim.shared && !m.admitted {
			ctl.dissolve(gr)
		}
		ctl.touchGroup(gr)
	}
}

func (ctl *controller) touchGroup(gr *group) {
	if !gr.dirty {
		gr.dirty, ctl.dirtyGroups = true, append(ctl.dirtyGroups, gr)
	}
}

// regroup brings the cohort of each group that has changed up to date.
func (ctl *controller) regroup() {
	for _, gr := range ctl.dirtyGroups {
		gr.dirty = false
		ctl.enrol(gr, ctl.sortOut(gr))
		if len(gr.members) == 0 && ctl.groups[gr.groupKey] == gr {
			delete(ctl.groups, gr.groupKey)
		}
	}
	ctl.dirtyGroups = nil
}

// sortOut returns the cohort that is next to be decided, and notes why each other member waits or goes alone.
func (ctl *controller) sortOut(gr *group) []*member {
	present, awaitsOthers := map[types.UID]bool{}, false
	var asking []*member
	for m := range gr.members {
		if !m.finished && !m.terminating {
			present[m.owner], awaitsOthers = true, awaitsOthers || m.hasOtherGates
		}
		if told, isLetGo := gr.letGo[m.owner]; m.isAsking() && isLetGo {
			ctl.delay(m, told)
		} else if m.isAsking() {
			asking = append(asking, m)
		}
	}
	maps.DeleteFunc(gr.letGo, func(owner types.UID, _ notice) bool { return !present[owner] })
	slices.SortFunc(asking, compareMembers)
	asking, others, running := ctl.oldestRun(gr, asking)
	cohort, delay := ctl.pickCohort(gr, asking, running)

	var lookAt time.Time
	stall, back := &gr.stall, ctl.setbacks[gr.groupKey]
	switch pausedUntil := back.at.Add(time.Duration(back.count) * setbackPause); {
	case len(asking) > 0 && time.Now().Before(pausedUntil):
		cohort, delay, lookAt = nil, noticef(groupIncomplete, "group %s has been taken back, and queues again shortly", gr.name), pausedUntil
	case len(asking) == 0 || cohort != nil || delay.reason == groupIsWhole || awaitsOthers || ctl.shadow:
		stall.oldest = nil
	case stall.oldest != asking[0] || stall.count < len(asking):
		stall.oldest, stall.count, stall.since = asking[0], len(asking), time.Now()
		fallthrough
	case time.Since(stall.since) < ctl.GroupTimeout:
		lookAt = stall.since.Add(ctl.GroupTimeout)
	default:
		for _, m := range asking {
			gr.letGo[m.owner] = noticef(groupLetGo, "its group has not formed in %v, so its pods are decided one by one (%s)", ctl.GroupTimeout, delay.message)
		}
		return ctl.sortOut(gr)
	}
	ctl.inbox.postAt(&gr.timer, lookAt, update{group: gr})
	for i, m := range asking {
		if i < len(cohort) {
			ctl.delay(m, notice{})
		} else {
			ctl.delay(m, delay)
		}
	}
	for _, m := range others {
		ctl.delay(m, noticef(groupIncomplete, "an earlier run of group %s is decided first", gr.name))
	}
	return cohort
}

// delay notes what keeps a member out of the cohort, which is nothing for one that is in it.
func (ctl *controller) delay(m *member, why notice) {
	if m.delay == why {
		return
	}
	ctl.reporter.retract(m)
	delete(m.told, m.delay.reason)
	delete(m.told, waiting)
	m.delay, m.surplus = why, why.reason == groupIsWhole || why.reason == groupLetGo
	ctl.touch(m.claim)
}

// oldestRun picks, from the members that ask, those of the same run as the first, and counts that run's members that
// have had their decision. A Job that fills the group by itself is a run of its own, so that Jobs can share a label.
// Members that have succeeded count only while another runs, since a later job may use the name again.
func (ctl *controller) oldestRun(gr *group, asking []*member) (run, others []*member, running int) {
	if len(asking) == 0 {
		return nil, nil, 0
	}
	first := asking[0]
	size, _ := groupSize(asking[:1]) // pickCohort reports a bad one
	runOf := func(m *member) types.UID {
		if j := ctl.jobs[m.owner]; j != nil && size > 0 && j.parallelism >= size {
			return m.owner
		}
		return ""
	}
	for _, m := range asking {
		if runOf(m) == runOf(first) {
			run = append(run, m)
		} else {
			others = append(others, m)
		}
	}
	succeeded, isNewOwner := 0, first.owner != "" && first.revision == ""
	for m := range gr.members {
		switch {
		case m.isAsking() || runOf(m) != runOf(first):
		case m.succeeded:
			succeeded++
		case !m.finished && !m.terminating && !m.hasOtherGates && !m.takenBack:
			running++
			isNewOwner = isNewOwner && m.owner != first.owner
		}
	}
	if running > 0 {
		running += succeeded
	}
	if isNewOwner && size > 0 {
		running %= size // runs that are whole have nothing to do with it
	}
	return run, others, running
}

// succeededBeside counts the members that have succeeded under m's owner, which will not make them again.
func (gr *group) succeededBeside(m *member) (count int) {
	for other := range gr.members {
		if other.succeeded && m.owner != "" && other.owner == m.owner {
			count++
		}
	}
	return count
}

// pickCohort returns the first few of asking, or none, and what to tell the rest.
func (ctl *controller) pickCohort(gr *group, asking []*member, running int) ([]*member, notice) {
	if len(asking) == 0 {
		return nil, notice{}
	}
	size, err := groupSize(asking)
	if err != nil {
		return nil, noticef(badGroup, "group %s stays gated: %v", gr.name, err)
	}
	if running == 0 {
		running = gr.succeededBeside(asking[0]) % size // a whole run that has succeeded is over
	}
	missing := size - running
	if len(asking) < missing && ctl.isLastWave(gr, asking, size) {
		missing = len(asking)
	}
	switch {
	case missing <= 0:
		return nil, noticef(groupIsWhole, "group %s has its %d pods already, so this one is decided alone", gr.name, size)
	case len(asking) < missing:
		return nil, noticef(groupIncomplete, "group %s waits until all its %d pods exist and have no other gate", gr.name, size)
	}
	cohort := asking[:missing]
	if len(splitByShape(cohort)) > maxShapesInGroup {
		return nil, noticef(badGroup, "group %s stays gated: its pods have over %d shapes; make more of them alike", gr.name, maxShapesInGroup)
	}
	return cohort, noticef(groupIncomplete, "group %s has more than its %d pods; this one is decided once those have been admitted", gr.name, size)
}

// groupSize returns the size that the members agree on. Some may leave it out.
func groupSize(members []*member) (int, error) {
	size, statedBy := 0, ""
	for _, m := range members {
		text := strings.TrimSpace(m.asked.groupSize)
		if text == "" {
			continue
		}
		own, err := units.Count(text, catalog.MaxCopies)
		if err != nil {
			return 0, fmt.Errorf("%s of %s is %s; write a whole number from 1 to %d", names.GroupSize, m.Name, spelling.Quote(text), catalog.MaxCopies)
		}
		if size != 0 && own != size {
			return 0, fmt.Errorf("%s is %d on %s but %d on %s; make them agree", names.GroupSize, size, statedBy, own, m.Name)
		}
		size, statedBy = own, m.Name
	}
	if size == 0 {
		return 0, fmt.Errorf("none of its pods states %s; add that annotation, or take off the label %s", names.GroupSize, names.Group)
	}
	return size, nil
}

func splitByShape(members []*member) (parts [][]*member) {
	places := map[[2]string]int{}
	for _, m := range members {
		key := [2]string{m.shape.key, m.asked.constraint.text}
		if _, known := places[key]; !known {
			places[key], parts = len(parts), append(parts, nil)
		}
		parts[places[key]] = append(parts[places[key]], m)
	}
	return parts
}

// enrol makes the claims of a cohort. Their ids follow from its pods alone, so every leader finds the same.
func (ctl *controller) enrol(gr *group, cohort []*member) {
	var roster strings.Builder
	for _, m := range cohort {
		fmt.Fprintln(&roster, m.UID, m.shape.key, m.asked.constraint.text)
	}
	mark := digest(roster.String())
	if gr.pending != nil && gr.roster == mark {
		return
	}
	if ctl.dissolve(gr); len(cohort) == 0 {
		return
	}
	parts := splitByShape(cohort)
	slices.SortStableFunc(parts, func(a, b []*member) int { return cmp.Compare(ctl.bulk(b), ctl.bulk(a)) })
	gr.roster = mark
	for _, members := range parts {
		c := ctl.newClaim(gr.idPrefix()+mark+"/"+string(members[0].UID), true, members...)
		if c.lead = gr.pending; c.lead == nil {
			gr.pending = c
		} else {
			c.lead.otherSets = append(c.lead.otherSets, c)
		}
	}
}

// bulk returns the share of the largest node that pods of one shape would take together.
func (ctl *controller) bulk(members []*member) (share float64) {
	for j, name := range ctl.classes.resources.names {
		if ctl.largest[j] > 0 {
			share = max(share, members[0].shape.amounts[name].Float()/ctl.largest[j].Float())
		}
	}
	return share * float64(len(members))
}

// dissolve calls off the cohort that is pending.
func (ctl *controller) dissolve(gr *group) {
	if gr.pending == nil {
		return
	}
	for _, part := range gr.disband() {
		members := part.members
		part.members = nil
		ctl.touch(part)
		for _, m := range members {
			ctl.newClaim(m.id(), false, m)
		}
	}
}

// disband lets the parts of the pending cohort go their own ways.
func (gr *group) disband() []*claim {
	parts := gr.pending.parts()
	for _, part := range parts {
		part.lead, part.otherSets = nil, nil
	}
	gr.pending = nil
	return parts
}
