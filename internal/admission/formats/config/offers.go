package config

import (
	"fmt"
	"math"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/spelling"
)

const (
	maxOffers    = 100
	hoursPerYear = 365.25 * 24
	offerExample = "offers: [{name: large, capacity: {cpu: 64, memory: 256}, cost: {per_hour: 2.5}}]"
	costExample  = "cost: {purchase: 9000, depreciation_years: 4, watts: 450, price_per_kwh: 0.2}"
)

// offerKeys are those that a pool has for planning.
var offerKeys = []string{"cost", "min_count", "max_count"}

// readOffers reads what the pools say of their costs, and the shapes on offer.
// It adds to spec the resources that only those shapes have.
func (d *document) readOffers(nodes, offered entry, spec *cluster.Spec) []workload.Offer {
	builder, items := &specBuilder{Spec: *spec}, d.list(offered, offerExample)
	if len(items) > maxOffers {
		d.fail(items[maxOffers].line, "there are over 100 offers", "list only the shapes worth comparing")
	}
	var offers []workload.Offer
	for i, item := range d.list(nodes, poolExample) {
		if fields := d.pick(item, offerKeys...); len(fields) > 0 {
			offers = append(offers, d.readOffer(spec.Pools[i], fields))
		}
	}
	for _, item := range items {
		pool, fields := d.readPool(item, builder), d.pick(item, append([]string{"count"}, offerKeys...)...)
		if count := fields["count"]; count.given() {
			d.fail(count.line, "an offer has no count, since none is owned yet", "bound it with min_count and max_count, or move it to nodes")
		}
		if slices.ContainsFunc(builder.Pools, func(p cluster.Pool) bool { return p.Name == pool.Name }) {
			d.fail(item.line, fmt.Sprintf("a pool or another offer is called %q too", pool.Name), "give each offer its own name; a pool takes its cost under nodes")
		}
		pool.Count, pool.NodeNames = 0, nil
		builder.Pools, offers = append(builder.Pools, pool), append(offers, d.readOffer(pool, fields))
	}
	spec.Resources = builder.Resources
	for i := range spec.Pools {
		padPool(&spec.Pools[i], len(spec.Resources))
	}
	for i := range offers {
		padPool(&offers[i].Pool, len(spec.Resources))
	}
	return offers
}

// pick is fields for some of the keys of a mapping that is checked elsewhere.
func (d *document) pick(e entry, keys ...string) map[string]entry {
	fields := map[string]entry{}
	for _, item := range d.mapping(e, offerExample) {
		if i := spelling.Index(keys, item.key); i >= 0 {
			fields[keys[i]] = item
		}
	}
	return fields
}

func (d *document) readOffer(pool cluster.Pool, fields map[string]entry) workload.Offer {
	bound := func(e entry, otherwise float64) int {
		count := d.number(e, otherwise)
		if count != math.Trunc(count) || count > cluster.MaxNodes {
			d.fail(e.line, e.key+" must be a whole number from 0 to 1,000,000", "write a number of nodes")
		}
		return int(count)
	}
	offer := workload.Offer{Pool: pool, MinCount: bound(fields["min_count"], 0), MaxCount: bound(fields["max_count"], cluster.MaxNodes)}
	if offer.MinCount > offer.MaxCount {
		d.fail(fields["min_count"].line, "min_count is above max_count", "lower the one or raise the other")
	}
	if cost := fields["cost"]; cost.given() {
		offer.CostPerHour = new(d.readCost(cost))
	}
	return offer
}

// readCost returns what a node costs an hour:
//
//	per_hour + (purchase − resale) / depreciation + watts / 1000 × pue × price_per_kwh + upkeep
func (d *document) readCost(e entry) float64 {
	const mostYears, mostPerHour = 50, 1e15
	if e.value.Kind == yaml.ScalarNode && !isNull(e.value) {
		d.fail(e.line, "a bare cost could be for an hour or for the node's life", "write cost: {per_hour: 1.5}, or "+costExample)
	}
	fields := d.fields(e, costExample, "per_hour", "purchase", "depreciation_years", "resale", "watts", "price_per_kwh", "pue", "upkeep_per_year")
	if len(fields) == 0 {
		d.fail(e.line, "the cost is empty", "write cost: {per_hour: 1.5}, or "+costExample)
	}
	for _, pair := range [][2]string{
		{"purchase", "depreciation_years"}, {"depreciation_years", "purchase"}, {"resale", "purchase"},
		{"watts", "price_per_kwh"}, {"price_per_kwh", "watts"}, {"pue", "watts"},
	} {
		if part := fields[pair[0]]; part.given() && !fields[pair[1]].given() {
			d.fail(part.line, fmt.Sprintf("the cost has %s but no %s", pair[0], pair[1]), "add it, as in "+costExample)
		}
	}
	purchase, resale := d.money(fields["purchase"], 0), d.money(fields["resale"], 0)
	years, pue := d.number(fields["depreciation_years"], 1), d.number(fields["pue"], 1)
	switch {
	case years <= 0 || years > mostYears:
		d.fail(fields["depreciation_years"].line, "depreciation_years must be above 0 and at most 50", "write the years of service, such as 4")
	case resale > purchase:
		d.fail(fields["resale"].line, "resale is above purchase", "write what a node sells for at the end of its service")
	case pue < 1:
		d.fail(fields["pue"].line, "pue is below 1", "write the site's power over that of its nodes, such as 1.4")
	}
	energy := d.number(fields["watts"], 0) / 1000 * pue * d.money(fields["price_per_kwh"], 0)
	perHour := d.money(fields["per_hour"], 0) + energy + ((purchase-resale)/years+d.money(fields["upkeep_per_year"], 0))/hoursPerYear
	if !(perHour <= mostPerHour) {
		d.fail(e.line, "the cost is over 1e15 an hour", "check its units")
	}
	return perHour
}
