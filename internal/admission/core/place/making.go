package place

import "github.com/usher/usher/internal/admission/core/cluster"

// Allows reports whether the placement's filters would let one more copy of set go on a node, were there room.
func (p *Placement) Allows(id NodeID, set *cluster.Request) bool {
	for _, filter := range p.filters {
		if filter.Allows(id, set, 1) == 0 {
			return false
		}
	}
	return true
}

// AppendSeats lists the seats of a complete placement in the order of the sets.
func (p *Placement) AppendSeats(seats []Seat) []Seat { return p.appendSeats(seats) }
