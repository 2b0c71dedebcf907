package kube

import (
	"maps"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/live/view"
)

// adopt finds the pods of the requests that an earlier leader admitted. A group that is still wholly
// gated needs no finding: if it is unchanged it is offered under the same id, and gets the same answer.
func (g *reign) adopt(admitted []view.Request) {
	byGroup := map[string][]*view.Request{}
	for i := range admitted {
		r := &admitted[i]
		if c := g.claims[r.ID]; c != nil && len(c.members) == 1 {
			g.resume(c.members[0], r, r.Nodes[0])
		} else if fields := strings.SplitAfterN(r.ID, "/", 3); c == nil && len(fields) == 3 {
			byGroup[fields[0]+fields[1]] = append(byGroup[fields[0]+fields[1]], r)
		}
	}
	for _, gr := range g.groups {
		if requests := byGroup[gr.idPrefix()]; requests != nil {
			g.adoptCohorts(gr, requests)
		}
	}
}

// resume gives a pinned pod its whole time again, since kube-scheduler may have shared the outage.
func (g *reign) resume(m *member, r *view.Request, seat string) {
	if m.admitted, m.seat = true, seat; !m.gated && m.pinnedTo == "" {
		m.unboundSince = r.StartedAt
	}
}

// adoptCohorts shares a group's pods out among its requests, since the ledger has seats and not names.
func (g *reign) adoptCohorts(gr *group, requests []*view.Request) {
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
	all := make([]heirs, len(requests))
	for i, r := range requests {
		all[i] = newHeirs(r)
	}
	// First comes the pod that the id names, then those on one of the seats, the others that were let through, and the gated.
	for _, turn := range []func(*member, *heirs) bool{
		func(m *member, h *heirs) bool { return h.names(m) },
		func(m *member, h *heirs) bool { return h.left[m.where()] > 0 },
		func(m *member, _ *heirs) bool { return !m.gated },
		func(m *member, h *heirs) bool { return !m.CreationTimestamp.After(h.request.StartedAt) },
	} {
		for i := range all {
			h := &all[i]
			free = slices.DeleteFunc(free, func(m *member) bool {
				return turn(m, h) && maps.Equal(g.classes.resources.counted(m.shape.amounts), h.request.Demand) && h.take(m)
			})
		}
	}
	whole := gr.isWholeWith(all)
	for i := range all {
		h := &all[i]
		if !whole { // a gated pod may be a sibling in the seat of one that has ended, so it waits for the replacements
			h.members = slices.DeleteFunc(h.members, func(m *member) bool { return m.gated && !h.names(m) })
		}
		if len(h.members) > 0 {
			g.newClaim(h.request.ID, true, h.members...)
			for _, m := range h.members {
				if g.resume(m, h.request, ""); m.gated {
					m.seat = h.nextSeat()
				}
			}
		}
	}
}

// isWholeWith reports whether the group has its size once the gated heirs are let through, or they state none.
func (gr *group) isWholeWith(all []heirs) bool {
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

// heirs are the pods found for one request.
type heirs struct {
	request *view.Request
	left    map[string]int // by node, the seats that no pod has been found on
	members []*member
}

func newHeirs(r *view.Request) heirs {
	h := heirs{request: r, left: map[string]int{}}
	for _, node := range r.Nodes {
		h.left[node]++
	}
	return h
}

func (h *heirs) names(m *member) bool { return strings.HasSuffix(h.request.ID, "/"+string(m.UID)) }

func (h *heirs) take(m *member) bool {
	if len(h.members) == len(h.request.Nodes) {
		return false
	}
	h.members = append(h.members, m)
	h.left[m.where()]--
	return true
}

func (h *heirs) nextSeat() string {
	for _, node := range h.request.Nodes {
		if h.left[node] > 0 {
			h.left[node]--
			return node
		}
	}
	return ""
}
