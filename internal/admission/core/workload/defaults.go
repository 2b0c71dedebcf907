package workload

import (
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/spelling"
)

// Supply gives r the type's count, selector, spread and its group, patience, tier and evictability where it has none, and
// returns the price to use. A request that states a tier of 0, or that it is not evictable, must set that afterwards.
// A type with no price of its own has its share of a node, which does not carry over to r's demand.
func (t *Type) Supply(r *cluster.Request, pricePerHour float64, priced bool) (float64, bool) {
	if r.Count == 0 {
		r.Count = t.Request.Count
	}
	if r.Selector == nil {
		r.Selector = t.Request.Selector
	}
	if r.Spread == "" {
		r.Spread = t.Request.Spread
	}
	if r.Patience == 0 {
		r.Patience = t.Request.Patience
	}
	if r.SpreadGroup == nil {
		r.SpreadGroup = t.Request.SpreadGroup
	}
	if r.PriorityTier == 0 {
		r.PriorityTier = t.Request.PriorityTier
	}
	r.Evictable = r.Evictable || t.Request.Evictable
	if !priced && t.Priced {
		return t.Request.PricePerHour, true
	}
	return pricePerHour, priced
}

// Unasked returns what each copy of a request takes without asking: a pod slot, where the nodes count those.
func Unasked(resources []string) cluster.Vector {
	demand := make(cluster.Vector, len(resources))
	if j := spelling.Index(resources, "pods"); j >= 0 {
		demand[j] = cluster.Unit
	}
	return demand
}

// DerivedName names a type for its demand: "2cpu-4GiB", or "16x1cpu" for 16 copies.
func DerivedName(resources []string, demand cluster.Vector, count int) string {
	const mebibyte, thousandth = cluster.Unit / 1024, cluster.Unit / 1000
	var parts []string
	for j, resource := range resources {
		switch amount := demand[j]; {
		case amount == 0 || resource == "pods" && amount == cluster.Unit:
		case spelling.Fold(resource) != "memory":
			parts = append(parts, amount.String()+resource)
		case amount%thousandth != 0 && amount%mebibyte == 0:
			parts = append(parts, strconv.FormatInt(int64(amount/mebibyte), 10)+"MiB")
		default:
			parts = append(parts, amount.String()+"GiB")
		}
	}
	name := strings.Join(parts, "-")
	if name == "" {
		name = "no-demand"
	}
	if count > 1 {
		name = strconv.Itoa(count) + "x" + name
	}
	return name
}
