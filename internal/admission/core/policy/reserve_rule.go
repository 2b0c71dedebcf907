package policy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Check implements Rule.
func (p *Reserve) Check(s Subject) error {
	resources := len(s.Cluster.Resources)
	keeps := make([]Keep, 0, len(p.Tiers))
	for _, tier := range p.Tiers {
		keeps = append(keeps, tier.Keep)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Types)) {
		rule := p.Types[name]
		if rule.StayHours <= 0 {
			return fmt.Errorf("the stay_hours of type %q are not above 0", name)
		}
		if rule.Keep != nil {
			keeps = append(keeps, *rule.Keep)
		}
	}
	switch {
	case len(p.Prices) != resources || slices.Min(p.Prices) < 0:
		return fmt.Errorf("it needs a price of 0 or more for each of the %d resources", resources)
	case len(p.Tiers) == 0 || !slices.IsSortedFunc(p.Tiers, func(a, b Tier) int { return cmp.Compare(a.FromWorth, b.FromWorth) }):
		return errors.New("it needs one or more tiers, in order of worth")
	case p.StayHours <= 0 || p.StayPerDeclaredHour < 0 || p.Seating.Alignment < 0 || p.Seating.Balance < 0:
		return errors.New("stay_hours must be above 0, and stay_per_declared_hour, alignment and balance not below")
	case len(p.Seating.Mix) != 0 && len(p.Seating.Mix) != resources:
		return fmt.Errorf("the mix needs an amount for each of the %d resources", resources)
	case p.Middle != nil && (p.Large == nil || !p.Middle.isShapeOf(resources)):
		return fmt.Errorf("the middle shape needs a large one, and a demand for each of the %d resources", resources)
	case p.Large != nil && !p.Large.isShapeOf(resources):
		return fmt.Errorf("the large shape needs a demand for each of the %d resources", resources)
	case slices.ContainsFunc(keeps, func(k Keep) bool {
		return min(k.FreeShare, k.LargeSlots, k.MiddleSlots) < 0 || max(k.LargeSlots, k.MiddleSlots) > 1e9
	}):
		return errors.New("a level to keep is out of range")
	case p.Eviction != nil:
		return p.Eviction.check()
	}
	return nil
}

func (l *LargeShape) isShapeOf(resources int) bool {
	return len(l.Demand) == resources && slices.Min(l.Demand) >= 0 && slices.Max(l.Demand) > 0
}

// Describe implements Rule.
func (p *Reserve) Describe(s Subject) string {
	var text strings.Builder
	text.WriteString("Where it is scarce, an hour of one unit is worth:\n")
	for j, resource := range s.Cluster.Resources {
		fmt.Fprintf(&text, "  %s: %.3g\n", resource, p.Prices[j])
	}
	text.WriteString("\nA request's worth is its price over that of its resources. One that fits is:\n")
	for i := range s.Types {
		r := &s.Types[i]
		keep := p.KeepFor(r)
		if p.Large == nil || r.RevenuePerHour() >= p.Large.PricePerHour {
			keep.LargeSlots = 0
		}
		fmt.Fprintf(&text, "  %s (worth %.2f): %s\n", r.Type.Text, p.Worth(r), p.condition(keep))
	}
	for i, tier := range p.Tiers {
		if i == 0 || tier.Keep != p.Tiers[i-1].Keep {
			fmt.Fprintf(&text, "  another type, from worth %.2f: %s\n", tier.FromWorth, p.condition(tier.Keep))
		}
	}
	if p.StayPerDeclaredHour > 0 && p.StayExponent > 0 {
		fmt.Fprintf(&text, "A request that declares a lifetime must leave more or less than that, by its length to the power %.2g.\n", p.StayExponent)
	}
	if p.Eviction != nil {
		p.describeEviction(&text)
	}
	fmt.Fprintf(&text, "\nPlacement is %s.\n", p.Placement)
	if p.Large != nil && p.Seating.SpareSlots {
		fmt.Fprintf(&text, "It passes over a node where it would break a place for %s (%s), if another need not.\n",
			p.Large.Name, p.Large.Demand.Describe(s.Cluster.Resources))
	}
	if p.Seating.Balance > 0 {
		text.WriteString("Among the fullest nodes it prefers one where the resources left over stay in proportion to the demand.\n")
	}
	if p.Seating.Alignment > 0 {
		text.WriteString("Among the fullest nodes it prefers one whose requests will end at about the same time.\n")
	}
	return text.String()
}

func (p *Reserve) condition(keep Keep) string {
	var parts []string
	switch share := min(keep.FreeShare, p.MaxFreeShare); {
	case share >= 0.995:
		return "always refused"
	case share > 0:
		parts = append(parts, fmt.Sprintf("leave under %.2g%% of the cluster free", 100*share))
	}
	for k, shape := range p.Shapes() {
		if keep.slots(k) > 0 {
			parts = append(parts, fmt.Sprintf("cut the places for %s below %d", shape.Name, keep.slots(k)))
		}
	}
	if len(parts) == 0 {
		return "always admitted"
	}
	return "refused if it would " + strings.Join(parts, ", or ")
}
