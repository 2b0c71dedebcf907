package auto

import (
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
)

// A knob is one of the few numbers that set every level of a policy. Having few lets a small
// budget tune them whatever the number of shapes, and lets them carry over between profiles.
type knob int

const (
	freeShare    knob = iota // what the cheapest tier must leave free
	steepness                // how fast that falls off towards the dearer tiers
	stayExponent             // how much more a longer stay must leave
	cheapSlots               // slots for the large shape that the cheapest tier must leave
	allSlots                 // and that anything smaller must leave
	balance                  // how far placement keeps what is left of a node in proportion
	alignment                // and seats together what ends together
	foresight                // how far the levels rise and fall with the forecast
	slack                    // what an evictable request of the usual size and worth must leave free
	sizeExponent             // how much more a smaller one must leave
	penalty                  // what an eviction weighs against its victim's revenue
	restraint                // how much of that a request must pay to evict
	grouping                 // how far placement keeps evictable requests and the others apart
	knobCount
)

// ladders are the values that each knob can take, from keeping least room to most.
var ladders = [knobCount][]float64{
	freeShare:    {0, 0.005, 0.01, 0.02, 0.04, 0.07, 0.1, 0.15, 0.22, 0.33, 0.5, 1},
	steepness:    {6, 3, 2, 1.4, 1, 0.7},
	stayExponent: {0, 0.3, 0.6, 1},
	cheapSlots:   {0, 1, 2, 4, 8},
	allSlots:     {0, 0.6, 1.2, 2, 3.5},
	balance:      {0, 4, 12},
	alignment:    {0, 0.3, 0.8},
	foresight:    {0, 0.5, 1, 2},
	slack:        {0, 0.003, 0.006, 0.01, 0.015, 0.02, 0.027, 0.036, 0.048, 0.064, 0.085, 0.11, 0.15, 0.2, 0.27, 0.36, 0.5},
	sizeExponent: {0, 1, 2},
	penalty:      {0.1, 0.3, 1, 3},
	restraint:    {0, 0.1, 0.3, 1},
	grouping:     {0, 0.5, 1.5},
}

// knobs holds the rung of each ladder.
type knobs [knobCount]int

func (k knobs) value(which knob) float64 { return ladders[which][k[which]] }

// priorKnobs is where tuning starts: a tier that pays about half of what the rest pay must
// leave a tenth of the cluster free, and one that pays nearly as much must leave less.
func (p *profile) priorKnobs() knobs {
	const halfPricePressure = 0.33
	k := knobs{steepness: 2, stayExponent: 1, balance: 1, alignment: 1, foresight: 2, slack: p.priorSlack(), sizeExponent: 1, penalty: 2}
	if p.base.Placement == place.LeastStranding {
		k[balance], k[alignment] = 0, 0 // either would take the rule's place, so it must earn that
	}
	want := 0.1 * min(p.cheapPressure/halfPricePressure, 1)
	for ladders[freeShare][k[freeShare]+1] <= want*1.2 {
		k[freeShare]++
	}
	return k
}

// matters reports whether turning a knob from k could change the policy.
func (p *profile) matters(which knob, k knobs) bool {
	switch which {
	case allSlots:
		return p.base.Large != nil
	case cheapSlots:
		return p.base.Large != nil && p.cheapPressure > 0
	case balance:
		return p.canBalance()
	case alignment:
		return p.declares && p.base.Seating.SpareSlots
	case foresight:
		return p.schedule != nil && p.cheapPressure > 0
	case slack, penalty, restraint:
		return p.base.Eviction != nil
	case sizeExponent:
		return p.base.Eviction != nil && k[slack] > 0
	case grouping:
		return p.base.Eviction != nil && p.base.Seating.SpareSlots
	case freeShare:
		return p.cheapPressure > 0
	case steepness:
		return len(p.pressure) > 2 && k[freeShare]+k[cheapSlots] > 0
	default:
		return p.cheapPressure > 0 && k[freeShare]+k[cheapSlots] > 0
	}
}

// canBalance reports whether placement is ours to choose, and there are resources to trade off.
func (p *profile) canBalance() bool {
	resources := 0
	for _, amount := range p.base.Seating.Mix {
		if amount > 0 {
			resources++
		}
	}
	return resources > 1
}

// hasChoice reports whether any setting of the knobs differs from admit-all.
func (p *profile) hasChoice() bool {
	return p.cheapPressure > 0 || p.base.Large != nil || p.canBalance() || p.base.Eviction != nil
}

// reserve returns the policy that k gives a cluster of that many nodes.
func (p *profile) reserve(k knobs, nodes int) *policy.Reserve {
	r := p.base
	r.Tiers, r.StayExponent = slices.Clone(r.Tiers), k.value(stayExponent)
	r.Eviction = p.eviction(k, nodes)
	if p.matters(balance, k) {
		r.Seating.Balance = k.value(balance)
	}
	if p.matters(alignment, k) {
		r.Seating.Alignment = k.value(alignment)
	}
	slots := slotsPerLevel(nodes)
	for i := range r.Tiers {
		cheapness := 0.0
		if p.pressure[i] > 0 {
			cheapness = min(math.Pow(p.pressure[i]/p.cheapPressure, k.value(steepness)), 2)
		}
		r.Tiers[i].Keep = policy.Keep{
			// Room that stays empty loses all its value, so a small difference in worth justifies little.
			FreeShare:  min(k.value(freeShare)*cheapness, 1.5*p.pressure[i]),
			LargeSlots: (k.value(cheapSlots)*cheapness + k.value(allSlots)) * slots,
		}
	}
	return &r
}

// slotsPerLevel grows as the root of the cluster's size, as do the swings in demand that slots must absorb.
func slotsPerLevel(nodes int) float64 { return max(math.Sqrt(float64(nodes)/64), 0.85) }
