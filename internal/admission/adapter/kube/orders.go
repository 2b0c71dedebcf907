package kube

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/mirror"
)

// pendingOf returns what to submit for a claim and its other pod sets, if all their pods are ready for a decision.
func (ctl *controller) pendingOf(c *claim) (pending mirror.Pending, submitted bool) {
	for _, part := range c.parts() {
		if len(part.members) == 0 {
			return pending, false
		}
		for _, m := range part.members {
			if !m.isAsking() || m.group != "" && !c.shared && !m.surplus || ctl.classes.resources.unknown(m.shape.amounts) != "" {
				return pending, false
			}
		}
	}
	pending = mirror.Pending{ID: c.id, Order: ctl.orderOf(c.members)}
	for _, set := range c.otherSets {
		order := ctl.orderOf(set.members)
		pending.OtherSets, pending.Patience = append(pending.OtherSets, mirror.Pending{ID: set.id, Order: order}), min(pending.Patience, order.Patience)
	}
	return pending, true
}

// orderOf sums up pods of one shape and constraint: the mean price, the least patience and the longest lifetime.
func (ctl *controller) orderOf(members []*member) catalog.Order {
	first := members[0]
	o := catalog.Order{
		Type: ctl.types.grant(first.Namespace, first.asked.typeName), Customer: first.Namespace, Count: len(members),
		Demand: ctl.classes.resources.counted(first.shape.amounts), Selector: ctl.classes.selector(&first.asked.constraint),
		Patience: ctl.Patience, DeclaredLifetime: first.asked.lifetime,
	}
	if limit := ctl.types.patience[o.Type]; limit > 0 {
		o.Patience = min(o.Patience, limit)
	}
	var meanPrice, priced float64
	for _, m := range members {
		if m.asked.pricePerHour != nil {
			priced++
			meanPrice += (*m.asked.pricePerHour - meanPrice) / priced
			o.PricePerHour = &meanPrice
		}
		if m.asked.patience != nil {
			o.Patience = min(o.Patience, *m.asked.patience)
		}
		if min(o.DeclaredLifetime, m.asked.lifetime) == 0 {
			o.DeclaredLifetime = 0
		} else {
			o.DeclaredLifetime = max(o.DeclaredLifetime, m.asked.lifetime)
		}
	}
	return o
}

const maxTypesInNamespace, maxTenantTypes = 64, catalog.MaxTypes / 4

// A typeRation keeps tenants from using up the service's types.
type typeRation struct {
	patience    map[string]cluster.Millis // of each of the operator's types, which are not rationed
	granted     map[string]bool
	byNamespace map[string]int
}

func newTypeRation(own []workload.Type) typeRation {
	r := typeRation{map[string]cluster.Millis{}, map[string]bool{}, map[string]int{}}
	for i := range own {
		r.patience[own[i].Name()] = own[i].Request.Patience
	}
	return r
}

// grant returns name, or "" for a type derived from the demand.
func (r typeRation) grant(namespace, name string) string {
	if _, own := r.patience[name]; own || name == "" || r.granted[name] {
		return name
	}
	if r.isSpent() || r.byNamespace[namespace] >= maxTypesInNamespace {
		return ""
	}
	r.granted[name] = true
	r.byNamespace[namespace]++
	return name
}

func (r typeRation) isSpent() bool { return len(r.granted) >= maxTenantTypes }
