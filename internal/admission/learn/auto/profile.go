// Package auto is usher's own admission policy. A linear program prices the resources and so
// ranks the demand; simulation then tunes how much room each rank must leave for those above.
package auto

import (
	"cmp"
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/forecast"
)

// A profile is the demand, priced and ranked: all of a policy but its levels.
type profile struct {
	// base has the prices, the tiers, the stays and the large shape, and keeps no room.
	base policy.Reserve
	// pressure is, for each tier, the share of the demand's value that is lost on average by
	// giving room to that tier rather than to a request picked at random.
	pressure []float64
	// cheapPressure is that of the cheapest tenth of the demand.
	cheapPressure float64
	// declares is true where some of the demand declares its lifetimes.
	declares bool
	// ranked is the demand in order of worth.
	ranked []ranked
	// evictableNodes is the usual size of an evictable request, where base has an Eviction. Those are not among the ranked.
	evictableNodes float64
	// schedule is nil where the demand is steady.
	schedule *schedule
}

// A ranked class has its worth, and its load in money: what the room it asks for is worth.
type ranked struct {
	forecast.Class
	worth, load float64
}

const (
	maxClasses = 1000
	maxTiers   = 16
	largeShare = 0.2 // of the largest node, from which a shape is hard to fit
)

// newProfile returns nil where nothing is offered that pays.
func newProfile(spec *cluster.Spec, placement place.Rule, classes []forecast.Class, promises []workload.Promise) *profile {
	classes = thinClasses(spec, classes)
	prices := priceResources(spec.Capacity(), classes, promises)
	if prices == nil {
		return nil
	}
	p := &profile{base: policy.Reserve{Placement: placement, Prices: prices, Types: map[string]policy.TypeRule{}, MaxFreeShare: 1}}
	var all []ranked
	for _, c := range classes {
		if load := p.cost(c.Request) * c.Offered; load > 0 {
			all = append(all, ranked{c, p.base.Worth(c.Request), load})
		}
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Compare(a.worth, b.worth) })
	p.ranked = p.setEvictablesApart(spec, all)
	p.cutTiers(p.ranked)
	p.noteStays(p.ranked)
	p.base.Large = hardShape(spec, p.ranked, largeShare, math.Inf(1))
	if placement == place.MostUtilised || placement == place.LeastStranding {
		p.base.Seating = seating(spec, all)
	}
	return p
}

// cost returns what the room for all of r's copies is worth for an hour.
func (p *profile) cost(r *cluster.Request) float64 {
	cost := 0.0
	for j, amount := range r.Demand {
		cost += p.base.Prices[j] * amount.Float()
	}
	return cost * float64(r.Count)
}

// thinClasses drops what fits no node, and beyond maxClasses samples the rest by their size.
func thinClasses(spec *cluster.Spec, classes []forecast.Class) []forecast.Class {
	classes = slices.DeleteFunc(slices.Clone(classes), func(c forecast.Class) bool {
		return c.Offered == 0 || !slices.ContainsFunc(spec.Pools, func(p cluster.Pool) bool { return p.Accepts(c.Request) })
	})
	if len(classes) <= maxClasses {
		return classes
	}
	capacity, total := spec.Capacity(), 0.0
	size := func(c forecast.Class) float64 {
		return c.Offered * float64(c.Request.Count) * c.Request.Demand.LargestShare(capacity)
	}
	for _, c := range classes {
		total += size(c)
	}
	var sample []forecast.Class
	step, carried := total/maxClasses, 0.0
	for _, c := range classes {
		if carried += size(c); carried >= step && size(c) > 0 {
			c.Offered *= carried / size(c)
			sample, carried = append(sample, c), 0
		}
	}
	return sample
}

