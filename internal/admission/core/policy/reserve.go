package policy

import (
	"iter"
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// Reserve is the rule that `auto` tunes. It admits a request only if enough room stays for
// those that pay more or are hard to fit. How much that is depends on the request's worth:
//
//	worth = price [1/h] / Σ_j Prices_j [1/(unit·h)] × demand_j [unit]
//
// and on how long it is likely to stay. Levels by rank of worth follow trunk reservation;
// see Levi and Radovanović, and Xie, Gurvich and Küçükyavuz.
type Reserve struct {
	Placement place.Rule `json:"placement"`
	Seating   Seating    `json:"seating"`
	// Prices are what a unit of each resource is worth for an hour, where it is scarce.
	Prices []float64 `json:"prices_per_hour"`
	// Tiers are in order of worth. A request is in the last that starts at or below its own.
	Tiers []Tier `json:"tiers"`
	// Large is the shape that is hard to fit, if there is one.
	Large *LargeShape `json:"large,omitempty"`
	// Middle, if set, is a smaller shape whose slots are kept too. There is then a Large one.
	Middle *LargeShape `json:"middle,omitempty"`
	// Types refines the tiers for the types that it names.
	Types map[string]TypeRule `json:"types,omitempty"`
	// A request that stays twice StayHours must leave 2^StayExponent times its tier's room.
	StayHours    float64 `json:"stay_hours"`
	StayExponent float64 `json:"stay_exponent"`
	// StayPerDeclaredHour turns a declared lifetime into a stay; 0 ignores declarations.
	StayPerDeclaredHour float64 `json:"stay_per_declared_hour"`
	// MaxFreeShare caps every Keep.FreeShare: a cluster with more free than that admits all.
	MaxFreeShare float64 `json:"max_free_share"`
	// Eviction is nil where the rule was made for a demand in which nobody could evict.
	Eviction *Eviction `json:"eviction,omitempty"`
}

// Tier is a range of worth, and the room that its requests must leave.
type Tier struct {
	FromWorth float64 `json:"from_worth"`
	Keep      Keep    `json:"keep"`
	// For names the dearer type that gains most from that room, for explanations.
	For string `json:"for,omitempty"`
}

// Keep is the room that a request must leave behind it.
type Keep struct {
	// FreeShare is of the whole cluster, for each resource that the request uses.
	FreeShare float64 `json:"free_share"`
	// LargeSlots counts places for the large shape, and binds only a request that takes one.
	LargeSlots float64 `json:"large_slots"`
	// MiddleSlots is the same for the middle shape.
	MiddleSlots float64 `json:"middle_slots,omitempty"`
}

// Times returns k scaled by factor.
func (k Keep) Times(factor float64) Keep {
	return Keep{k.FreeShare * factor, k.LargeSlots * factor, k.MiddleSlots * factor}
}

// LargeShape is a demand that fragmentation would shut out.
type LargeShape struct {
	Name   string         `json:"name"`
	Demand cluster.Vector `json:"demand"`
	// A request that pays PricePerHour or more may always take a slot.
	PricePerHour float64 `json:"price_per_hour"`
}

// TypeRule is what is known of one type.
type TypeRule struct {
	// StayHours is how much longer one that is found running runs, on average.
	// For exponential lifetimes it is their mean; heavy tails make it far longer.
	StayHours float64 `json:"stay_hours"`
	// Keep, if set, replaces the tier's for requests of the type that have about this Worth.
	Keep  *Keep   `json:"keep,omitempty"`
	Worth float64 `json:"worth,omitempty"`
}

// Worth returns what r pays over what its resources are worth.
func (p *Reserve) Worth(r *cluster.Request) float64 {
	cost := 0.0
	for j, amount := range r.Demand {
		cost += p.Prices[j] * float64(amount)
	}
	if cost == 0 {
		return math.MaxFloat64
	}
	return r.PricePerHour * float64(cluster.Unit) / cost
}

// TierOf returns the index of the tier for a worth.
func (p *Reserve) TierOf(worth float64) int {
	tier := 0
	for tier+1 < len(p.Tiers) && p.Tiers[tier+1].FromWorth <= worth {
		tier++
	}
	return tier
}

// New is the policy's Factory.
func (p *Reserve) New() Policy {
	working := &reserving{Reserve: p, both: make(cluster.Vector, len(p.Prices)), perMix: make([]float64, len(p.Seating.Mix))}
	for j, amount := range p.Seating.Mix {
		if amount > 0 {
			working.perMix[j] = 1 / (amount * float64(cluster.Unit))
		}
	}
	if p.Seating.Alignment == 0 {
		return working
	}
	working.ends = []nodeEnds{}
	return aligning{working}
}

// reserving is a Reserve at work.
type reserving struct {
	*Reserve
	byType []boundType // by the type's index
	perMix []float64   // 1 over each amount of the mix
	ends   []nodeEnds  // by node; nil unless it aligns

	// Scratch space.
	both       cluster.Vector // a demand and the large shape together
	seat       [1]place.Seat
	candidates []place.NodeID
}

type boundType struct {
	TypeRule
	stayFactor float64 // 0 until the type is first seen
}

func (p *reserving) Needs() Needs {
	needs := Needs{Placement: p.Placement}
	for _, shape := range p.Shapes() {
		needs.Gauges = append(needs.Gauges, shape.Demand)
	}
	return needs
}

func (p *reserving) Admit(s *State, r *cluster.Request, seats []place.Seat) bool {
	if len(s.Victims) > 0 && !p.isWorthItsVictims(s, r) {
		return false
	}
	keep := p.keepFor(r)
	return shortResource(s, r, keep.FreeShare) < 0 && p.shortShape(s, r, seats, keep) < 0
}

// KeepFor returns the room that r must leave.
func (p *Reserve) KeepFor(r *cluster.Request) Keep {
	rule := p.bind(r.Type.Text)
	return p.keep(r, &rule)
}

func (p *reserving) keepFor(r *cluster.Request) Keep { return p.keep(r, p.typeOf(r)) }

func (p *reserving) typeOf(r *cluster.Request) *boundType {
	for r.Type.Index >= len(p.byType) {
		p.byType = append(p.byType, boundType{})
	}
	rule := &p.byType[r.Type.Index]
	if rule.stayFactor == 0 {
		*rule = p.bind(r.Type.Text)
	}
	return rule
}

func (p *Reserve) bind(typeName string) boundType {
	rule, known := p.Types[typeName]
	if !known {
		rule.StayHours = p.StayHours
	}
	return boundType{rule, p.StayFactor(rule.StayHours / p.StayHours)}
}

const (
	// MaxStayFactor bounds a StayFactor both ways, so that one wild estimate cannot shut a type out.
	MaxStayFactor = 16
	// SameWorth is how far, as a share, a request's worth may be from a TypeRule's for its Keep to hold.
	SameWorth = 0.02
)

// StayFactor returns what multiplies the room to leave, for a stay of ratio times the usual.
func (p *Reserve) StayFactor(ratio float64) float64 {
	return min(max(math.Pow(ratio, p.StayExponent), 1.0/MaxStayFactor), MaxStayFactor)
}

func (p *Reserve) keep(r *cluster.Request, rule *boundType) Keep {
	if r.Evictable && p.Eviction != nil {
		return Keep{FreeShare: p.evictableShare(r), LargeSlots: p.Tiers[0].Keep.LargeSlots}
	}
	worth := p.Worth(r)
	var keep Keep
	factor, usualStay := rule.stayFactor, p.StayHours
	if rule.Keep != nil && math.Abs(worth-rule.Worth) <= SameWorth*rule.Worth {
		keep, factor, usualStay = *rule.Keep, 1, rule.StayHours
	} else {
		keep = p.Tiers[p.TierOf(worth)].Keep
	}
	if keep == (Keep{}) {
		return keep
	}
	if r.DeclaredLifetime > 0 && p.StayPerDeclaredHour > 0 {
		factor = p.StayFactor(r.DeclaredLifetime.Hours() * p.StayPerDeclaredHour / usualStay)
	}
	keep = keep.Times(factor)
	keep.FreeShare = min(keep.FreeShare, p.MaxFreeShare)
	return keep
}

// shortResource returns a resource of which r would leave less than share free, or -1.
func shortResource(s *State, r *cluster.Request, share float64) int {
	if share == 0 {
		return -1
	}
	for j, amount := range r.Demand {
		if left, usable := leftFree(s, r, j); amount > 0 && float64(left) < share*float64(usable) {
			return j
		}
	}
	return -1
}

// leftFree returns what r would leave of a resource, and what there is of it beyond the headroom.
// What r could evict counts as free.
func leftFree(s *State, r *cluster.Request, j int) (left, usable cluster.Amount) {
	usable = s.Fleet.TotalCapacity()[j]
	if s.Headroom != nil {
		usable -= s.Headroom[j]
	}
	left = usable - s.Fleet.TotalUsed()[j] - r.Demand[j]*cluster.Amount(r.Count)
	if s.Evictables.Len() > 0 && !r.Evictable {
		left += s.Evictables.Total()[j]
	}
	return left, usable
}

// Shapes yields those whose slots are kept, each with the number of its gauge: the large one, and then the middle one.
func (p *Reserve) Shapes() iter.Seq2[int, *LargeShape] {
	return func(yield func(int, *LargeShape) bool) {
		if p.Large != nil && yield(0, p.Large) && p.Middle != nil {
			yield(1, p.Middle)
		}
	}
}

// slots returns those to keep for one of the Shapes, rounded to the nearest.
func (k Keep) slots(shape int) int {
	return int([...]float64{k.LargeSlots, k.MiddleSlots}[shape] + 0.5)
}

// shortShape returns one of the Shapes for which r would leave too few slots, or -1.
func (p *Reserve) shortShape(s *State, r *cluster.Request, seats []place.Seat, keep Keep) int {
	for k, shape := range p.Shapes() {
		if keep.slots(k) == 0 || r.RevenuePerHour() >= shape.PricePerHour || len(s.Victims) > 0 {
			continue
		}
		lost := s.Fleet.SlotsLost(k, r, seats)
		if lost > 0 && s.Fleet.Slots(k)-lost < keep.slots(k) && 1-s.Fleet.Fullness() <= p.MaxFreeShare {
			return k
		}
	}
	return -1
}
