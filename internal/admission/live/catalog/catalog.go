// Package catalog turns orders and stored rows into the requests that the scheduler takes. It checks what callers
// send, fills in what they leave out, gives names their numbers, and lets equal requests share their memory.
package catalog

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

// Limits on what callers may send.
const (
	MaxIDBytes   = 256
	MaxNameBytes = 256
	MaxTextBytes = 1024 // of a selector or a note
	MaxTypes     = 4096 // that are tallied and learned apart
	MaxCopies    = 10_000
)

const maxShared = 65_536

// Options says what a Catalog starts from.
type Options struct {
	Scenario *workload.Scenario
	// TrainedFor are the types of a fixed policy.
	TrainedFor []workload.Type
	// Patience is that of a request that has none, of its own or from its type.
	Patience cluster.Millis
	// Accepts is set where the orders are another scheduler's, and matches that scheduler's selectors.
	Accepts func(selector string, labels map[string]string) bool
}

// Catalog is safe for concurrent use. All that it keeps is bounded.
type Catalog struct {
	Resources []string
	Types     *Types

	largest  cluster.Vector
	unasked  cluster.Vector // what an order takes of the resources that it does not mention
	known    map[string]*workload.Type
	terms    *workload.Terms
	patience cluster.Millis
	accepts  func(selector string, labels map[string]string) bool

	typeNames, customerNames *speller

	mutex     sync.Mutex
	customers map[string]*cluster.Name // with no numbers, since the service keeps nothing by a customer's
	names     map[string]*cluster.Name // of users, jobs and spread groups; apart, since they can be far more
	demands   map[string]*demand
	selectors map[string]*cluster.Selector
	requests  map[requestKey]*cluster.Request
}

// A demand is the same amounts for the scheduler and for the ledger. It is never changed.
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
	spread             string
	fastest, evictable bool
	priorityTier       int32

	spreadGroup, user, jobName *cluster.Name
}

// New returns a catalog that knows the cluster file's names.
func New(options Options) *Catalog {
	s := options.Scenario
	c := &Catalog{
		Resources: s.Cluster.Resources, largest: s.Cluster.LargestNode(), known: map[string]*workload.Type{},
		terms: &s.Terms, accepts: options.Accepts, patience: options.Patience,
		demands: map[string]*demand{}, selectors: map[string]*cluster.Selector{}, requests: map[requestKey]*cluster.Request{},
		customers: map[string]*cluster.Name{}, Types: newTypes(options),
		names: map[string]*cluster.Name{},
	}
	if c.accepts == nil { // another scheduler mentions all that a request takes
		c.unasked = workload.Unasked(c.Resources)
	}
	var types []string
	for i := range s.Types {
		c.known[s.Types[i].Name()], types = &s.Types[i], append(types, s.Types[i].Name())
	}
	c.typeNames, c.customerNames = newSpeller("type", types), newSpeller("customer", s.Customers())
	for i := range options.TrainedFor {
		c.typeNames.adopt(options.TrainedFor[i].Name())
	}
	return c
}

// Overlay returns base, or zeros where that is nil, with the given amounts in place of its own.
func (c *Catalog) Overlay(base cluster.Vector, amounts ledger.Amounts) (cluster.Vector, error) {
	vector := make(cluster.Vector, len(c.Resources))
	copy(vector, base)
	var given uint64
	for name, amount := range amounts {
		switch j := spelling.Index(c.Resources, name); {
		case j < 0 && amount == 0:
		case j < 0:
			return nil, failure.New(failure.Invalid, "the cluster has no resource %s; it has %s", spelling.Quote(name), spelling.List(c.Resources))
		case given>>j&1 == 1:
			return nil, failure.New(failure.Invalid, "%s is given twice, in different spellings", c.Resources[j])
		case amount < 0 || amount > cluster.MaxAmount:
			return nil, failure.New(failure.Invalid, "the amount of %s must be from 0 to %s", c.Resources[j], cluster.MaxAmount)
		default:
			vector[j], given = amount, given|1<<j
		}
	}
	return vector, nil
}

