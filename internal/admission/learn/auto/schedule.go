package auto

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
)

// A schedule raises and lowers a steady rule's levels with the tide.
type schedule struct {
	tide   *tide
	levels []level
}

// A level is that of one tier, or of the main shape of one type.
type level struct {
	tier    int
	request *cluster.Request // nil for a tier
	weighty bool             // enough of the demand that a change in it is worth a new version
	// At each step: the price of room during the stay over its usual price, and the share of the
	// cluster to keep free on top, for demand that has not come yet.
	dearness, early []float64
}

func newSchedule(p *profile, t *tide) *schedule {
	if t == nil {
		return nil
	}
	const mostTypes, weightyShare = 48, 0.03
	s, total := &schedule{tide: t}, 0.0
	tierLoads, tierWorths := make([]float64, len(p.pressure)), make([]float64, len(p.pressure))
	for _, c := range p.ranked {
		tier := p.base.TierOf(c.worth)
		total, tierLoads[tier], tierWorths[tier] = total+c.load, tierLoads[tier]+c.load, tierWorths[tier]+c.load*c.worth
	}
	largest, named := slices.Clone(p.ranked), map[*cluster.Name]bool{}
	slices.SortStableFunc(largest, func(a, b ranked) int { return cmp.Compare(b.load, a.load) })
	for _, c := range largest {
		if tier, name := p.base.TierOf(c.worth), c.Request.Type; !named[name] && len(named) < mostTypes && p.pressure[tier] > 0 {
			named[name] = true
			s.add(level{tier: tier, request: c.Request, weighty: c.load >= weightyShare*total}, c.worth, p.base.Types[name.Text].StayHours)
			tierLoads[tier], tierWorths[tier] = tierLoads[tier]-c.load*0.999, tierWorths[tier]-c.load*c.worth*0.999
		}
	}
	for tier, load := range tierLoads {
		if load > 0 && p.pressure[tier] > 0 {
			s.add(level{tier: tier, weighty: load >= weightyShare*total}, tierWorths[tier]/load, p.base.StayHours)
		}
	}
	return s
}

func (s *schedule) add(l level, worth, stayHours float64) {
	t := s.tide
	worth = max(worth, t.meanWorth/100)
	usual := max(stat.Mean(t.price, nil), t.meanWorth/100)
	l.dearness, l.early = make([]float64, len(t.price)), make([]float64, len(t.price))
	t.priceAhead(l.dearness, stayHours)
	for i, price := range l.dearness {
		l.dearness[i] = price / usual
		// What the fluid model turns away must leave the room that the model leaves, and more the dearer room will be.
		turnedAway := min(max((price/worth-0.8)/0.2, 0), 1)
		l.early[i] = turnedAway*max(t.fullnessAt(worth)-t.filled[i], 0) + 0.5*max(math.Log(price/max(worth, usual)), 0)
	}
	s.levels = append(s.levels, l)
}

// plan returns the policy that k gives a cluster of that many nodes, over the time to come.
func (p *profile) plan(k knobs, nodes int) plan {
	steady := p.reserve(k, nodes)
	if !p.matters(foresight, k) || k.value(foresight) == 0 {
		return fixed(steady)
	}
	s, strength := p.schedule, k.value(foresight)
	shares := make([][]float64, len(s.levels)) // to keep free, by level and step
	for n, l := range s.levels {
		usual := l.keep(steady).FreeShare
		most := min(max(usual, 1.5*p.pressure[l.tier]), maxFreeShare)
		for i, dearness := range l.dearness {
			shares[n] = append(shares[n], min(usual*min(math.Pow(dearness, 2*strength), 2)+strength*l.early[i], most))
		}
	}
	var steps plan
	for first, end := 0, 1; first < len(s.tide.price); end++ {
		if end == len(s.tide.price) || s.differs(shares, first, end) {
			steps = append(steps, step{from: s.tide.at(first), rule: s.rule(steady, shares, first, end)})
			first = end
		}
	}
	return append(steps, step{from: s.tide.at(len(s.tide.price)), rule: steady})
}

// differs reports whether the levels at two steps are far enough apart for a new version.
func (s *schedule) differs(shares [][]float64, first, second int) bool {
	for n, l := range s.levels {
		if a, b := shares[n][first], shares[n][second]; l.weighty && math.Abs(a-b) > 0.02+0.35*max(a, b) {
			return true
		}
	}
	return false
}

// rule returns steady with the mean levels of the steps from first until end.
func (s *schedule) rule(steady *policy.Reserve, shares [][]float64, first, end int) *policy.Reserve {
	r := clone(steady)
	for n, l := range s.levels {
		keep := l.keep(steady)
		keep.FreeShare = stat.Mean(shares[n][first:end], nil)
		if l.request == nil {
			r.Tiers[l.tier].Keep = keep
			continue
		}
		rule := r.Types[l.request.Type.Text]
		rule.Keep, rule.Worth = &keep, r.Worth(l.request)
		r.Types[l.request.Type.Text] = rule
	}
	return r
}

// keep returns the level as a rule has it.
func (l *level) keep(r *policy.Reserve) policy.Keep {
	if l.request == nil {
		return r.Tiers[l.tier].Keep
	}
	undeclared := *l.request
	undeclared.DeclaredLifetime = 0
	return r.KeepFor(&undeclared)
}

// keptFree returns the share of the cluster that the demand must leave free under a rule, on average.
func (p *profile) keptFree(rule policy.Rule) float64 {
	r, reserves := rule.(*policy.Reserve)
	if !reserves {
		return 0
	}
	var kept, load float64
	for _, c := range p.ranked {
		kept, load = kept+c.load*r.KeepFor(c.Request).FreeShare, load+c.load
	}
	return kept / load
}

// explain gives each later step of a plan its reason.
func (p *profile) explain(steps plan, now cluster.Millis, gain string) {
	for i := 1; i < len(steps); i++ {
		change := "Demand is forecast to ease, so less room is kept"
		switch {
		case i == len(steps)-1:
			change = "The forecast has run out, so the usual room is kept"
		case p.keptFree(steps[i].rule) > p.keptFree(steps[i-1].rule):
			change = "Room is forecast to grow scarce, so more is kept"
		}
		steps[i].why = fmt.Sprintf("%s, as planned %s ago; in simulation the plan earned %s.", change, (steps[i].from - now).InWords(), gain)
	}
}
