package auto

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
)

// withTypeLevels writes out the level of each type, so that each can then move by itself.
func withTypeLevels(p *policy.Reserve, types []workload.Type) *policy.Reserve {
	spelled := clone(p)
	for i := range types {
		r := &types[i].Request
		if rule, known := p.Types[r.Type.Text]; known {
			keep := p.KeepFor(r)
			if p.Large == nil || r.RevenuePerHour() >= p.Large.PricePerHour {
				keep.LargeSlots = 0
			}
			keep.LargeSlots = math.Round(keep.LargeSlots)
			rule.Keep, rule.Worth = &keep, p.Worth(r)
			spelled.Types[r.Type.Text] = rule
		}
	}
	return spelled
}

// clone copies what levers change. They replace a type's Keep rather than write to it.
func clone(p *policy.Reserve) *policy.Reserve {
	copied := *p
	copied.Types, copied.Tiers = maps.Clone(p.Types), slices.Clone(p.Tiers)
	return &copied
}

// resized carries levels to a cluster of another size. The room to keep grows as the root of
// the size, as the swings in demand do; but a level that shuts a type out must go on doing so.
func resized(p *policy.Reserve, from, to int) *policy.Reserve {
	growth := math.Sqrt(float64(to) / float64(from))
	carry := func(k policy.Keep) policy.Keep {
		return policy.Keep{
			FreeShare:  k.FreeShare / math.Pow(growth, max(1-4*k.FreeShare, 0)),
			LargeSlots: math.Round(k.LargeSlots * growth), MiddleSlots: math.Round(k.MiddleSlots * growth),
		}
	}
	if from == to {
		return p
	}
	p = clone(p)
	rescaleSlack(p, from, to)
	for i := range p.Tiers {
		p.Tiers[i].Keep = carry(p.Tiers[i].Keep)
	}
	for name, rule := range p.Types {
		if rule.Keep != nil {
			keep := carry(*rule.Keep)
			rule.Keep = &keep
			p.Types[name] = rule
		}
	}
	return p
}

// A lever moves one kind of level of some types together.
type lever struct {
	types []string
	slots bool
	// middleSlots, if above 0, makes it move those instead, by so many at a time.
	middleSlots float64
	// least is added to a free share before it is multiplied, so that it can leave zero.
	least float64
}

// pull moves the levels by amount, where ±1 multiplies or divides them by step.
func (l lever) pull(p *policy.Reserve, amount, step float64) {
	for _, name := range l.types {
		rule := p.Types[name]
		keep := *rule.Keep
		switch {
		case l.middleSlots > 0:
			keep.MiddleSlots = max(keep.MiddleSlots+math.Round(amount*l.middleSlots), 0)
		case l.slots:
			keep.LargeSlots = max(keep.LargeSlots+math.Round(amount*max(keep.LargeSlots*(1-1/step), 1)), 0)
		default:
			keep.FreeShare = min(max((keep.FreeShare+l.least)*math.Pow(step, amount)-l.least, 0), 1)
		}
		rule.Keep = &keep
		p.Types[name] = rule
	}
}

// fineLevers has a lever of each kind for each type, or for each group where types are many.
func fineLevers(p *policy.Reserve, s *workload.Scenario) []lever {
	const maxGroups = 8
	var levers []lever
	for _, group := range groupTypes(p, s, maxGroups) {
		levers = appendLevers(levers, p, s, group, true, true)
	}
	return levers
}

// coarseLevers moves the free shares that are in use, and all slots together.
func coarseLevers(p *policy.Reserve, s *workload.Scenario) []lever {
	const maxLevers = 3
	groups := groupTypes(p, s, 8)
	all := slices.Concat(groups...)
	slices.SortStableFunc(groups, func(a, b []*workload.Type) int {
		return cmp.Compare(p.Types[b[0].Name()].Keep.FreeShare, p.Types[a[0].Name()].Keep.FreeShare)
	})
	var levers []lever
	for _, group := range groups[:min(len(groups), maxLevers)] {
		levers = appendLevers(levers, p, s, group, true, false)
	}
	return appendLevers(levers, p, s, all, false, true)
}

func appendLevers(levers []lever, p *policy.Reserve, s *workload.Scenario, group []*workload.Type, free, slots bool) []lever {
	freeLever, slotLever := lever{least: 0.125 / float64(s.Cluster.Nodes())}, lever{slots: true}
	for _, t := range group {
		if p.TierOf(p.Worth(&t.Request)) < len(p.Tiers)-1 {
			freeLever.types = append(freeLever.types, t.Name())
		}
		if p.Large != nil && t.Request.RevenuePerHour() < p.Large.PricePerHour {
			slotLever.types = append(slotLever.types, t.Name())
		}
	}
	if free && freeLever.types != nil {
		levers = append(levers, freeLever)
	}
	if slots && slotLever.types != nil {
		levers = append(levers, slotLever)
	}
	return levers
}

// groupTypes returns at most limit groups of neighbours in worth, merging the smallest first.
func groupTypes(p *policy.Reserve, s *workload.Scenario, limit int) [][]*workload.Type {
	var groups [][]*workload.Type
	for i := range s.Types {
		if t := &s.Types[i]; p.Types[t.Name()].Keep != nil {
			groups = append(groups, []*workload.Type{t})
		}
	}
	slices.SortStableFunc(groups, func(a, b []*workload.Type) int { return cmp.Compare(p.Worth(&a[0].Request), p.Worth(&b[0].Request)) })
	capacity, loads := s.Cluster.Capacity(), make([]float64, len(groups))
	for i, group := range groups {
		loads[i] = group[0].Offered() * float64(group[0].Request.Count) * group[0].Request.Demand.LargestShare(capacity)
	}
	for len(groups) > limit {
		at := 0
		for i := range len(groups) - 1 {
			if loads[i]+loads[i+1] < loads[at]+loads[at+1] {
				at = i
			}
		}
		groups[at], loads[at] = append(groups[at], groups[at+1]...), loads[at]+loads[at+1]
		groups, loads = slices.Delete(groups, at+1, at+2), slices.Delete(loads, at+1, at+2)
	}
	return groups
}
