package catalog

import (
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

// Order is a request as a caller sends it. A known type supplies what is left out.
type Order struct {
	Type, Customer, Selector, Spread         string
	Demand                                   ledger.Amounts // nil where left out
	PricePerHour                             *float64
	Count                                    int // 0 where left out
	DeclaredLifetime, Patience, ExpiresAfter cluster.Millis
	Fastest                                  bool
	SpreadGroup, User, JobName               string
	// Nodes, if given, are where its copies run: a fact, and not a wish.
	Nodes []string
	// Refused says that the caller has turned it away.
	Refused bool
	// These are nil where left out, since false and 0 overrule a type.
	Evictable    *bool
	PriorityTier *int32
}

// CheckText refuses what a database, a log or a terminal would not keep as it is.
func CheckText(field, text string, limit int) error {
	if len(text) > limit {
		return failure.New(failure.Invalid, "the %s is longer than %d bytes; shorten it", field, limit)
	}
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return failure.New(failure.Invalid, "the %s %s must be UTF-8 with no control characters", field, spelling.Quote(text))
	}
	return nil
}

// CheckID refuses an id that is empty, too long or not plain text.
func CheckID(id string) error {
	if id == "" {
		return failure.New(failure.Invalid, "the id is empty")
	}
	return CheckText("id", id, MaxIDBytes)
}

// CheckPrice refuses a price that is out of range. It may be nil.
func CheckPrice(pricePerHour *float64) error {
	if pricePerHour != nil && !(*pricePerHour >= 0 && *pricePerHour <= notation.MaxNumber) {
		return failure.New(failure.Invalid, "price_per_hour must be from 0 to %g", notation.MaxNumber)
	}
	return nil
}

func (o *Order) check() error {
	switch {
	case o.Count < 0 || o.Count > MaxCopies:
		return failure.New(failure.Invalid, "count must be from 1 to %d", MaxCopies)
	case o.Refused && o.Nodes != nil:
		return failure.New(failure.Invalid, "an order that was refused has no nodes; leave one of the two out")
	case len(o.Nodes) > MaxCopies:
		return failure.New(failure.Invalid, "nodes may list %d at most", MaxCopies)
	case o.Nodes != nil && o.Count > 0 && len(o.Nodes) != o.Count:
		return failure.New(failure.Invalid, "count is %d, but nodes lists %d; name one for each copy", o.Count, len(o.Nodes))
	case min(o.DeclaredLifetime, o.Patience, o.ExpiresAfter) < 0 || max(o.DeclaredLifetime, o.ExpiresAfter) > units.MaxTime:
		return failure.New(failure.Invalid, "declared_lifetime, patience and expires_after must be from 0 to %d seconds", units.MaxTime/cluster.Second)
	}
	return cmp.Or(CheckText("type", o.Type, MaxNameBytes), CheckText("customer", o.Customer, MaxNameBytes),
		CheckText("selector", o.Selector, MaxTextBytes), CheckText("spread", o.Spread, MaxTextBytes), CheckPrice(o.PricePerHour),
		CheckText("spread_group", o.SpreadGroup, MaxNameBytes), CheckText("user", o.User, MaxNameBytes),
		CheckText("job_name", o.JobName, MaxNameBytes))
}

// Digest identifies the order as it was sent, whatever the cluster file then supplied.
// Digests are stored, so an order must always get the same one.
func (o *Order) Digest() int64 {
	data := make([]byte, 0, 128)
	text := func(s string) { data = append(binary.AppendUvarint(data, uint64(len(s))), s...) }
	number := func(n int64) { data = binary.AppendVarint(data, n) }
	text(o.Type)
	text(o.Customer)
	text(o.Selector)
	number(int64(len(o.Demand)))
	for _, name := range slices.Sorted(maps.Keys(o.Demand)) {
		text(name)
		number(int64(o.Demand[name]))
	}
	for _, n := range []cluster.Millis{cluster.Millis(o.Count), o.DeclaredLifetime, o.Patience, o.ExpiresAfter} {
		number(int64(n))
	}
	if o.Fastest {
		text("fastest")
	}
	named := func(field, value string) {
		if value != "" {
			text(field)
			text(value)
		}
	}
	named("spread", o.Spread)
	named("spread_group", o.SpreadGroup)
	named("user", o.User)
	named("job_name", o.JobName)
	for _, node := range o.Nodes {
		named("node", node)
	}
	if o.Refused {
		text("refused")
	}
	if o.Evictable != nil {
		named("evictable", strconv.FormatBool(*o.Evictable))
	}
	if o.PriorityTier != nil {
		named("priority_tier", strconv.Itoa(int(*o.PriorityTier)))
	}
	if o.PricePerHour != nil {
		text("price")
		number(int64(math.Float64bits(*o.PricePerHour)))
	}
	hash := fnv.New64a()
	hash.Write(data)
	return int64(hash.Sum64())
}

