package auto

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
)

// A plan is the rules to decide by, in order of time. The first holds now, and the last for good.
type plan []step

type step struct {
	from cluster.Millis
	rule policy.Rule
	why  string
}

func fixed(rule policy.Rule) plan { return plan{{rule: rule}} }

// at returns what is left of the plan at a time.
func (p plan) at(now cluster.Millis) plan {
	for len(p) > 1 && p[1].from <= now {
		p = p[1:]
	}
	return p
}

func (p plan) admitsAll() bool {
	_, admitsAll := p[0].rule.(policy.AdmitAll)
	return admitsAll && len(p) == 1
}

// scales reports whether the plan can run on a sample of the nodes.
func (p plan) scales() bool {
	_, reserves := p[0].rule.(*policy.Reserve)
	return reserves || p.admitsAll()
}

// scaled returns the plan, made for a cluster of from nodes, for a miniature of it.
func (p plan) scaled(from, to int) plan {
	p, factor := slices.Clone(p), slotsPerLevel(to)/slotsPerLevel(from)
	for i := range p {
		reserve, scales := p[i].rule.(*policy.Reserve)
		if !scales || from == to {
			continue
		}
		reserve = clone(reserve)
		rescaleSlack(reserve, from, to)
		for t := range reserve.Tiers {
			reserve.Tiers[t].Keep.LargeSlots *= factor
		}
		for name, rule := range reserve.Types {
			if rule.Keep != nil {
				keep := rule.Keep.Times(factor)
				keep.FreeShare, rule.Keep = rule.Keep.FreeShare, &keep
				reserve.Types[name] = rule
			}
		}
		p[i].rule = reserve
	}
	return p
}
