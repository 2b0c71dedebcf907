package kube

import (
	"maps"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/live/view"
)

// adopt finds the pods of the requests that an earlier leader admitted. A group that is still wholly
// gated needs no finding: if it is unchanged it is submitted under the same id, and gets the same answer.
func (ctl *controller) adopt(admitted []view.Request) {
	byGroup := map[string][]*view.Request{}
	for i := range admitted {
		r := &admitted[i]
		if c := ctl.claims[r.ID]; c != nil && len(c.members) == 1 {
			ctl.resume(c.members[0], r, r.Nodes[0])
		} else if fields := strings.SplitAfterN(r.ID, "/", 3); c == nil && len(fields) == 3 {
			byGroup[fields[0]+fields[1]] = append(byGroup[fields[0]+fields[1]], r)
		}
	}
	ctl.adoptJobPods()
	for _, gr := range ctl.groups {
		if requests := byGroup[gr.idPrefix()]; requests != nil {
			ctl.adoptCohorts(gr, requests)
		}
	}
}

// resume marks a pod as admitted. A pinned pod's bind timeout starts afresh, since kube-scheduler may have been down too.
func (ctl *controller) resume(m *member, r *view.Request, seat string) {
	m.admitted, m.seat = true, seat
	if m.job != nil {
		ctl.seatJob(m, r.Nodes)
	} else if !m.gated && m.pinnedTo == "" {
		m.unboundSince = r.StartedAt
	}
}

// adoptCohorts matches a group's pods to its requests. The ledger records a request's nodes, but not its pods' names.
func (ctl *controller) adoptCohorts(gr *group, requests []*view.Request) {
	free := slices.DeleteFunc(slices.SortedFunc(maps.Keys(gr.members), compareMembers), func(m *member) bool {
		return m.admitted || m.finished || m.hasOtherGates
	})
	begun := false
	for m := range gr.members {
		begun = begun || !m.gated && !m.hasOtherGates
	}
	if !begun {
		return
	}
	all := make([]adoption, len(requests))
	for i, r := range requests {
		all[i] = newAdoption(r)
	}
	// A request first takes the pod that its id names, then pods on its nodes, then other ungated pods, and last gated ones.
	for _, turn := range []func(*member, *adoption) bool{
		func(m *member, a *adoption) bool { return a.names(m) },
		func(m *member, a *adoption) bool { return a.left[m.where()] > 0 },
		func(m *member, _ *adoption) bool { return !m.gated },
		func(m *member, a *adoption) bool { return !m.CreationTimestamp.After(a.request.StartedAt) },
	} {
		for i := range all {
			a := &all[i]
			free = slices.DeleteFunc(free, func(m *member) bool {
				return turn(m, a) && maps.Equal(ctl.classes.resources.counted(m.shape.amounts), a.request.Demand) && a.take(m)
			})
		}
	}
	whole := gr.isWholeWith(all)
	for i := range all {
		a := &all[i]
		if !whole { // a gated pod may be a sibling in the seat of one that has ended, so it waits for the replacements
			a.members = slices.DeleteFunc(a.members, func(m *member) bool { return m.gated && !a.names(m) })
		}
		if len(a.members) > 0 {
			ctl.newClaim(a.request.ID, true, a.members...)
			for _, m := range a.members {
				if ctl.resume(m, a.request, ""); m.gated {
					m.seat = a.nextSeat()
				}
			}
		}
	}
}

// isWholeWith reports whether the group has its size once the adopted pods are ungated, or they state no size.
func (gr *group) isWholeWith(all []adoption) bool {
	var gated []*member
	for i := range all {
		for _, m := range all[i].members {
			if m.gated && m.isAsking() {
				gated = append(gated, m)
			}
		}
	}
	present := len(gated)
	for m := range gr.members {
		if m.succeeded || (!m.gated || m.admitted) && !m.finished && !m.terminating && !m.hasOtherGates {
			present++
		}
	}
	size, err := groupSize(gated)
	return err != nil || present >= size
}

// An adoption is the pods found for one request.
type adoption struct {
	request *view.Request
	left    map[string]int // by node, the seats that no pod has been found on
	members []*member
}

func newAdoption(r *view.Request) adoption {
	a := adoption{request: r, left: map[string]int{}}
	for _, node := range r.Nodes {
		a.left[node]++
	}
	return a
}

func (a *adoption) names(m *member) bool { return strings.HasSuffix(a.request.ID, "/"+string(m.UID)) }

func (a *adoption) take(m *member) bool {
	if len(a.members) == len(a.request.Nodes) {
		return false
	}
	a.members = append(a.members, m)
	a.left[m.where()]--
	return true
}

func (a *adoption) nextSeat() string {
	for _, node := range a.request.Nodes {
		if a.left[node] > 0 {
			a.left[node]--
			return node
		}
	}
	return ""
}
