package service

import (
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/spelling"
)

const maxTextBytes = 1024 // of a selector or a note

// checkText refuses what a database, a log or a terminal would not keep as it is.
func checkText(field, text string, limit int) error {
	if len(text) > limit {
		return failure(Invalid, "the %s is longer than %d bytes; shorten it", field, limit)
	}
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return failure(Invalid, "the %s %s must be UTF-8 with no control characters", field, spelling.Quote(text))
	}
	return nil
}

func checkID(id string) error {
	if id == "" {
		return failure(Invalid, "the id is empty")
	}
	return checkText("id", id, MaxIDBytes)
}

func checkPrice(pricePerHour *float64) error {
	if pricePerHour != nil && !(*pricePerHour >= 0 && *pricePerHour <= units.MaxNumber) {
		return failure(Invalid, "price_per_hour must be from 0 to %g", units.MaxNumber)
	}
	return nil
}

func (o *Order) check() error {
	switch {
	case o.Count < 0 || o.Count > MaxCopies:
		return failure(Invalid, "count must be from 1 to %d", MaxCopies)
	case min(o.DeclaredLifetime, o.Patience, o.ExpiresAfter) < 0 || max(o.DeclaredLifetime, o.ExpiresAfter) > units.MaxTime:
		return failure(Invalid, "declared_lifetime, patience and expires_after must be from 0 to %d seconds", units.MaxTime/cluster.Second)
	}
	return cmp.Or(checkText("type", o.Type, MaxNameBytes), checkText("customer", o.Customer, MaxNameBytes),
		checkText("selector", o.Selector, maxTextBytes), checkPrice(o.PricePerHour))
}

// digest identifies the order as it was sent, whatever the cluster file then supplied.
// Digests are stored, so an order must always get the same one.
func (o *Order) digest() int64 {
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
	if o.PricePerHour != nil {
		text("price")
		number(int64(math.Float64bits(*o.PricePerHour)))
	}
	hash := fnv.New64a()
	hash.Write(data)
	return int64(hash.Sum64())
}

// entry makes an order ready for the loop.
func (c *catalog) entry(id string, o *Order) (*entry, error) {
	e, demand, err := c.complete(id, o)
	if err == nil {
		e.request, err = c.request(&e.Request, demand)
	}
	return e, err
}

// trialEntry is entry for a dry run, whose names are not kept. Nothing tells one new name from another.
func (c *catalog) trialEntry(id string, o *Order) (*entry, error) {
	e, demand, err := c.complete(id, o)
	if err != nil {
		return nil, err
	}
	standIn := c.withoutNewNames(e.Request)
	e.request, err = c.request(&standIn, demand)
	e.Demand = standIn.Demand
	return e, err
}

// complete fills in an order by the rules of a trace's row.
func (c *catalog) complete(id string, o *Order) (*entry, cluster.Vector, error) {
	if err := cmp.Or(checkID(id), o.check()); err != nil {
		return nil, nil, err
	}
	selector, err := c.selector(o.Selector)
	if err != nil {
		return nil, nil, failure(Invalid, "%v", err)
	}
	r, priced := cluster.Request{Count: o.Count, Selector: selector, Patience: min(o.Patience, cluster.Forever)}, o.PricePerHour != nil
	if priced {
		r.PricePerHour = *o.PricePerHour
	}
	if known := c.known[o.Type]; known != nil {
		r.Demand = known.Request.Demand
		r.PricePerHour, priced = known.Supply(&r, r.PricePerHour, priced)
		if c.mirror != nil { // it leaves out neither, so what it gives as nothing is nothing
			r.Demand, r.Patience = nil, min(o.Patience, cluster.Forever)
		}
	}
	if !slices.ContainsFunc(r.Demand, func(amount cluster.Amount) bool { return amount > 0 }) {
		if len(o.Demand) == 0 {
			return nil, nil, c.noDemand(o.Type)
		}
		r.Demand = c.unasked
	}
	if r.Demand, err = c.overlay(r.Demand, o.Demand); err != nil {
		return nil, nil, err
	}
	typeName := o.Type
	if typeName == "" {
		typeName = c.types.nameWithin(maxDerivedTypes, workload.DerivedName(c.resources, r.Demand, r.Count))
	}
	if !priced {
		r.PricePerHour = c.terms.PriceOfUse(r.Demand, c.largest, typeName, o.Customer)
	}
	return newEntry(ledger.Request{
		ID: id, Type: typeName, Customer: o.Customer, Selector: r.Selector.String(), PricePerHour: r.PricePerHour, Count: max(r.Count, 1),
		DeclaredLifetime: o.DeclaredLifetime, Patience: cmp.Or(r.Patience, c.patience), ExpiresAfter: o.ExpiresAfter, Fastest: o.Fastest,
	}), r.Demand, nil
}

func (c *catalog) noDemand(typeName string) error {
	if typeName == "" {
		return failure(Invalid, "the request asks for nothing; give a demand of %s, or a type from the cluster file", spelling.List(c.resources))
	}
	return failure(Invalid, "the cluster file gives no demand for the type %s; check its spelling, or give a demand of %s",
		spelling.Quote(typeName), spelling.List(c.resources))
}