// Named lists every resource, those at zero too.
func (c *Catalog) Named(vector cluster.Vector) ledger.Amounts {
	amounts := make(ledger.Amounts, len(vector))
	for j, amount := range vector {
		amounts[c.Resources[j]] = amount
	}
	return amounts
}

// share returns the one demand with those amounts. The mutex must be held.
func (c *Catalog) share(vector cluster.Vector) *demand {
	key := make([]byte, 0, 64)
	for _, amount := range vector {
		key = binary.AppendVarint(key, int64(amount))
	}
	d := c.demands[string(key)]
	if d == nil {
		d = &demand{slices.Clone(vector), ledger.Amounts{}}
		for j, amount := range vector {
			if amount > 0 {
				d.byName[c.Resources[j]] = amount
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

// shareName returns nil for no text. A cache forgets, so equal names may yet be two pointers.
func shareName(cache map[string]*cluster.Name, text string) *cluster.Name {
	name := cache[text]
	if name == nil && text != "" {
		name = &cluster.Name{Text: text}
		remember(cache, text, name)
	}
	return name
}

// Request returns a row as the scheduler sees it, and makes the row share its demand.
func (c *Catalog) Request(row *ledger.Request, vector cluster.Vector) (*cluster.Request, error) {
	key := requestKey{
		typeName: c.Types.use(MaxTypes, row.Type, row.Arrival), pricePerHour: row.PricePerHour, count: row.Count,
		declared: row.DeclaredLifetime, patience: row.Patience, spread: row.Spread, fastest: row.Fastest,
		evictable: row.Evictable, priorityTier: row.PriorityTier,
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if key.selector = c.selectors[row.Selector]; key.selector == nil && (row.Selector != "" || c.accepts != nil) {
		var err error
		if key.selector, err = c.selector(row.Selector); err != nil {
			return nil, failure.New(failure.Invalid, "%v", err)
		}
		remember(c.selectors, row.Selector, key.selector)
	}
	c.typeNames.adopt(row.Type)
	key.customer, key.spreadGroup = shareName(c.customers, c.customerNames.adopt(row.Customer)), shareName(c.names, row.SpreadGroup)
	key.user, key.jobName = shareName(c.names, row.User), shareName(c.names, row.JobName)
	key.demand = c.share(vector)
	row.Demand = key.demand.byName
	r := c.requests[key]
	if r == nil {
		r = &cluster.Request{
			Type: key.typeName, Customer: key.customer, Demand: key.demand.vector, PricePerHour: key.pricePerHour, Count: key.count,
			DeclaredLifetime: key.declared, Patience: key.patience, Selector: key.selector, Spread: key.spread, Fastest: key.fastest,
			Evictable: key.evictable, PriorityTier: key.priorityTier, SpreadGroup: key.spreadGroup, User: key.user, JobName: key.jobName,
		}
		remember(c.requests, key, r)
	}
	c.Types.noteExample(r)
	return r, nil
}

func (c *Catalog) selector(text string) (*cluster.Selector, error) {
	if c.accepts == nil {
		return cluster.ParseSelector(text)
	}
	return cluster.ForeignSelector(text, func(labels map[string]string) bool { return c.accepts(text, labels) }), nil
}

// Stored is Request for a row that was read from the ledger.
func (c *Catalog) Stored(row *ledger.Request) (*cluster.Request, error) {
	vector, err := c.Overlay(nil, row.Demand)
	if err != nil {
		return nil, err
	}
	return c.Request(row, vector)
}

// Resized returns a row with another demand and count, and as the scheduler sees it. Without a new price,
// the price changes as the request's largest share of a node does.
func (c *Catalog) Resized(row ledger.Request, was, demand cluster.Vector, count int, pricePerHour *float64) (*cluster.Request, error) {
	row.Count = count
	if pricePerHour != nil {
		row.PricePerHour = *pricePerHour
	} else if share := was.LargestShare(c.largest); share > 0 {
		row.PricePerHour = min(row.PricePerHour*(demand.LargestShare(c.largest)/share), notation.MaxNumber)
	}
	return c.Request(&row, demand)
}

// Amounts returns a demand as the ledger keeps it. The caller must not change it.
func (c *Catalog) Amounts(demand cluster.Vector) ledger.Amounts {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.share(demand).byName
}
