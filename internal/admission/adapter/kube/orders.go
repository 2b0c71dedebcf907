package kube

import (
	"cmp"
	"slices"
	"time"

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
			if !m.isAsking() || m.awaitsGroup() || m.isHeldBack() {
				return pending, false
			}
		}
	}
	if ctl.obviousExit(c) != nil {
		return pending, false
	}
	pending = mirror.Pending{ID: c.id, Order: ctl.orderOf(c)}
	for _, set := range c.otherSets {
		order := ctl.orderOf(set)
		pending.OtherSets, pending.Patience = append(pending.OtherSets, mirror.Pending{ID: set.id, Order: order}), min(pending.Patience, order.Patience)
	}
	return pending, true
}

// orderOf sums up pods of one shape and constraint: the mean price, the least patience and priority, and the longest lifetime.
func (ctl *controller) orderOf(c *claim) catalog.Order {
	members, first := c.members, c.members[0]
	o := catalog.Order{
		Type: ctl.types.grant(time.Now(), first.Namespace, first.asked.typeName), Customer: first.Namespace, Count: c.copies(),
		Demand: ctl.classes.resources.counted(first.shape.amounts), Selector: ctl.classes.selector(&first.asked.constraint),
		Patience: ctl.Patience, DeclaredLifetime: first.asked.lifetime,
	}
	if limit := ctl.types.patience[o.Type]; limit > 0 {
		o.Patience = min(o.Patience, limit)
	}
	if first.job != nil {
		o.JobName = first.job.series
	}
	// A tier of 0 is left out, which keeps the digest that the latest release stored.
	if lowest := slices.MinFunc(members, func(a, b *member) int { return cmp.Compare(a.priority, b.priority) }); lowest.priority != 0 {
		o.PriorityTier = new(lowest.priority)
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

// A typeRation limits the type names that tenants may introduce, since the service keeps only so many.
type typeRation struct {
	patience    map[string]cluster.Millis // of each of the operator's types, which are not rationed
	usedAt      map[string]time.Time      // of each type that has been granted
	byNamespace map[string][]string       // the types that each has brought in
}

func newTypeRation(own []workload.Type) typeRation {
	r := typeRation{map[string]cluster.Millis{}, map[string]time.Time{}, map[string][]string{}}
	for i := range own {
		r.patience[own[i].Name()] = own[i].Request.Patience
	}
	return r
}

// grant returns name, or "" for a type derived from the demand.
func (r typeRation) grant(now time.Time, namespace, name string) string {
	if _, own := r.patience[name]; own || name == "" {
		return name
	}
	if _, granted := r.usedAt[name]; !granted {
		r.freeIdle(now, namespace)
		if r.isSpent() || len(r.byNamespace[namespace]) >= maxTypesInNamespace {
			return ""
		}
		r.byNamespace[namespace] = append(r.byNamespace[namespace], name)
	}
	r.usedAt[name] = now
	return name
}

// freeIdle takes back those of a namespace's types that have idled for long enough for the service to free them too.
func (r typeRation) freeIdle(now time.Time, namespace string) {
	r.byNamespace[namespace] = slices.DeleteFunc(r.byNamespace[namespace], func(name string) bool {
		idle := cluster.Millis(now.Sub(r.usedAt[name]).Milliseconds()) > catalog.IdleTypeSpan
		if idle {
			delete(r.usedAt, name)
		}
		return idle
	})
}

func (r typeRation) isSpent() bool { return len(r.usedAt) >= maxTenantTypes }
