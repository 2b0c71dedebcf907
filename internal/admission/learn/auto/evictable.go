package auto

import (
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
)

// setEvictablesApart returns the classes that get tiers. Where some could evict others, the evictable ones
// are in nobody's way for long, and so get a rule of their own.
func (p *profile) setEvictablesApart(spec *cluster.Spec, all []ranked) []ranked {
	others := slices.DeleteFunc(slices.Clone(all), func(c ranked) bool { return c.Request.Evictable })
	if len(others) == len(all) || !slices.ContainsFunc(others, func(c ranked) bool { return c.worth > 0 }) {
		return all
	}
	e, capacity := &policy.Eviction{}, spec.Capacity()
	var evictable, other flow
	load := 0.0
	for _, c := range all {
		if !c.Request.Evictable {
			other.add(c)
			continue
		}
		evictable.add(c)
		load += c.load
		e.UsualCost += c.load * p.base.Cost(c.Request)
		e.UsualWorth += c.load * c.worth
		e.StayHours += c.load * c.StayHours
		p.evictableNodes += c.load * c.Request.ClusterShare(capacity) * float64(spec.Nodes())
	}
	const leastWorth = 1e-9 // for those that pay nothing
	e.UsualCost, e.UsualWorth, e.StayHours = e.UsualCost/load, max(e.UsualWorth/load, leastWorth), e.StayHours/load
	e.MeanHours, e.OtherMeanHours = evictable.meanHours(), other.meanHours()
	// An eviction is taken to cost about what its victim would still have paid.
	e.Penalty = e.UsualCost * e.UsualWorth * e.StayHours
	p.base.Eviction, p.evictableNodes = e, p.evictableNodes/load
	return others
}

// A flow sums up classes, for their mean lifetime by Little's law.
type flow struct{ running, arrivalsPerHour float64 }

func (f *flow) add(c ranked) {
	f.running, f.arrivalsPerHour = f.running+c.Offered, f.arrivalsPerHour+c.Offered/c.MeanHours
}

func (f *flow) meanHours() float64 { return f.running / f.arrivalsPerHour }

// eviction returns the rule for evictable requests that k gives a cluster of that many nodes, or nil.
func (p *profile) eviction(k knobs, nodes int) *policy.Eviction {
	if p.base.Eviction == nil {
		return nil
	}
	e := *p.base.Eviction
	e.FreeShare, e.SizeExponent = k.value(slack)*slackPerLevel(nodes), int(k.value(sizeExponent))
	e.Penalty, e.Restraint = e.Penalty*k.value(penalty), k.value(restraint)
	if p.matters(grouping, k) {
		e.Grouping = k.value(grouping)
	}
	return &e
}

// slackPerLevel falls with the cluster's size. Chance swings of the demand would make it fall as the root,
// and surges not at all; real demand has both.
func slackPerLevel(nodes int) float64 { return math.Pow(float64(nodes)/64, -0.25) }

// rescaleSlack carries a rule, which must be a clone, to a cluster of another size.
func rescaleSlack(r *policy.Reserve, from, to int) {
	if r.Eviction != nil {
		r.Eviction = new(*r.Eviction)
		r.Eviction.FreeShare *= slackPerLevel(to) / slackPerLevel(from)
	}
}

// priorSlack returns the rung that leaves room for about twenty evictable requests on 64 nodes.
// It is capped low, since a small request must leave several times as much, and would be refused at ordinary loads.
func (p *profile) priorSlack() int {
	const requests, most = 20, 0.045
	rung, _ := slices.BinarySearch(ladders[slack], min(requests*p.evictableNodes/64, most))
	return rung
}
