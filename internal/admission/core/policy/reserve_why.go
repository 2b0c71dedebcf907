package policy

import (
	"fmt"
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

func (p *reserving) WhyNot(s *State, r *cluster.Request, seats []place.Seat) string {
	if pays, must := p.stakes(s, r); pays < must {
		return fmt.Sprintf("refused to spare evictable requests: it is expected to pay %.3g, and evicting them costs %.3g", pays, must)
	}
	keep := p.keepFor(r)
	j := shortResource(s, r, keep.FreeShare)
	if j < 0 {
		k := max(p.shortShape(s, r, seats, keep), 0)
		left := s.Fleet.Slots(k) - s.Fleet.SlotsLost(k, r, seats)
		return fmt.Sprintf("refused to keep room for %s, which is hard to fit: it would cut the places for one to %d, and must leave %d",
			[...]*LargeShape{p.Large, p.Middle}[k].Name, left, keep.slots(k))
	}
	resource := s.Fleet.Spec().Resources[j]
	left, usable := leftFree(s, r, j)
	// They are rounded apart, so that what falls just short never reads as enough.
	const tenths, slack = 1000, 1e-9
	kept := math.Ceil(tenths*keep.FreeShare - slack)
	leaves := max(min(math.Floor(tenths*float64(left)/float64(max(usable, 1))+slack), kept-1), 0)
	level := fmt.Sprintf("it would leave %.1f%% of %s free, and must leave %.1f%%", leaves/10, resource, kept/10)
	if r.Evictable && p.Eviction != nil {
		return "refused since it would soon be evicted, or cause an eviction: " + level
	}

	// Room is worth what the cheapest dearer tier that it would still be given to pays.
	worth, pays := p.Worth(r), r.PricePerHour/r.Demand[j].Float()
	own := p.TierOf(worth)
	for i := own + 1; i < len(p.Tiers); i++ {
		if tier := &p.Tiers[i]; i == len(p.Tiers)-1 || shortResource(s, r, tier.Keep.FreeShare) < 0 {
			cost := 0.0
			for k, amount := range r.Demand {
				cost += p.Prices[k] * amount.Float()
			}
			return fmt.Sprintf("refused to keep room for %s: pays %.3g per %s-hour, room is worth %.3g (%s)",
				p.Tiers[own].For, pays, resource, tier.FromWorth*cost/r.Demand[j].Float(), level)
		}
	}
	return "refused to keep room for requests that fit better: " + level
}
