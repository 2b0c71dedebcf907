package auto

import (
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
)

// withMiddle gives a rule a middle shape, if the demand has one, but keeps no slots for it yet.
// On a few nodes the large shape's slots are mostly gone, and the next size is then the one that is shut out.
func (p *profile) withMiddle(r *policy.Reserve, spec *cluster.Spec) *policy.Reserve {
	const ofLarge = 2.0 / 3
	if r.Large == nil {
		return r
	}
	r = clone(r)
	r.Middle = hardShape(spec, p.ranked, largeShare/2, ofLarge*r.Large.Demand.LargestShare(spec.LargestNode()))
	return r
}

// middleLevers has one for each group of the types that pay less than the middle shape.
func middleLevers(r *policy.Reserve, s *workload.Scenario) []lever {
	if r.Middle == nil {
		return nil
	}
	var levers []lever
	for _, group := range groupTypes(r, s, 8) {
		l := lever{middleSlots: math.Round(2 * slotsPerLevel(s.Cluster.Nodes()))}
		for _, t := range group {
			if t.Request.RevenuePerHour() < r.Middle.PricePerHour {
				l.types = append(l.types, t.Name())
			}
		}
		if l.types != nil {
			levers = append(levers, l)
		}
	}
	return levers
}

// withoutIdleMiddle drops a middle shape for which nobody keeps a slot, since counting them takes time.
func withoutIdleMiddle(r *policy.Reserve) *policy.Reserve {
	for _, rule := range r.Types {
		if rule.Keep != nil && rule.Keep.MiddleSlots > 0 {
			return r
		}
	}
	r = clone(r)
	r.Middle = nil
	return r
}
