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

// nodeContents keeps the Contents of each node.
type nodeContents struct {
	placement place.Rule
	types     int
	nodes     []Contents
}

// of returns the contents of all the nodes, some of which may have just joined.
func (l *nodeContents) of(fleet *place.Fleet) []Contents {
	for id := len(l.nodes); id < fleet.Len(); id++ {
		group := id
		if Folds(l.placement) {
			group = fleet.PoolIndex(place.NodeID(id))
		}
		l.nodes = append(l.nodes, Contents{group, make([]int32, l.types)})
	}
	return l.nodes
}

func (l *nodeContents) count(fleet *place.Fleet, column int, seats []place.Seat, change int32) {
	nodes := l.of(fleet)
	for _, seat := range seats {
		nodes[seat.Node].Copies[column] += change
	}
}

// Place implements Placer: by the placement rule, with ties broken by contents.
func (l *nodeContents) Place(s *State, r *cluster.Request) place.NodeID {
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
