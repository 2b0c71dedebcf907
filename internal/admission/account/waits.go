package account

import (
	"cmp"
	"maps"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/scheduler"
)

// Breakdown is the waits of all requests and of some parts of them.
type Breakdown struct {
	Summary
	// Widest is the tenth that take the largest share of the cluster, with all that are as wide.
	Widest Summary `json:"widest_tenth"`
	// Types and Customers have the maxListed that made most requests, in that order.
	Types     []NamedWaits `json:"types"`
	Customers []NamedWaits `json:"customers"`
}

// NamedWaits are those of one type or customer.
type NamedWaits struct {
	Name string `json:"name"`
	Summary
}

const maxListed = 1000

// maxCustomers bounds the memory of a service, which counts for ever and shows only the busiest.
const maxCustomers = 65_536

// Waits sums up how long requests waited, by type, customer and width.
type Waits struct {
	capacity         cluster.Vector
	types, customers histograms[string]
	widths           histograms[float64]
}

type histograms[K cmp.Ordered] map[K]*histogram

func (ts histograms[K]) of(key K) *histogram {
	t := ts[key]
	if t == nil {
		t = &histogram{}
		ts[key] = t
	}
	return t
}

func (ts histograms[K]) add(other histograms[K]) {
	for key, t := range other {
		ts.of(key).add(t)
	}
}

// forgetQuietHalf drops at least half of them: those with the fewest requests.
func (ts histograms[K]) forgetQuietHalf() {
	requests := make([]int64, 0, len(ts))
	for _, t := range ts {
		requests = append(requests, t.requests())
	}
	slices.Sort(requests)
	median := requests[len(requests)/2]
	maps.DeleteFunc(ts, func(_ K, t *histogram) bool { return t.requests() <= median })
}

// NewWaits returns none yet, for a cluster of that capacity. With nil it keeps no widths, gives no Breakdown,
// and forgets the quietest customers where there are very many.
func NewWaits(capacity cluster.Vector) *Waits {
	return &Waits{capacity, histograms[string]{}, histograms[string]{}, histograms[float64]{}}
}

func (w *Waits) each(r *cluster.Request, count func(*histogram)) {
	count(w.types.of(r.Type.Text))
	if w.capacity != nil {
		count(w.widths.of(r.ClusterShare(w.capacity)))
	}
	if w.capacity == nil && len(w.customers) >= maxCustomers {
		w.customers.forgetQuietHalf()
	}
	if r.Customer != nil {
		count(w.customers.of(r.Customer.Text))
	}
}

// Count takes in the end of a request's wait, if that is what the event is. Lifetime is 0 where it is not known.
func (w *Waits) Count(e *scheduler.Event, lifetime cluster.Millis) {
	switch {
	case e.Kind == scheduler.Started && e.Set == 0:
		w.Start(e.Whole, e.At-e.Arrival, lifetime)
	case e.Kind == scheduler.Rejected && e.At > e.Arrival:
		w.Drop(e.Whole)
	}
}

// Start counts a request that waited so long, perhaps not at all, and then ran so long.
func (w *Waits) Start(r *cluster.Request, wait, lifetime cluster.Millis) {
	w.each(r, func(t *histogram) { t.start(wait, lifetime) })
}

// Drop counts a request whose patience ended.
func (w *Waits) Drop(r *cluster.Request) { w.each(r, func(t *histogram) { t.dropped++ }) }

// Add counts other's requests in.
func (w *Waits) Add(other *Waits) {
	w.types.add(other.types)
	w.customers.add(other.customers)
	w.widths.add(other.widths)
}

// Breakdown sums up the waits.
func (w *Waits) Breakdown() *Breakdown {
	var all, widest histogram
	widths := slices.Sorted(maps.Keys(w.widths))
	for _, width := range widths {
		all.add(w.widths[width])
	}
	for i := len(widths) - 1; 10*widest.requests() < all.requests(); i-- {
		widest.add(w.widths[widths[i]])
	}
	types, customers := w.Busiest(maxListed)
	return &Breakdown{all.summary(), widest.summary(), types, customers}
}

// Busiest sums up only so many of the types and of the customers: those that made most requests, in that order.
func (w *Waits) Busiest(most int) (types, customers []NamedWaits) {
	return mostActive(w.types, most), mostActive(w.customers, most)
}

func mostActive(byName histograms[string], most int) []NamedWaits {
	type active struct {
		name     string
		requests int64
	}
	order := func(a, b active) int { return cmp.Or(cmp.Compare(b.requests, a.requests), cmp.Compare(a.name, b.name)) }
	var top []active
	for name, t := range byName {
		candidate := active{name, t.requests()}
		if i, _ := slices.BinarySearchFunc(top, candidate, order); i < most {
			top = slices.Insert(top[:min(len(top), most-1)], i, candidate)
		}
	}
	listed := make([]NamedWaits, len(top))
	for i, a := range top {
		listed[i] = NamedWaits{a.name, byName[a.name].summary()}
	}
	return listed
}
