package policy

import (
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// Seating refines "most utilised first". Among a few of the fullest nodes it takes the best by
//
//	utilisation − Balance × mix lost − Alignment × overhang − (1 if a large slot breaks)
//
// where mix lost is how much less of Mix then fits on the node, and overhang, from 0 to 1, is how
// far the request would outlast those that are there. Its zero value refines nothing.
type Seating struct {
	// SpareSlots passes over a node whose slot for the large shape would break.
	SpareSlots bool `json:"spare_slots"`
	// Mix is the demand's usual blend of resources, in the size of a node.
	Mix       []float64 `json:"mix,omitempty"`
	Balance   float64   `json:"balance"`
	Alignment float64   `json:"alignment"`
	// A type that stays less than BriefHours does little harm anywhere, and is seated plainly.
	BriefHours float64 `json:"brief_hours"`
}

func (p *reserving) Place(s *State, r *cluster.Request) place.NodeID {
	var first place.NodeID
	aligns := p.ends != nil && r.DeclaredLifetime > 0
	if (aligns || p.Seating.Balance > 0 || p.groups(s)) && p.typeOf(r).StayHours >= p.Seating.BriefHours {
		first = p.bestCandidate(s, r, aligns)
	} else {
		first = s.Fleet.Find(r.Demand, r.Selector, s.LastNode)
	}
	if first == place.None || !p.breaksSlot(s, r, first) {
		return first
	}
	if p.Placement == place.LeastStranding {
		// It may have passed over fuller nodes, which hold no slot.
		if other := s.Fleet.FindSparing(r.Demand, r.Selector, func(id place.NodeID) bool { return p.breaksSlot(s, r, id) }); other != place.None {
			return other
		}
	}
	for j, amount := range r.Demand {
		p.both[j] = amount + p.Large.Demand[j]
	}
	if other := s.Fleet.Find(p.both, r.Selector, s.LastNode); other != place.None && !p.breaksSlot(s, r, other) {
		return other
	}
	return first
}

func (p *reserving) breaksSlot(s *State, r *cluster.Request, id place.NodeID) bool {
	if p.Large == nil || !p.Seating.SpareSlots || !s.Fleet.Room(id).Covers(p.Large.Demand) {
		return false
	}
	p.seat[0] = s.Fleet.SeatOn(id, r.Demand)
	return s.Fleet.SlotsLost(0, r, p.seat[:]) > 0
}

func (p *reserving) bestCandidate(s *State, r *cluster.Request, aligns bool) place.NodeID {
	// Each group of nodes and each resource gives its own candidates; a dozen in all are enough.
	levels, perLevel := min(max(12/(s.Fleet.Groups()*len(r.Demand)), 1), 4), 1
	if aligns {
		perLevel = 4 // nodes that are equally full differ in when they empty
	}
	p.candidates = s.Fleet.Candidates(p.candidates[:0], r.Demand, r.Selector, levels, perLevel)
	best, bestScore := place.None, math.Inf(-1)
	for _, id := range p.candidates {
		score := s.Fleet.Usage(id)
		if p.groups(s) {
			score += p.grouping(s, r, id)
		}
		if score <= bestScore {
			continue
		}
		if p.Seating.Balance > 0 {
			score -= p.Seating.Balance * p.mixLost(s.Fleet.Free(id), r.Demand)
		}
		if aligns {
			score -= p.Seating.Alignment * p.overhang(s.Now, r, id)
		}
		if score > bestScore && p.breaksSlot(s, r, id) {
			score--
		}
		if score > bestScore {
			best, bestScore = id, score
		}
	}
	return best
}

func (p *reserving) mixLost(room, demand cluster.Vector) float64 {
	before, after := math.MaxFloat64, math.MaxFloat64
	for j, perMix := range p.perMix {
		if perMix == 0 {
			continue
		}
		before, after = min(before, float64(room[j])*perMix), min(after, float64(room[j]-demand[j])*perMix)
	}
	return before - after
}

// nodeEnds sums the expected ends of a node's requests, weighted by their share of it.
// Whole numbers keep the sums exact, however many requests come and go.
type nodeEnds struct {
	weight, weightedSeconds int64
}

// aligning is a reserving that keeps track of when each node's requests will end.
type aligning struct{ *reserving }

func (p aligning) Started(s *State, r *cluster.Request, seats []place.Seat, start cluster.Millis) {
	p.note(s, r, seats, start, 1)
}

func (p aligning) Ended(s *State, r *cluster.Request, seats []place.Seat, start cluster.Millis) {
	p.note(s, r, seats, start, -1)
}

func (p aligning) note(s *State, r *cluster.Request, seats []place.Seat, start cluster.Millis, sign int64) {
	const wholeNode = 1024
	if r.DeclaredLifetime == 0 {
		return
	}
	endSeconds := int64(start/cluster.Second) + int64(p.expectedSeconds(r))
	for _, seat := range seats {
		for int(seat.Node) >= len(p.ends) {
			p.ends = append(p.ends, nodeEnds{})
		}
		weight := sign * int64(1+wholeNode*r.Demand.LargestShare(s.Fleet.Pool(seat.Node).Capacity))
		p.ends[seat.Node].weight += weight
		p.ends[seat.Node].weightedSeconds += weight * endSeconds
	}
}

// expectedSeconds is twice the stay, since one found running is half way through on average.
func (p *reserving) expectedSeconds(r *cluster.Request) float64 {
	const century = 100 * 365 * 24 * 3600
	return min(2*p.StayPerDeclaredHour*float64(r.DeclaredLifetime)/float64(cluster.Second), century) + 1
}

func (p *reserving) overhang(now cluster.Millis, r *cluster.Request, id place.NodeID) float64 {
	if int(id) >= len(p.ends) || p.ends[id].weight == 0 {
		return 1
	}
	own := p.expectedSeconds(r)
	theirs := max(float64(p.ends[id].weightedSeconds)/float64(p.ends[id].weight)-float64(now/cluster.Second), 0)
	return max(own-theirs, 0) / (own + theirs)
}
