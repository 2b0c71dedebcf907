package queue

import (
	"cmp"
	"maps"
	"slices"

	"github.com/usher/usher/internal/admission/cluster"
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
	return &Breakdown{all.waits(), widest.waits(), mostActive(b.types), mostActive(b.customers)}
}

func mostActive(byName tallies[string]) []NamedWaits {
	requests := func(name string) int64 { return byName[name].started + byName[name].dropped }
	names := slices.SortedFunc(maps.Keys(byName), func(a, b string) int {
		return cmp.Or(cmp.Compare(requests(b), requests(a)), cmp.Compare(a, b))
	})
	listed := make([]NamedWaits, min(len(names), maxListed))
	for i := range listed {
		listed[i] = NamedWaits{names[i], byName[names[i]].waits()}
	}
	return listed
}
