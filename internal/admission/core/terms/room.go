package terms

import (
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
)

// Headroom returns what must stay free of each resource, which changes with the open nodes. It is nil where nothing must.
func (k *Keeper) Headroom(fleet *place.Fleet) cluster.Vector {
	kept := make(cluster.Vector, len(k.headroom))
	for j := range kept {
		kept[j] = k.keptFree(fleet, j)
	}
	if k.HeadroomKept() == 0 || slices.Max(kept) == 0 {
		return nil
	}
	return kept
}

// keptFree returns the headroom of a resource. What the cluster has lost since it was described
// comes out of it, since that loss is what it was kept for, but not while what ran on a dead node still needs it.
func (k *Keeper) keptFree(fleet *place.Fleet, j int) cluster.Amount {
	return max(k.headroom[j]-max(k.capacity[j]-fleet.TotalCapacity()[j]-fleet.Stranded(j), 0), 0)
}

// spare returns what is free of a resource beyond the headroom, once r has taken its part.
func (k *Keeper) spare(fleet *place.Fleet, r *cluster.Request, j int) cluster.Amount {
	return fleet.TotalCapacity()[j] - fleet.TotalUsed()[j] - k.keptFree(fleet, j) - r.Demand[j]*cluster.Amount(r.Count)
}

// UsesHeadroom reports whether r would, were it to start now.
func (k *Keeper) UsesHeadroom(fleet *place.Fleet, r *cluster.Request) bool {
	return k.intoHeadroom(fleet, r) >= 0
}

// intoHeadroom returns a resource whose headroom r would use, or -1.
func (k *Keeper) intoHeadroom(fleet *place.Fleet, r *cluster.Request) int {
	if k.HeadroomKept() > 0 {
		for j, amount := range r.Demand {
			if amount > 0 && k.spare(fleet, r, j) < 0 {
				return j
			}
		}
	}
	return -1
}

// crowdedOut returns an account whose kept room r would take, and how many places that room is.
// When two promises compete, the one closer to being broken keeps its room.
func (k *Keeper) crowdedOut(s *policy.State, r *cluster.Request, parties [2]*party, seats []place.Seat) (*account, int) {
	for _, a := range k.guarded {
		room := a.roomNodes()
		if 2*room < a.copyNodes {
			continue
		}
		if ease := easeOf(k.rivals(a, r, parties), s.Now); ease < distress || a.ease(s.Now) >= ease {
			continue
		}
		places := int(math.Round(room * max(k.cheapness(r), room/k.mostKept(a.shape)) / a.copyNodes))
		if places > 0 && (k.leavesTooLittle(s.Fleet, r, a.shape, places) || k.takesPlace(s, r, seats, a, places)) {
			return a, places
		}
	}
	return nil, 0
}

// rivals returns those of r's parties whose promises may claim the room that is kept for a. A type and
// a customer overlap, and a party gains nothing where r takes the room of several of its own smaller requests.
func (k *Keeper) rivals(a *account, r *cluster.Request, parties [2]*party) [2]*party {
	if a.shape.Type != nil && k.size(r) > k.size(a.shape) { // a restored shape has no type
		for i, p := range k.partiesOf(a.shape) {
			if p == parties[i] && p != a.party {
				parties[i] = nobody
			}
		}
	}
	return parties
}

// cheapness is the part of the kept room that r must leave: all, unless it pays more than is usual
// for its size. So the cheap are refused first.
func (k *Keeper) cheapness(r *cluster.Request) float64 {
	usual := k.size(r) * k.totals.RecentPrice / k.totals.RecentSize
	if !(r.RevenuePerHour() > usual) {
		return 1
	}
	ratio := usual / r.RevenuePerHour()
	return ratio * ratio
}

// leavesTooLittle reports whether the places would not fit between r and the headroom.
func (k *Keeper) leavesTooLittle(fleet *place.Fleet, r, shape *cluster.Request, places int) bool {
	if k.HeadroomKept() > 0 {
		for j, amount := range shape.Demand {
			if amount > 0 && r.Demand[j] > 0 && float64(k.spare(fleet, r, j)) < float64(places)*float64(amount) {
				return true
			}
		}
	}
	return false
}

// takesPlace reports whether r would leave too few places, by taking one or by filling a node
// that is on its way to having one. A full cluster opens no place for a large shape unless some
// nodes are left to drain, and the more places are missing, the more nodes are.
func (k *Keeper) takesPlace(s *policy.State, r *cluster.Request, seats []place.Seat, a *account, places int) bool {
	slots := k.slots.of(s.Fleet, a)
	lost, nearest := slots.harm(s.Fleet, r, seats)
	missing := places - (slots.total - lost)
	return missing > 0 && (lost > 0 || nearest*nearest*float64(missing+1) >= 1)
}