// cutTiers splits the classes, which are in order of worth, where it matters most: merging
// neighbours loses their difference in worth over their load (Ward's criterion).
func (p *profile) cutTiers(all []ranked) {
	type group struct {
		members        []ranked
		load, logWorth float64
	}
	floor := all[len(all)-1].worth * 1e-6 // what pays nothing has no logarithm
	groups, total := make([]group, len(all)), 0.0
	for i, c := range all {
		groups[i] = group{all[i : i+1], c.load, math.Log(c.worth + floor)}
		total += c.load
	}
	const sameWorth = 0.01
	for len(groups) > 1 {
		at, least := 0, math.Inf(1)
		for i := range len(groups) - 1 {
			a, b := groups[i], groups[i+1]
			gap := max(b.logWorth-a.logWorth-sameWorth, 0)
			if loss := gap * gap * a.load * b.load / (a.load + b.load); loss < least {
				at, least = i, loss
			}
		}
		if len(groups) <= maxTiers && least > 0 {
			break
		}
		a, b := groups[at], groups[at+1]
		groups[at] = group{a.members[:len(a.members)+len(b.members)], a.load + b.load, (a.logWorth*a.load + b.logWorth*b.load) / (a.load + b.load)}
		groups = slices.Delete(groups, at+1, at+2)
	}

	below, passed := 0.0, 0
	for i, g := range groups {
		var tier policy.Tier
		passed += len(g.members)
		if dearer, worth := all[passed:], math.Exp(g.logWorth); len(dearer) > 0 {
			tier.For = slices.MaxFunc(dearer, func(a, b ranked) int {
				return cmp.Compare(a.load*(a.worth-worth), b.load*(b.worth-worth))
			}).Request.Type.Text
		}
		if i > 0 {
			previous := groups[i-1].members
			tier.FromWorth = math.Sqrt((previous[len(previous)-1].worth + floor) * g.members[0].worth)
		}
		pressure := 0.0
		for _, dearer := range groups[i+1:] {
			pressure += dearer.load / total * -math.Expm1(g.logWorth-dearer.logWorth)
		}
		if below <= total/10 && pressure > 0 {
			p.cheapPressure = pressure
		}
		below += g.load
		p.base.Tiers, p.pressure = append(p.base.Tiers, tier), append(p.pressure, pressure)
	}
}

// noteStays records each type's stay, and the typical stay of what may be refused.
func (p *profile) noteStays(all []ranked) {
	loadOf := map[string]float64{}
	var logStay, weights float64
	for _, c := range all {
		name := c.Request.Type.Text
		loadOf[name] += c.load
		stay := p.base.Types[name].StayHours
		p.base.Types[name] = policy.TypeRule{StayHours: stay + (c.StayHours-stay)*c.load/loadOf[name]}
		weight := c.load * (p.pressure[p.base.TierOf(c.worth)] + 1e-6)
		logStay, weights = logStay+weight*math.Log(c.StayHours), weights+weight
	}
	p.base.StayHours = math.Exp(logStay / weights)
}

// hardShape returns the shape that has most to lose from fragmentation: it takes between two shares of the
// largest node, earns much, and pays well enough to be worth waiting for. It is nil if there is none.
func hardShape(spec *cluster.Spec, all []ranked, leastShare, mostShare float64) *policy.LargeShape {
	node := spec.LargestNode()
	var revenue, load, cheapest float64
	cheapest = math.Inf(1)
	for _, c := range all {
		revenue, load, cheapest = revenue+c.worth*c.load, load+c.load, min(cheapest, c.Request.RevenuePerHour())
	}
	var best *policy.LargeShape
	bestScore := 0.0
	for _, c := range all {
		r := c.Request
		share := r.Demand.LargestShare(node)
		score := c.worth * c.load * share * share
		if share >= leastShare && share <= mostShare && c.worth >= 0.75*revenue/load && r.PricePerHour > cheapest && score > bestScore {
			best, bestScore = &policy.LargeShape{Name: r.Type.Text, Demand: r.Demand, PricePerHour: r.PricePerHour}, score
		}
	}
	return best
}

// seating returns the demand's mix of resources, scaled to fill the largest node.
func seating(spec *cluster.Spec, all []ranked) policy.Seating {
	const briefPerStay = 12
	mix := make([]float64, len(spec.Resources))
	var stayHours, load, nodes float64
	for _, c := range all {
		stayHours, load = stayHours+c.load*c.StayHours, load+c.load
		for j, amount := range c.Request.Demand {
			mix[j] += c.Offered * float64(c.Request.Count) * amount.Float()
		}
	}
	for j, capacity := range spec.LargestNode() {
		if capacity > 0 {
			nodes = max(nodes, mix[j]/capacity.Float())
		}
	}
	for j := range mix {
		mix[j] /= nodes
		// A resource that some nodes lack cannot be part of every node's blend.
		if slices.ContainsFunc(spec.Pools, func(p cluster.Pool) bool { return p.Capacity[j] == 0 }) {
			mix[j] = 0
		}
	}
	return policy.Seating{SpareSlots: true, Mix: mix, BriefHours: stayHours / load / briefPerStay}
}