// Prepared is an order that has been checked and filled in: its row, and the same as the scheduler sees it.
type Prepared struct {
	ledger.Request
	Asked *cluster.Request
}

// Prepare makes an order ready to be decided.
func (c *Catalog) Prepare(id string, o *Order) (p Prepared, err error) {
	var demand cluster.Vector
	if p.Request, demand, err = c.complete(id, o); err == nil {
		p.Asked, err = c.Request(&p.Request, demand)
	}
	return p, err
}

// PrepareDryRun is Prepare, but keeps neither the order's type nor its customer. A new type gets a stand-in,
// which changes no verdict, since a policy treats all types that it does not know alike.
func (c *Catalog) PrepareDryRun(id string, o *Order) (Prepared, error) {
	row, demand, err := c.complete(id, o)
	if err != nil {
		return Prepared{}, err
	}
	standIn := row
	standIn.Type, standIn.Customer = c.Types.nameWithin(0, row.Type), ""
	shared, err := c.Request(&standIn, demand)
	if err != nil {
		return Prepared{}, err
	}
	asked := *shared
	asked.Customer, row.Demand = NameOf(row.Customer), standIn.Demand
	return Prepared{row, &asked}, nil
}

// complete fills in an order by the rules of a trace's row.
func (c *Catalog) complete(id string, sent *Order) (row ledger.Request, demand cluster.Vector, err error) {
	o := *sent
	if err := cmp.Or(CheckID(id), o.check(), c.Spell(&o.Type, &o.Customer)); err != nil {
		return row, nil, err
	}
	selector, err := c.selector(o.Selector)
	if err != nil {
		return row, nil, failure.New(failure.Invalid, "%v", err)
	}
	r, priced := cluster.Request{Count: o.Count, Selector: selector, Spread: o.Spread, Patience: min(o.Patience, cluster.Forever)}, o.PricePerHour != nil
	r.Count = cmp.Or(r.Count, len(o.Nodes))
	if priced {
		r.PricePerHour = *o.PricePerHour
	}
	if known := c.known[o.Type]; known != nil {
		r.Demand, r.Evictable, r.PriorityTier = known.Request.Demand, known.Request.Evictable, known.Request.PriorityTier
		r.SpreadGroup = known.Request.SpreadGroup
		r.PricePerHour, priced = known.Supply(&r, r.PricePerHour, priced)
		if c.accepts != nil { // another scheduler states both in full, so the type supplies neither
			r.Demand, r.Patience = nil, min(o.Patience, cluster.Forever)
		}
	}
	if !slices.ContainsFunc(r.Demand, func(amount cluster.Amount) bool { return amount > 0 }) {
		if len(o.Demand) == 0 {
			return row, nil, c.noDemand(o.Type)
		}
		r.Demand = c.unasked
	}
	if r.Demand, err = c.Overlay(r.Demand, o.Demand); err != nil {
		return row, nil, err
	}
	typeName := o.Type
	if typeName == "" {
		typeName = c.Types.nameWithin(maxDerivedTypes, workload.DerivedName(c.Resources, r.Demand, r.Count))
	}
	if !priced {
		r.PricePerHour = c.terms.PriceOfUse(r.Demand, c.largest, typeName, o.Customer)
	}
	return ledger.Request{
		ID: id, Type: typeName, Customer: o.Customer, Selector: r.Selector.String(), PricePerHour: r.PricePerHour, Count: max(r.Count, 1),
		DeclaredLifetime: o.DeclaredLifetime, Patience: cmp.Or(r.Patience, c.patience), ExpiresAfter: o.ExpiresAfter,
		Spread: r.Spread, Fastest: o.Fastest, Evictable: *cmp.Or(o.Evictable, &r.Evictable), PriorityTier: *cmp.Or(o.PriorityTier, &r.PriorityTier),
		SpreadGroup: cmp.Or(o.SpreadGroup, TextOf(r.SpreadGroup)), User: o.User, JobName: o.JobName,
	}, r.Demand, nil
}

func (c *Catalog) noDemand(typeName string) error {
	if typeName == "" {
		return failure.New(failure.Invalid, "the request asks for nothing; give a demand of %s, or a type from the cluster file", spelling.List(c.Resources))
	}
	return failure.New(failure.Invalid, "the cluster file gives no demand for the type %s; check its spelling, or give a demand of %s",
		spelling.Quote(typeName), spelling.List(c.Resources))
}
