package export

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
)

// reserve follows policy.Reserve step by step: the request's worth gives a level, its stay scales
// that, and the room that it would leave is held against the result.
func (w *writer) reserve(p *policy.Reserve) string {
	bindings := slices.Concat(w.worth(p), w.level(p), w.factor(p))
	share, keptSlots := "level.free_share * factor", [...]string{"level.large_slots * factor", "level.middle_slots * factor"}
	if p.Eviction != nil {
		bindings = append(bindings, w.evictableShare(p)...)
		share = fmt.Sprintf("(%s ? own_share : %s)", w.read(evictable), share)
		for k, own := range [...]float64{p.Tiers[0].Keep.LargeSlots, 0} {
			keptSlots[k] = fmt.Sprintf("(%s ? %s : %s)", w.read(evictable), number(own), keptSlots[k])
		}
	}
	bindings = append(bindings, binding{"share", fmt.Sprintf("%[2]s < %[1]s ? %[2]s : %[1]s", number(p.MaxFreeShare), share)})
	var conditions []string
	for _, resource := range w.resources {
		conditions = append(conditions, fmt.Sprintf("(%s == 0.0 || %s >= share * (%s * %s))",
			w.readKey(demand, resource), w.leftFree(p, resource), w.readKey(capacity, resource), number(float64(cluster.Unit))))
	}
	for k, shape := range p.Shapes() {
		w.noteShape(shape.Name, shape.Demand)
		// The slots to keep are rounded to the nearest, and those left are a whole number.
		conditions = append(conditions, fmt.Sprintf("(%s * %s >= %s || %s == %s ||\n  %[4]s + 1.0 > %[8]s + 0.5 || 1.0 - %[6]s > %[7]s)",
			w.read(pricePerHour), w.read(copies), number(shape.PricePerHour),
			w.readKey(slots.after(), shape.Name), w.readKey(slots, shape.Name), w.read(fullness), number(p.MaxFreeShare), keptSlots[k]))
	}
	return let(bindings, allOf(conditions))
}

func (w *writer) worth(p *policy.Reserve) []binding {
	products := make([]string, len(p.Prices))
	for j, price := range p.Prices {
		products[j] = number(price) + " * " + w.readKey(demand, w.resources[j])
	}
	return []binding{
		{"cost", strings.Join(products, " + ")},
		{"worth", "cost == 0.0 ? " + number(math.MaxFloat64) + " : " + w.read(pricePerHour) + " / cost"},
	}
}

// level binds the type's own level where that holds, and else the tier's.
func (w *writer) level(p *policy.Reserve) []binding {
	var tiers []string
	for i, tier := range slices.Backward(p.Tiers) {
		if i == 0 {
			tier.FromWorth = 0
		}
		tiers = append(tiers, levelFields(p, tier.Keep, p.StayHours, map[string]float64{"from_worth": tier.FromWorth}))
	}
	tier := binding{"level", "[" + lines(tiers) + "].filter(tier, tier.from_worth <= worth)[0]"}

	own := map[string]string{}
	for name, rule := range p.Types {
		if rule.Keep != nil {
			own[name] = levelFields(p, *rule.Keep, rule.StayHours, map[string]float64{"worth": rule.Worth})
		}
	}
	if len(own) == 0 {
		return []binding{tier}
	}
	tier.value = fmt.Sprintf("%[1]s in own && worth - own[%[1]s].worth <= %[2]s * own[%[1]s].worth &&\n"+
		"  own[%[1]s].worth - worth <= %[2]s * own[%[1]s].worth ? own[%[1]s] : %[3]s", w.read(requestType), number(policy.SameWorth), tier.value)
	return []binding{{"own", "{" + lines(entries(own, func(fields string) string { return fields })) + "}"}, tier}
}

func heedsDeclarations(p *policy.Reserve) bool {
	return p.StayPerDeclaredHour > 0 && p.StayExponent != 0
}

func levelFields(p *policy.Reserve, keep policy.Keep, usualStayHours float64, fields map[string]float64) string {
	fields["free_share"] = keep.FreeShare
	if p.Large != nil {
		fields["large_slots"] = keep.LargeSlots
	}
	if p.Middle != nil {
		fields["middle_slots"] = keep.MiddleSlots
	}
	if heedsDeclarations(p) {
		// CEL has no power, so it is split into this constant and a variable.
		fields["per_declared"] = math.Pow(p.StayPerDeclaredHour/usualStayHours, p.StayExponent)
	}
	return inline(entries(fields, number))
}

// factor binds what the request's stay multiplies its level by. A type's own level has its stay in it already.
func (w *writer) factor(p *policy.Reserve) []binding {
	byType := map[string]float64{}
	for name, rule := range p.Types {
		if factor := p.StayFactor(rule.StayHours / p.StayHours); factor != 1 {
			byType[name] = factor
		}
	}
	var bindings []binding
	factor := "1.0"
	if len(byType) > 0 {
		bindings = append(bindings, binding{"stays", "{" + lines(entries(byType, number)) + "}"})
		factor = fmt.Sprintf("has(level.from_worth) && %[1]s in stays ? stays[%[1]s] : 1.0", w.read(requestType))
	}
	if heedsDeclarations(p) {
		w.StayExponent = p.StayExponent
		bindings = append(bindings, binding{"declared", w.read(declaredPower) + " * level.per_declared"})
		factor = fmt.Sprintf("%[1]s == 0.0 ? (%[2]s) :\n  declared < %[3]s ? %[3]s : declared > %[4]s ? %[4]s : declared",
			w.read(declaredPower), factor, number(1.0/policy.MaxStayFactor), number(policy.MaxStayFactor))
	}
	return append(bindings, binding{"factor", factor})
}
