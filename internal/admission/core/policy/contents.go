package policy

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// Contents is what one node holds. Nodes with equal Contents are interchangeable.
type Contents struct {
	// Group is the node's pool or, where placement tells the nodes of a pool apart, its own number.
	Group int
	// Copies is by type.
	Copies []int32
}

// Compare orders by group, and then puts more of the earlier types first.
// Of two nodes that placement finds equally good, the first in this order is taken.
func (c Contents) Compare(other Contents) int {
	return cmp.Or(cmp.Compare(c.Group, other.Group), slices.Compare(other.Copies, c.Copies))
}

// Folds reports whether a placement rule is blind to the numbers of the nodes, ties apart.
func Folds(rule place.Rule) bool { return rule == place.MostUtilised || rule == place.LeastUtilised }

// A ledger keeps the Contents of each node.
type ledger struct {
	placement place.Rule
	types     int
	nodes     []Contents
}

// of returns the contents of all the nodes, some of which may have just joined.
func (l *ledger) of(fleet *place.Fleet) []Contents {
	for id := len(l.nodes); id < fleet.Len(); id++ {
		group := id
		if Folds(l.placement) {
			group = fleet.PoolIndex(place.NodeID(id))
		}
		l.nodes = append(l.nodes, Contents{group, make([]int32, l.types)})
	}
	return l.nodes
}

func (l *ledger) count(fleet *place.Fleet, column int, seats []place.Seat, change int32) {
	nodes := l.of(fleet)
	for ; l.types <= column; l.types++ {
		for id := range nodes {
			nodes[id].Copies = append(nodes[id].Copies, 0)
		}
	}
	for _, seat := range seats {
		nodes[seat.Node].Copies[column] += change
	}
}

// Place implements Placer: by the placement rule, with ties broken by contents.
func (l *ledger) Place(s *State, r *cluster.Request) place.NodeID {
	best := s.Fleet.Find(r.Demand, r.Selector, s.LastNode)
	if best == place.None || !Folds(l.placement) {
		return best
	}
	nodes, usage := l.of(s.Fleet), s.Fleet.Usage(best)
	for id := best + 1; int(id) < len(nodes); id++ {
		if s.Fleet.Usage(id) == usage && nodes[id].Compare(nodes[best]) < 0 && s.Fleet.Fits(id, r) {
			best = id
		}
	}
	return best
}

// ByContents returns p with the placement that a Table has: p's rule, with ties broken by what
// the nodes hold and not by their numbers. It scans the nodes, so it is for small clusters.
// Where p is a Placer, its own choice of node is set aside.
func ByContents(p Policy) Policy {
	watcher, _ := p.(Watcher)
	return &byContents{p, ledger{placement: p.Needs().Placement}, watcher}
}

type byContents struct {
	Policy
	ledger
	watcher Watcher // the Policy, where it is one
}

func (p *byContents) Started(s *State, r *cluster.Request, seats []place.Seat, start cluster.Millis) {
	p.count(s.Fleet, r.Type.Index, seats, 1)
	if p.watcher != nil {
		p.watcher.Started(s, r, seats, start)
	}
}

func (p *byContents) Ended(s *State, r *cluster.Request, seats []place.Seat, start cluster.Millis) {
	p.count(s.Fleet, r.Type.Index, seats, -1)
	if p.watcher != nil {
		p.watcher.Ended(s, r, seats, start)
	}
}
