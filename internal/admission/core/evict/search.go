package evict

import (
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// Rules say who may be evicted, and whom to prefer. Their zero value is what clouds do: take the node where the
// fewest evictions make room, evicting its latest admitted first. Ties go to the lowest node.
type Rules struct {
	// Protects, if set, reports whether an allocation must stay, given the others that would go.
	Protects func(id place.AllocationID, others []place.AllocationID) bool
	// Cost, if set, returns what evicting an allocation costs, or anything from limit up if that is no less.
	// The cheapest victims go, of those on a few hundred nodes.
	Cost func(id place.AllocationID, limit float64) float64
	// Headroom, if set, is what must still be free of the whole cluster afterwards.
	Headroom cluster.Vector
}

// A search is the state of MakeRoom, kept for its memory.
type search struct {
	rules   Rules
	filter  headroomFilter
	victims []place.AllocationID // so far, with the sets of one request side by side
	lack    cluster.Vector       // on the node in view
	// picked are the holdings to evict on the node in view, and best those on the best node so far.
	picked, best []*holding
	others       []place.AllocationID
	candidates   []candidate
	costs        []float64 // of each that is picked
}

// MakeRoom appends the seats that r would take, under a filter that may be nil, and the allocations that must go for that.
// The sets of one request lie side by side. It returns no victims where evicting does not help, and changes nothing.
func (x *Index) MakeRoom(
	seats []place.Seat, victims []place.AllocationID, r *cluster.Request, filter place.Filter, rules Rules,
) ([]place.Seat, []place.AllocationID) {
	s := x.begin(rules)
	if !x.fitsInSum(r) {
		return seats, victims
	}
	if rules.Headroom != nil {
		s.filter.begin(x.fleet, rules.Headroom, filter)
		filter = &s.filter
	}
	p := x.fleet.Place(r, place.Anywhere(filter))
	for p.Missing > 0 && x.findBest(p, r.Set(p.Set)) {
		for _, id := range x.choose(s.best) {
			a := x.fleet.Lookup(id)
			s.filter.free(x.fleet, a)
			for b := range place.Batches(a.Request, a.Seats) {
				p.Without(b)
			}
		}
	}
	if p.Missing == 0 {
		victims = x.appendNeeded(victims, p.Batches())
		seats = p.AppendSeats(seats)
	}
	p.Undo()
	x.end()
	return seats, victims
}

// MakeRoomInPlace is MakeRoom for a request that must stay on its seats, which have been vacated.
func (x *Index) MakeRoomInPlace(victims []place.AllocationID, r *cluster.Request, seats []place.Seat, rules Rules) []place.AllocationID {
	s := x.begin(rules)
	var missing int
	for found := true; found; {
		p := x.fleet.Place(r, place.InPlace(seats))
		s.filter.begin(x.fleet, rules.Headroom, nil)
		missing = p.Missing
		found = missing > 0 && !math.IsInf(x.pickOn(seats[r.Count-missing].Node, r.Demand, math.Inf(1)), 1)
		p.Undo()
		if found {
			x.each(x.choose(s.picked), x.fleet.Vacate)
		}
	}
	x.each(s.victims, x.fleet.Occupy)
	if missing == 0 {
		victims = append(victims, s.victims...)
	}
	x.end()
	return victims
}

func (x *Index) each(ids []place.AllocationID, do func(*cluster.Request, []place.Seat)) {
	for _, id := range ids {
		r, seats, _ := x.fleet.Parts(id)
		do(r, seats)
	}
}

func (x *Index) begin(rules Rules) *search {
	s := &x.search
	s.rules, s.victims, s.filter.spare = rules, s.victims[:0], s.filter.spare[:0]
	return s
}

func (x *Index) end() {
	for _, id := range x.search.victims {
		x.byID[id].chosen = false
	}
}

// fitsInSum reports whether the cluster as a whole would have room for r, were all evicted that can be.
func (x *Index) fitsInSum(r *cluster.Request) bool {
	capacity, used := x.fleet.TotalCapacity(), x.fleet.TotalUsed()
	for j, amount := range r.Demand {
		if amount > (capacity[j]-used[j]+x.total[j])/cluster.Amount(r.Count) {
			return false
		}
	}
	return true
}

// choose makes victims of the holdings' requests, with all their sets, and returns those that are new.
func (x *Index) choose(holdings []*holding) []place.AllocationID {
	s := &x.search
	before := len(s.victims)
	for _, h := range holdings {
		if x.byID[h.id].chosen {
			continue
		}
		for id := range x.Sets(h.id) {
			x.byID[id].chosen, s.victims = true, append(s.victims, id)
		}
	}
	return s.victims[before:]
}

// findBest finds the victims that make room for one more copy of set, and reports whether there are any.
func (x *Index) findBest(p *place.Placement, set *cluster.Request) bool {
	const enoughNodes = 256
	s, least, seen, firstWord := &x.search, math.Inf(1), 0, 0
	if s.rules.Cost != nil {
		firstWord = int(x.admitted % int64(len(x.occupied))) // so that every node has its turn
	}
	for id := range x.nodesFrom(firstWord) {
		if !x.couldFit(id, set) || !s.filter.allowsBesidesHeadroom(p, id, set) {
			continue
		}
		if cost := x.pickOn(id, set.Demand, least); cost < least {
			least, s.best, s.picked = cost, s.picked, s.best
		}
		seen++
		if s.rules.Cost == nil && least <= 1 || s.rules.Cost != nil && seen >= enoughNodes && !math.IsInf(least, 1) {
			break
		}
	}
	return !math.IsInf(least, 1)
}

// couldFit reports whether a node would take a copy of set, by its sums, were all evicted there that can be.
func (x *Index) couldFit(id place.NodeID, set *cluster.Request) bool {
	pool, used := x.fleet.Pool(id), x.fleet.Used(id)
	for j, held := range x.heldOn(id) {
		if pool.Capacity[j]-used[j]+held < set.Demand[j] {
			return false
		}
	}
	return x.fleet.IsOpen(id) && pool.Accepts(set)
}

// appendNeeded leaves out the victims that turned out to share no node with the request. Under headroom all count.
func (x *Index) appendNeeded(victims []place.AllocationID, taken []place.Batch) []place.AllocationID {
	s := &x.search
	if s.rules.Headroom != nil {
		return append(victims, s.victims...)
	}
	inTheWay := func(seat place.Seat) bool { return seat.Node == taken[0].Node }
	if len(taken) > 1 {
		nodes := make(map[place.NodeID]bool, len(taken))
		for _, b := range taken {
			nodes[b.Node] = true
		}
		inTheWay = func(seat place.Seat) bool { return nodes[seat.Node] }
	}
	for rest := s.victims; len(rest) > 0; {
		sets, needed := 0, false
		for ; sets < len(rest) && x.SameRequest(rest[0], rest[sets]); sets++ {
			needed = needed || slices.ContainsFunc(x.fleet.Lookup(rest[sets]).Seats, inTheWay)
		}
		if needed {
			victims = append(victims, rest[:sets]...)
		}
		rest = rest[sets:]
	}
	return victims
}
