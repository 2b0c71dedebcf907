package workload

import "github.com/usher/usher/internal/admission/core/cluster"

// Everyone is the party of the terms of eviction that the cluster file gives at its top.
var Everyone = Party{}

// EvictionTerms are what an operator has said of evictions.
type EvictionTerms struct {
	// Penalties are what each eviction costs, which may be 0. Where none is given, auto sets its own.
	Penalties map[Party]float64
	// MinRunTimes are how long a request runs before it may be evicted.
	MinRunTimes map[Party]cluster.Millis
	Promises    []EvictionPromise
}

// EvictionPromise bounds, in each window, a party's evictions as a share of its evictable requests that were admitted.
type EvictionPromise struct {
	Party
	MaxEvictedShare float64
	Window          Window
}

// Given reports whether there are any.
func (t *EvictionTerms) Given() bool { return len(t.Penalties)+len(t.MinRunTimes)+len(t.Promises) > 0 }

// Penalty returns what evicting r costs, and whether the terms say.
// The penalties of its type and its customer add up, and take the place of Everyone's.
func (t *EvictionTerms) Penalty(r *cluster.Request) (penalty float64, given bool) {
	if len(t.Penalties) == 0 {
		return 0, false
	}
	for party := range PartiesOf(r) {
		own, has := t.Penalties[party]
		penalty, given = penalty+own, given || has
	}
	if !given {
		penalty, given = t.Penalties[Everyone]
	}
	return penalty, given
}

// MinRunTime returns the longest that is promised to r: by its type, its customer or Everyone's terms.
func (t *EvictionTerms) MinRunTime(r *cluster.Request) cluster.Millis {
	if len(t.MinRunTimes) == 0 {
		return 0
	}
	longest := t.MinRunTimes[Everyone]
	for party := range PartiesOf(r) {
		longest = max(longest, t.MinRunTimes[party])
	}
	return longest
}

// Covers reports whether r belongs to the party.
func (p Party) Covers(r *cluster.Request) bool {
	if p.IsCustomer {
		return r.Customer != nil && r.Customer.Text == p.Name
	}
	return p == Everyone || r.Type.Text == p.Name
}

// Evicts reports whether one of the types that arrive could evict another.
func Evicts(types []Type) bool {
	var evictable, other bool
	for i := range types {
		if t := &types[i]; t.ArrivalsPerHour > 0 {
			evictable, other = evictable || t.Request.Evictable, other || !t.Request.Evictable
		}
	}
	return evictable && other
}
