package mirror

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/requests"
)

// unmanagedType is the type of what runs without having been admitted.
const unmanagedType = "not admitted by usher"

// A Holding says where something really runs, which may overfill a node. If no live request has its id it is unmanaged:
// it takes room and earns nothing. With no copy bound or unbound it is gone, and a request is released.
type Holding struct {
	ID     string
	Demand ledger.Amounts // per copy
	Bound  []string       // the node of each copy that has one
	// Unbound copies of an admitted request keep the seats that they were given.
	Unbound int
	Since   cluster.Millis // when something unmanaged came, if known
}

func (m *Mirror) hold(h Holding) error {
	demand, err := m.book.Catalog.Overlay(nil, h.Demand)
	if err != nil {
		return err
	}
	seats := make([]place.Seat, len(h.Bound))
	for i, name := range h.Bound {
		seats[i].Node = m.book.Nodes.FindOrStandIn(name)
	}
	e := m.book.Live(h.ID)
	if e != nil {
		m.dropUnmanaged(h.ID) // it may have been bound while its group waited, and have started with that since
	}
	switch {
	case e == nil && len(seats) == 0:
		m.dropUnmanaged(h.ID)
	case e == nil:
		return m.holdUnmanaged(h, demand, seats)
	case len(seats)+h.Unbound == 0:
		m.book.Release(e)
	case e.Status == ledger.Admitted:
		was := m.book.Scheduler.Fleet().Lookup(e.Allocation())
		seats = append(seats, unclaimed(was.Seats, seats, h.Unbound)...)
		if !slices.Equal(demand, was.Request.Demand) || !sameSeats(seats, was.Seats) {
			return m.follow(e, demand, seats)
		}
	case len(seats) > 0:
		return m.follow(e, demand, seats)
	}
	return nil
}

func (m *Mirror) follow(e *requests.Entry, demand cluster.Vector, seats []place.Seat) error {
	r, err := m.book.Catalog.Resized(e.Request, e.Asked.Demand, demand, len(seats), nil)
	if err == nil {
		m.book.Follow(e, r, place.NodesOf(seats))
	}
	return err
}

// unclaimed returns up to count of the planned seats. Each taken seat cancels one planned seat on its node.
func unclaimed(planned, taken []place.Seat, count int) []place.Seat {
	claims := map[place.NodeID]int{}
	for _, seat := range taken {
		claims[seat.Node]++
	}
	var left []place.Seat
	for _, seat := range planned {
		if claims[seat.Node]--; claims[seat.Node] < 0 && len(left) < count {
			left = append(left, seat)
		}
	}
	return left
}

func sameSeats(a, b []place.Seat) bool { return len(a) == len(b) && len(unclaimed(a, b, 1)) == 0 }

func (m *Mirror) holdUnmanaged(h Holding, demand cluster.Vector, seats []place.Seat) error {
	r, err := m.book.Catalog.Request(&ledger.Request{Type: unmanagedType, Count: len(seats)}, demand)
	if err != nil {
		return err
	}
	s, now := m.book.Scheduler, m.book.Journal.Now
	id, known := m.unmanaged[h.ID]
	if !known {
		m.unmanaged[h.ID] = s.Adopt(now, place.Allocation{Request: r, Seats: seats, Start: min(cmp.Or(h.Since, now), now)}, 0)
	} else if was := s.Fleet().Lookup(id); was.Request != r || !sameSeats(was.Seats, seats) {
		s.Move(now, id, r, seats)
	}
	return nil
}

func (m *Mirror) dropUnmanaged(id string) {
	if allocation, known := m.unmanaged[id]; known {
		delete(m.unmanaged, id)
		m.book.Scheduler.End(m.book.Journal.Now, allocation)
	}
}
