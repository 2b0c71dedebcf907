package place

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// SpreadGroup is the Reason of a request's spread group.
const SpreadGroup Reason = "it must be kept apart from the rest of its spread_group"

var spreadGroupConstraint = constraint{
	asked:     func(r *cluster.Request) bool { return r.SpreadGroup != nil },
	newFilter: func(f *Fleet, _ *cluster.Request) Filter { return groupFilter{f} },
}

// A spreadGroup counts the copies that run under one name.
type spreadGroup struct {
	onNode  map[NodeID]int
	byLabel []labelCount // for each label that a member has been spread by
}

// A labelCount has, by a label's value, the copies of a group there, and those of them that are spread by that label.
type labelCount struct {
	label       string
	all, asking map[string]int
}

func (f *Fleet) countAllInGroup(r *cluster.Request, seats []Seat, sign int) {
	for _, seat := range seats {
		f.countInGroup(r, seat.Node, sign)
	}
}

// countInGroup goes by the group's text, since the names of live requests have no numbers.
func (f *Fleet) countInGroup(r *cluster.Request, id NodeID, copies int) {
	g := f.spreadGroups[r.SpreadGroup.Text]
	if g == nil {
		if f.spreadGroups == nil {
			f.spreadGroups = map[string]*spreadGroup{}
		}
		g = &spreadGroup{onNode: map[NodeID]int{}}
		f.spreadGroups[r.SpreadGroup.Text] = g
	}
	g.countBy(f, spreadOf(r))
	for _, c := range g.byLabel {
		if value, known := f.Pool(id).Labels[c.label]; known {
			c.all[value] += copies
			if c.label == r.Spread {
				c.asking[value] += copies
			}
		}
	}
	g.onNode[id] += copies
	if g.onNode[id] == 0 {
		delete(g.onNode, id)
	}
	if len(g.onNode) == 0 {
		delete(f.spreadGroups, r.SpreadGroup.Text)
	}
}

// countBy has the group count its copies by a label from now on, unless it does already.
func (g *spreadGroup) countBy(f *Fleet, label string) {
	if label == cluster.ByNode || slices.ContainsFunc(g.byLabel, func(c labelCount) bool { return c.label == label }) {
		return
	}
	c := labelCount{label, map[string]int{}, map[string]int{}}
	for id, copies := range g.onNode {
		if value, known := f.Pool(id).Labels[label]; known {
			c.all[value] += copies
		}
	}
	g.byLabel = append(g.byLabel, c)
}

// Clash reports whether two requests would break their spread group, were they to run on those nodes.
func (f *Fleet) Clash(a *cluster.Request, onA NodeID, b *cluster.Request, onB NodeID) bool {
	shared := func(by string) bool {
		ofA, knownA := f.domainOf(onA, by)
		ofB, knownB := f.domainOf(onB, by)
		return knownA && knownB && ofA == ofB
	}
	return a.SharesSpreadGroup(b) && (shared(spreadOf(a)) || shared(spreadOf(b)))
}

// A groupFilter keeps a request out of the domains of the members of its group that run. Where two members
// ask for different spreads, both hold. A spreadFilter keeps the request's own copies apart.
type groupFilter struct{ fleet *Fleet }

func (s groupFilter) Allows(id NodeID, set *cluster.Request, most int) int {
	g := s.fleet.spreadGroups[set.SpreadGroup.Text]
	if g == nil {
		return most
	}
	if g.onNode[id] > 0 {
		return 0
	}
	labels := s.fleet.Pool(id).Labels
	if _, known := labels[set.Spread]; known { // so that only the nodes' own labels are ever counted by
		g.countBy(s.fleet, set.Spread)
	}
	for _, c := range g.byLabel {
		if value, known := labels[c.label]; known && (c.asking[value] > 0 || c.label == set.Spread && c.all[value] > 0) {
			return 0
		}
	}
	return most
}

func (groupFilter) Took(Batch)     {}
func (groupFilter) Reset()         {}
func (groupFilter) Reason() Reason { return SpreadGroup }
