package place

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Method says how Place chooses among the nodes that have room.
type Method struct {
	// Pick returns a node with room for one copy of set, or None where there is none. It is told the node
	// that took the copy before. Without it, the fleet's rule picks.
	Pick func(set *cluster.Request, previous NodeID) NodeID
	// Previous is the node from which round robin goes on.
	Previous NodeID
	// Filter, if set, must hold beside the request's own constraints.
	Filter Filter

	fill bool   // each node that is picked takes all the copies that it can
	keep []Seat // each copy stays on its node and its devices
}

// Anywhere is the quickest method, for asking whether a request fits at all.
func Anywhere(filter Filter) Method { return Method{Previous: None, Filter: filter, fill: true} }

// InPlace is the method that puts each copy back on a seat, whether or not its node is open.
// A running copy cannot move, so it keeps the devices that it had, as far as it needs them.
func InPlace(seats []Seat) Method { return Method{keep: seats} }

// Shortfall is what a placement lacks. Its zero value is that of a complete one.
type Shortfall struct {
	Set     int    // the set for which room ran out
	Missing int    // copies of that set
	Reason  Reason // of the filter that last ruled out a node with room; empty if none did
}

// Placement is seats that have been taken tentatively. It holds them until Undo.
type Placement struct {
	Shortfall
	fleet   *Fleet
	request *cluster.Request
	method  Method
	filters []Filter
	order   []int // in which the sets are placed
	batches []Batch
	sets    []int    // of each batch
	vacated []Batch  // by Without
	hidden  []NodeID // closed for the time being, so that no search finds them
}

// Place seats as many of r's copies as it can, each seeing those before it. Every placement in usher is made here.
// The caller must Undo it before anything is allocated or released.
func (f *Fleet) Place(r *cluster.Request, m Method) *Placement {
	p := f.newPlacement()
	p.request, p.method, p.filters, p.order = r, m, p.filters[:0], append(p.order[:0], 0)
	if m.keep == nil {
		p.filters = appendFilters(p.filters, f, r)
	}
	if m.Filter != nil {
		p.filters = append(p.filters, m.Filter)
	}
	if r.Sets != nil {
		p.putHardestFirst()
	}
	p.placeSets()
	return p
}

// Seats appends the seats that Place would take, if all of r has room, and leaves the nodes as they were.
func (f *Fleet) Seats(seats []Seat, r *cluster.Request, m *Method) ([]Seat, Shortfall) {
	if r.Count > 1 || m.Filter != nil || m.keep != nil || isConstrained(r) {
		p := f.Place(r, *m)
		seats, short := p.appendSeats(seats), p.Shortfall
		p.Undo()
		return seats, short
	}
	// Most requests are of this kind, and nothing need be taken to find their one seat.
	id := f.pick(r, m, m.Previous)
	if id == None {
		return seats, Shortfall{Missing: 1}
	}
	return append(seats, f.SeatOn(id, r.Demand)), Shortfall{}
}

// HasRoom reports whether all of r can be seated on nodes that filter allows. It may be nil.
func (f *Fleet) HasRoom(r *cluster.Request, filter Filter) bool {
	if r.Count == 1 && filter == nil && !isConstrained(r) {
		return f.Find(r.Demand, r.Selector, None) != None
	}
	p := f.Place(r, Anywhere(filter))
	defer p.Undo()
	return p.Missing == 0
}

func (f *Fleet) pick(set *cluster.Request, m *Method, previous NodeID) NodeID {
	if m.Pick != nil {
		return m.Pick(set, previous)
	}
	return f.Find(set.Demand, set.Selector, previous)
}

func (f *Fleet) newPlacement() *Placement {
	last := len(f.undone) - 1
	if last < 0 {
		return &Placement{fleet: f}
	}
	p := f.undone[last]
	f.undone = f.undone[:last]
	return p
}

// Undo leaves the nodes as they were. The placement must not be used afterwards.
func (p *Placement) Undo() {
	p.clear()
	for _, b := range p.vacated {
		p.fleet.changeBatch(b, 1)
	}
	p.vacated = p.vacated[:0]
	p.fleet.undone = append(p.fleet.undone, p)
}

func (p *Placement) clear() {
	for _, b := range p.batches {
		p.fleet.changeBatch(b, -1)
	}
	for _, filter := range p.filters {
		filter.Reset()
	}
	p.batches, p.sets = p.batches[:0], p.sets[:0]
}

// Batches returns the seats that are taken.
func (p *Placement) Batches() []Batch { return p.batches }

