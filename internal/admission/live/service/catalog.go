package service

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/spelling"
)

const (
	maxCustomers = 65_536
	maxShared    = 65_536
)

// A catalog turns names into the numbers that the engine uses, and lets equal requests share
// their memory. All that it keeps is bounded. It is safe for concurrent use.
type catalog struct {
	resources []string
	largest   cluster.Vector
	unasked   cluster.Vector // what an order takes of the resources that it does not mention
	known     map[string]*workload.Type
	terms     *workload.Terms
	hasTerms  map[string]bool // by customer
	patience  cluster.Millis
	mirror    Mirror           // may be nil
	spellings map[spelt]string // the cluster file's names

	types *typeTable

	mutex     sync.Mutex
	customers cluster.Names
	demands   map[string]*demand
	selectors map[string]*cluster.Selector
	requests  map[requestKey]*cluster.Request
}

// A demand is the same amounts for the engine and for the ledger. It is never changed.
type demand struct {
	vector cluster.Vector
	byName ledger.Amounts
}

type requestKey struct {
	typeName, customer *cluster.Name
	demand             *demand
	selector           *cluster.Selector
	pricePerHour       float64
	count              int
	declared, patience cluster.Millis
}

func newCatalog(options *Options) *catalog {
	s := options.Scenario
	c := &catalog{
		resources: s.Cluster.Resources, largest: s.Cluster.LargestNode(), known: map[string]*workload.Type{}, terms: &s.Terms, mirror: options.Mirror, patience: options.Patience,
		demands: map[string]*demand{}, selectors: map[string]*cluster.Selector{}, requests: map[requestKey]*cluster.Request{},
		hasTerms: map[string]bool{}, spellings: map[spelt]string{}, types: newTypeTable(options),
	}
	if c.mirror == nil { // a Mirror mentions all that a request takes
		c.unasked = workload.Unasked(c.resources)
	}
	for i := range s.Types {
		c.known[s.Types[i].Name()] = &s.Types[i]
		c.spellings[spelt{"type", spelling.Fold(s.Types[i].Name())}] = s.Types[i].Name()
	}
	// Customers beyond maxCustomers go unnamed, which must not befall one that has terms.
	for _, name := range customersWithTerms(&s.Terms) {
		c.customers.Intern(name)
		c.hasTerms[name], c.spellings[spelt{"customer", spelling.Fold(name)}] = true, name
	}
	return c
}

// overlay returns base, or zeros where that is nil, with the given amounts in place of its own.
func (c *catalog) overlay(base cluster.Vector, amounts ledger.Amounts) (cluster.Vector, error) {
	vector := make(cluster.Vector, len(c.resources))
	copy(vector, base)
	var given uint64
	for name, amount := range amounts {
		switch j := spelling.Index(c.resources, name); {
		case j < 0 && amount == 0:
		case j < 0:
			return nil, failure(Invalid, "the cluster has no resource %s; it has %s", spelling.Quote(name), spelling.List(c.resources))
		case given>>j&1 == 1:
			return nil, failure(Invalid, "%s is given twice, in different spellings", c.resources[j])
		case amount < 0 || amount > cluster.MaxAmount:
			return nil, failure(Invalid, "the amount of %s must be from 0 to %s", c.resources[j], cluster.MaxAmount)
		default:
			vector[j], given = amount, given|1<<j
		}
	}
	return vector, nil
}

// named lists every resource, those at zero too.
func (c *catalog) named(vector cluster.Vector) ledger.Amounts {
	amounts := make(ledger.Amounts, len(vector))
	for j, amount := range vector {
		amounts[c.resources[j]] = amount
	}
	return amounts
}

// share returns the one demand with those amounts. The mutex must be held.
func (c *catalog) share(vector cluster.Vector) *demand {
	key := make([]byte, 0, 64)
	for _, amount := range vector {
		key = binary.AppendVarint(key, int64(amount))
	}
	d := c.demands[string(key)]
	if d == nil {
		d = &demand{slices.Clone(vector), ledger.Amounts{}}
		for j, amount := range vector {
			if amount > 0 {
				d.byName[c.resources[j]] = amount
			}
		}
		remember(c.demands, string(key), d)
	}
	return d
}

func remember[K comparable, V any](cache map[K]V, key K, value V) {
	if len(cache) >= maxShared {
		clear(cache)
	}
	cache[key] = value
}

// request returns a row as the engine sees it, and makes the row share its demand.
func (c *catalog) request(row *ledger.Request, vector cluster.Vector) (*cluster.Request, error) {
	key := requestKey{
		typeName: c.types.use(MaxTypes, row.Type, row.Arrival), pricePerHour: row.PricePerHour, count: row.Count,
		declared: row.DeclaredLifetime, patience: row.Patience,
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if key.selector = c.selectors[row.Selector]; key.selector == nil && (row.Selector != "" || c.mirror != nil) {
		var err error
		if key.selector, err = c.selector(row.Selector); err != nil {
			return nil, failure(Invalid, "%v", err)
		}
		remember(c.selectors, row.Selector, key.selector)
	}
	if key.customer = c.customers.Find(row.Customer); key.customer == nil && row.Customer != "" && len(c.customers.All()) < maxCustomers {
		key.customer = c.customers.Intern(row.Customer)
	}
	key.demand = c.share(vector)
	row.Demand = key.demand.byName
	r := c.requests[key]
	if r == nil {
		r = &cluster.Request{
			Type: key.typeName, Customer: key.customer, Demand: key.demand.vector, PricePerHour: key.pricePerHour, Count: key.count,
			DeclaredLifetime: key.declared, Patience: key.patience, Selector: key.selector,
		}
		remember(c.requests, key, r)
	}
	c.types.noteExample(r)
	return r, nil
}

func (c *catalog) selector(text string) (*cluster.Selector, error) {
	if c.mirror == nil {
		return cluster.ParseSelector(text)
	}
	return cluster.ForeignSelector(text, func(labels map[string]string) bool { return c.mirror.Accepts(text, labels) }), nil
}

// stored is request for a row that was read from the ledger.
func (c *catalog) stored(row *ledger.Request) (*cluster.Request, error) {
	vector, err := c.overlay(nil, row.Demand)
	if err != nil {
		return nil, err
	}
	return c.request(row, vector)
}
