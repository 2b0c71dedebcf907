package place

import "github.com/usher/usher/internal/admission/core/cluster"

// Spread is the Reason of a request's spread.
const Spread Reason = "its copies must be spread"

var spreadConstraint = constraint{
	asked: func(r *cluster.Request) bool {
		if r.SpreadGroup != nil && r.Count == 1 {
			return spreadOf(r) != cluster.ByNode // one copy is on a node of its own anyway
		}
		return spreadOf(r) != ""
	},
	newFilter: func(f *Fleet, r *cluster.Request) Filter {
		return &spreadFilter{fleet: f, by: spreadOf(r), taken: map[domain]bool{}}
	},
}

// A spreadFilter allows one copy in each domain: a node, or the nodes that share a value of a label.
// A node without the label is ruled out, since nothing says what it would fail together with.
type spreadFilter struct {
	fleet *Fleet
	by    string
	taken map[domain]bool
}

type domain struct {
	node  NodeID
	value string
}

// spreadOf returns what r's copies may not share. A group that does not say is spread over nodes.
func spreadOf(r *cluster.Request) string {
	if r.Spread == "" && r.SpreadGroup != nil {
		return cluster.ByNode
	}
	return r.Spread
}

func (f *Fleet) domainOf(id NodeID, by string) (d domain, known bool) {
	if by == cluster.ByNode {
		return domain{node: id}, true
	}
	d.value, known = f.Pool(id).Labels[by]
	return d, known
}

func (s *spreadFilter) Allows(id NodeID, _ *cluster.Request, most int) int {
	if d, known := s.fleet.domainOf(id, s.by); !known || s.taken[d] {
		return 0
	}
	return min(most, 1)
}

func (s *spreadFilter) Took(b Batch) {
	d, _ := s.fleet.domainOf(b.Node, s.by)
	s.taken[d] = true
}

func (s *spreadFilter) Reset() { clear(s.taken) }

func (*spreadFilter) Reason() Reason { return Spread }

// ApartFrom returns the filter that spreads some of r's copies from others that stay on those seats, or nil if none is needed.
func (f *Fleet) ApartFrom(r *cluster.Request, staying []Seat) Filter {
	if spreadOf(r) == "" || len(staying) == 0 {
		return nil
	}
	filter := spreadConstraint.newFilter(f, r)
	for _, seat := range staying {
		filter.Took(Batch{Seat: seat})
	}
	return settled{filter}
}

// A settled filter keeps what it has been told, and takes in no more.
type settled struct{ Filter }

func (settled) Took(Batch) {}
func (settled) Reset()     {}