// appendSeats lists the seats of a complete placement in the order of the sets.
func (p *Placement) appendSeats(seats []Seat) []Seat {
	for k := 0; k < len(p.order) && p.Missing == 0; k++ {
		for i, b := range p.batches {
			for n := 0; n < b.Copies && p.sets[i] == k; n++ {
				seats = append(seats, b.Seat)
			}
		}
	}
	return seats
}

// Without supposes that copies which run have ended, and goes on placing in the room that they leave.
func (p *Placement) Without(b Batch) {
	f, r := p.fleet, p.request
	f.changeBatch(b, -1)
	p.vacated = append(p.vacated, b)
	switch {
	case p.Missing == 0:
	case r.Sets != nil || b.member != nil && r.SharesSpreadGroup(b.member):
		// The sets placed so far may be in the way of the rest, and one of its group frees a whole domain.
		p.clear()
		p.placeSets()
	case f.Fits(b.Node, r):
		p.fillNode(b.Node, r, p.Missing)
	}
}

// putHardestFirst orders the sets: those with a selector, and then by the size of a copy.
func (p *Placement) putHardestFirst() {
	sets := p.request.Sets
	hardness := func(k int) float64 {
		if sets[k].Selector != nil {
			return 1 + sets[k].Demand.LargestShare(p.fleet.largest)
		}
		return sets[k].Demand.LargestShare(p.fleet.largest)
	}
	for k := 1; k < len(sets); k++ {
		p.order = append(p.order, k)
	}
	slices.SortStableFunc(p.order, func(a, b int) int { return cmp.Compare(hardness(b), hardness(a)) })
}

// placeSets is greedy. Where one set has taken the room that a later one needs, the later one goes first in the next try.
func (p *Placement) placeSets() {
	for tries := 1; ; tries++ {
		failed := slices.IndexFunc(p.order, func(k int) bool { return !p.placeSet(k) })
		if failed <= 0 || tries == 2*len(p.order) {
			return
		}
		p.clear()
		copy(p.order[1:], p.order[:failed])
		p.order[0] = p.Set
	}
}

// placeSet reports whether all of the k-th set found room.
func (p *Placement) placeSet(k int) bool {
	f, m, set := p.fleet, &p.method, p.request.Set(k)
	p.Shortfall = Shortfall{Set: k, Missing: set.Count}
	// A rule that packs would pick the same node again and again.
	fills := m.fill || m.Pick == nil && f.packs()
	for previous := m.Previous; p.Missing > 0; {
		if m.keep != nil {
			seat, fits := f.reseat(m.keep[set.Count-p.Missing], set.Demand)
			if !fits {
				break
			}
			p.take(Batch{Seat: seat, Demand: set.Demand, Copies: 1})
			continue
		}
		id := f.pick(set, m, previous)
		if id == None {
			break
		}
		most := 1
		if fills {
			most = p.Missing
		}
		if p.fillNode(id, set, most) == 0 {
			p.hide(id)
		} else if !m.fill {
			previous = id
		}
	}
	for _, id := range p.hidden {
		f.setOpen(id, true)
	}
	p.hidden = p.hidden[:0]
	if p.Missing == 0 {
		p.Shortfall = Shortfall{}
	}
	return p.Missing == 0
}

// fillNode seats up to most copies of set on one node, as far as the filters allow, and returns how many.
func (p *Placement) fillNode(id NodeID, set *cluster.Request, most int) (copies int) {
	f := p.fleet
	for _, filter := range p.filters {
		if allowed := filter.Allows(id, set, most); allowed < most {
			most, p.Reason = allowed, filter.Reason()
		}
	}
	for copies < most && f.Room(id).Covers(set.Demand) {
		b := Batch{Seat: f.SeatOn(id, set.Demand), Demand: set.Demand, Copies: 1}
		if b.Devices == 0 && most-copies > 1 {
			n := &f.nodes[id]
			b.Copies = min(most-copies, f.pools[n.pool].copies(n.slot, f.Free(id), set.Demand))
		}
		p.take(b)
		copies += b.Copies
	}
	return copies
}

func (p *Placement) take(b Batch) {
	p.fleet.changeBatch(b, 1)
	p.batches, p.sets, p.Missing = append(p.batches, b), append(p.sets, p.Set), p.Missing-b.Copies
	for _, filter := range p.filters {
		filter.Took(b)
	}
}

// hide closes a node that a filter has ruled out. So filters work with any way of picking, a policy's own too.
func (p *Placement) hide(id NodeID) {
	if p.fleet.IsOpen(id) {
		p.fleet.setOpen(id, false)
		p.hidden = append(p.hidden, id)
	}
}
