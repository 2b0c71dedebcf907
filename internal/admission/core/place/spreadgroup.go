package place

import "github.com/usher/usher/internal/admission/core/cluster"

// SpreadGroup is the Reason of a request's spread group.
const SpreadGroup Reason = "it must be kept apart from the rest of its spread_group"

var spreadGroupConstraint = constraint{
	asked:     func(r *cluster.Request) bool { return r.SpreadGroup != nil },
	newFilter: func(f *Fleet, r *cluster.Request) Filter { return &groupFilter{fleet: f, request: r} },
}

// A spreadGroup counts the copies that run under one name.
type spreadGroup struct {
	copies  map[groupSeat]int
	changes int
}

// A groupSeat is a node, and the spread that a member there asked for.
type groupSeat struct {
	node NodeID
	by   string
}

func (f *Fleet) countAllInGroup(r *cluster.Request, seats []Seat, sign int) {
	for _, seat := range seats {
		f.countInGroup(r, seat.Node, sign)
	}
}

// countInGroup goes by the group's text, since the names of live requests have no numbers.
func (f *Fleet) countInGroup(r *cluster.Request, id NodeID, copies int) {
	g, seat := f.spreadGroups[r.SpreadGroup.Text], groupSeat{id, spreadOf(r)}
	if g == nil {
		if f.spreadGroups == nil {
			f.spreadGroups = map[string]*spreadGroup{}
		}
		g = &spreadGroup{copies: map[groupSeat]int{}}
		f.spreadGroups[r.SpreadGroup.Text] = g
	}
	g.changes++
	g.copies[seat] += copies
	if g.copies[seat] == 0 {
		delete(g.copies, seat)
	}
	if len(g.copies) == 0 {
		delete(f.spreadGroups, r.SpreadGroup.Text)
	}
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
type groupFilter struct {
	fleet   *Fleet
	request *cluster.Request
	// taken has the domains under each spread, as the group was after so many changes.
	taken   map[string]map[domain]bool
	group   *spreadGroup
	changes int
}

func (s *groupFilter) Allows(id NodeID, _ *cluster.Request, most int) int {
	g := s.fleet.spreadGroups[s.request.SpreadGroup.Text]
	if g == nil {
		return most
	}
	if g != s.group || g.changes != s.changes {
		s.survey(g)
	}
	for by, taken := range s.taken {
		if d, known := s.fleet.domainOf(id, by); known && taken[d] {
			return 0
		}
	}
	return most
}

func (s *groupFilter) survey(g *spreadGroup) {
	s.group, s.changes, s.taken = g, g.changes, map[string]map[domain]bool{}
	for seat := range g.copies {
		for _, by := range [...]string{seat.by, spreadOf(s.request)} {
			d, known := s.fleet.domainOf(seat.node, by)
			if s.taken[by] == nil {
				s.taken[by] = map[domain]bool{}
			}
			s.taken[by][d] = s.taken[by][d] || known
		}
	}
}

func (*groupFilter) Took(Batch)     {}
func (*groupFilter) Reset()         {}
func (*groupFilter) Reason() Reason { return SpreadGroup }
