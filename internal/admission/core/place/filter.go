package place

import "github.com/usher/usher/internal/admission/core/cluster"

// A Filter rules out nodes that have room. It serves one placement at a time.
// Room, open nodes and selectors need none, since the index heeds them as it searches.
type Filter interface {
	// Allows returns how many more copies of set may go on a node, up to most.
	Allows(id NodeID, set *cluster.Request, most int) int
	// Took tells of copies that have been placed, and Reset takes all those back.
	Took(b Batch)
	Reset()
	Reason() Reason
}

// Reason is why a filter rules a node out. Each filter has its own constant, which reads as a clause after "since".
type Reason string

// A constraint is a filter that a request can ask for.
type constraint struct {
	asked     func(r *cluster.Request) bool
	newFilter func(f *Fleet, r *cluster.Request) Filter
}

// constraints lists them all. A new one takes a file of its own and a line here; see docs/guides/extending.md.
var constraints = []constraint{
	spreadConstraint,
	spreadGroupConstraint,
}

func isConstrained(r *cluster.Request) bool {
	for i := range constraints {
		if constraints[i].asked(r) {
			return true
		}
	}
	return false
}

func appendFilters(filters []Filter, f *Fleet, r *cluster.Request) []Filter {
	for _, c := range constraints {
		if c.asked(r) {
			filters = append(filters, c.newFilter(f, r))
		}
	}
	return filters
}

// IsPlain reports whether r is like copies that go wherever its selector finds room.
func IsPlain(r *cluster.Request) bool { return r.Sets == nil && !isConstrained(r) }
