package queue

import (
	"cmp"
	"maps"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Breakdown is the waits of all requests and of some parts of them.
type Breakdown struct {
	Waits
	// Widest is the tenth that take the largest share of the cluster, with all that are as wide.
	Widest Waits `json:"widest_tenth"`
	// Types and Customers have the maxListed that made most requests, in that order.
	Types     []NamedWaits `json:"types"`
	Customers []NamedWaits `json:"customers"`
}

// NamedWaits are those of one type or customer.
type NamedWaits struct {
	Name string `json:"name"`
	Waits
}

const maxListed = 1000

// Book keeps the account of waits for a driver that knows lifetimes. No Line reads it.
type Book struct {
	capacity         cluster.Vector
	types, customers tallies[string]
	widths           tallies[float64]
}

type tallies[K cmp.Ordered] map[K]*tally

func (ts tallies[K]) of(key K) *tally {
	t := ts[key]
	if t == nil {
		t = &tally{}
		ts[key] = t
	}
	return t
}

func (ts tallies[K]) add(other tallies[K]) {
	for key, t := range other {
		ts.of(key).add(t)
	}
}

// NewBook returns an empty book for a cluster of that capacity.
func NewBook(capacity cluster.Vector) *Book {
	return &Book{capacity, tallies[string]{}, tallies[string]{}, tallies[float64]{}}
}

// width returns the largest share of any resource of a cluster that all the copies of r take.
func width(r *cluster.Request, capacity cluster.Vector) float64 {
	return r.Demand.LargestShare(capacity) * float64(r.Count)
}

func (b *Book) each(r *cluster.Request, count func(*tally)) {
	count(b.types.of(r.Type.Text))
	count(b.widths.of(width(r, b.capacity)))
	if r.Customer != nil {
		count(b.customers.of(r.Customer.Text))
	}
}

// Start counts a request that waited so long, perhaps not at all, and then ran so long.
func (b *Book) Start(r *cluster.Request, wait, lifetime cluster.Millis) {
	b.each(r, func(t *tally) { t.start(wait, lifetime) })
}

// Drop counts a request whose patience ended.
func (b *Book) Drop(r *cluster.Request) { b.each(r, func(t *tally) { t.dropped++ }) }

// Add counts other's requests in.
func (b *Book) Add(other *Book) {
	b.types.add(other.types)
	b.customers.add(other.customers)
	b.widths.add(other.widths)
}

// Breakdown sums up the book.
func (b *Book) Breakdown() *Breakdown {
	var all, widest tally
	widths := slices.Sorted(maps.Keys(b.widths))
	for _, w := range widths {
		all.add(b.widths[w])
	}
	for i := len(widths) - 1; 10*(widest.started+widest.dropped) < all.started+all.dropped; i-- {
		widest.add(b.widths[widths[i]])
	}
	types, customers := b.Busiest(maxListed)
	return &Breakdown{all.waits(), widest.waits(), types, customers}
}

// Busiest sums up only so many of the types and of the customers: those that made most requests, in that order.
func (b *Book) Busiest(most int) (types, customers []NamedWaits) {
	return mostActive(b.types, most), mostActive(b.customers, most)
}

func mostActive(byName tallies[string], most int) []NamedWaits {
	type active struct {
		name     string
		requests int64
	}
	order := func(a, b active) int { return cmp.Or(cmp.Compare(b.requests, a.requests), cmp.Compare(a.name, b.name)) }
	var top []active
	for name, t := range byName {
		candidate := active{name, t.started + t.dropped}
		if i, _ := slices.BinarySearchFunc(top, candidate, order); i < most {
			top = slices.Insert(top[:min(len(top), most-1)], i, candidate)
		}
	}
	listed := make([]NamedWaits, len(top))
	for i, a := range top {
		listed[i] = NamedWaits{a.name, byName[a.name].waits()}
	}
	return listed
}
