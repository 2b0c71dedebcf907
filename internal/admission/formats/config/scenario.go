package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

const (
	maxTypes    = 10_000
	typeExample = "types: [{name: small, price_per_hour: 0.1}]"
	// Both defaults give a heavier tail than the exponential's, with a finite variance.
	defaultVariation = 2
	defaultShape     = 2.5
	maxVariation     = 1000
	maxMeanBatch     = 10_000
)

var typeKeys = append([]string{
	"name", "arrivals_per_hour", "mean_lifetime", "demand", "price_per_hour",
	"count", "selector", "spread", "lifetime_distribution", "lifetime_variation", "lifetime_shape", "declared_lifetime_factor",
	"customer", "patience", "mean_batch_size", "hourly_factors", "weekday_factors",
	"evictable", "priority_tier", "spread_group",
}, termKeys...)

func readScenario(file string, data []byte) (*workload.Scenario, error) {
	root, err := parseYAML(file, data, "run usher init for a file to start from")
	if err != nil {
		return nil, err
	}
	d := &document{file: file}
	fields := d.fields(root, poolExample, slices.Concat([]string{"nodes", "types", "customers", "headroom_nodes", "offers"}, siteKeys, evictionKeys)...)
	scenario := &workload.Scenario{Cluster: d.readPools(fields["nodes"])}
	if d.err != nil {
		return nil, d.err
	}
	scenario.Offers = d.readOffers(fields["nodes"], fields["offers"], scenario.Cluster)
	d.readTermsAndTypes(fields, scenario)
	scenario.Cluster.Site = d.readSite(fields, scenario.WithOffers())
	if d.err != nil {
		return nil, d.err
	}
	return scenario, nil
}

func (d *document) readTermsAndTypes(fields map[string]entry, scenario *workload.Scenario) {
	terms := &scenario.Terms
	terms.Penalties, terms.Priorities = map[workload.Party]float64{}, map[workload.Party]float64{}
	terms.HeadroomNodes = d.readHeadroom(fields["headroom_nodes"], scenario.Cluster.Nodes())
	d.readEvictionTerms(fields, workload.Everyone, &terms.Eviction)
	d.readCustomers(fields["customers"], terms)
	items := d.list(fields["types"], typeExample)
	if len(items) > maxTypes {
		d.fail(items[maxTypes].line, "there are over 10,000 types", "let a trace supply the demand")
	}
	if d.err != nil {
		return
	}
	var names, customers cluster.Names
	largest, withOffers := scenario.Cluster.LargestNode(), scenario.WithOffers()
	for i, item := range items {
		kind := d.readType(item, scenario, largest, &names, &customers)
		if d.err == nil {
			d.check(entry{key: fmt.Sprintf("type %q", kind.Name()), line: item.line}, checkFits(&kind.Request, withOffers))
		}
		if first := kind.Request.Type.Index; first != i {
			d.fail(item.line, fmt.Sprintf("the type on line %d is called %q too", items[first].line, kind.Name()), "give each type its own name")
		}
		if d.err != nil {
			return
		}
		scenario.Types = append(scenario.Types, kind)
	}
}

func (d *document) readType(item entry, s *workload.Scenario, largest cluster.Vector, names, customers *cluster.Names) workload.Type {
	spec, fields := s.Cluster, d.fields(item, typeExample, typeKeys...)
	name := d.text(fields["name"])
	if name == "" || strings.ContainsFunc(name, unicode.IsControl) {
		d.fail(item.line, "a type has no printable name", "add one, as in name: small")
	}
	kind := workload.Type{
		Request: cluster.Request{
			Type:     names.Intern(name),
			Demand:   d.readDemand(fields["demand"], spec.Resources),
			Count:    d.count(fields["count"], cluster.MaxCount),
			Selector: d.readSelector(fields["selector"]),
			Spread:   d.text(fields["spread"]),
		},
		ArrivalsPerHour: d.number(fields["arrivals_per_hour"], 0),
		Lifetime:        d.readLifetime(fields),
		ByHour:          d.readFactors(fields["hourly_factors"], 24, "hour, from midnight"),
		ByWeekday:       d.readFactors(fields["weekday_factors"], 7, "day, from Monday"),
	}
	d.readTerms(fields, workload.Party{Name: name}, &s.Terms)
	customer := d.text(fields["customer"])
	if customer != "" {
		kind.Request.Customer = customers.Intern(customer)
	}
	if patience := fields["patience"]; patience.given() {
		kind.Request.Patience = parsed(d, patience, units.Patience)
	}
	d.readClass(fields, &kind.Request)
	if batch := fields["mean_batch_size"]; batch.given() {
		if kind.MeanBatch = d.number(batch, 1); kind.MeanBatch < 1 || kind.MeanBatch > maxMeanBatch {
			d.fail(batch.line, "mean_batch_size is not from 1 to 10,000", "write how many requests arrive together, on average")
		}
	}
	if kind.ArrivalsPerHour > 0 && !anyAboveZero(kind.Request.Demand) {
		d.fail(item.line, fmt.Sprintf("type %q has arrivals but no demand", name), "add one, as in demand: "+amountExample)
	}
	kind.Request.PricePerHour = d.money(fields["price_per_hour"], s.Terms.PriceOfUse(kind.Request.Demand, largest, name, customer))
	kind.Priced = fields["price_per_hour"].given()
	if factor := fields["declared_lifetime_factor"]; factor.given() {
		if kind.Overstatement = d.number(factor, 0); kind.Overstatement < 1 || kind.Overstatement > 1000 {
			d.fail(factor.line, "declared_lifetime_factor is not from 1 to 1,000", "write 1 for true declarations, or 3 for limits of three times the run")
		}
	}
	if kind.ArrivalsPerHour > 0 && kind.Lifetime.Mean == 0 {
		d.fail(item.line, fmt.Sprintf("type %q has arrivals but no mean_lifetime above 0", name), "add one, as in mean_lifetime: 2h")
	}
	return kind
}

// readClass reads how a type stands to other requests.
func (d *document) readClass(fields map[string]entry, r *cluster.Request) {
	if evictable := fields["evictable"]; evictable.given() {
		r.Evictable = parsed(d, evictable, units.Evictable)
	}
	if tier := fields["priority_tier"]; tier.given() {
		r.PriorityTier = parsed(d, tier, units.PriorityTier)
	}
	if group := d.text(fields["spread_group"]); group != "" {
		r.SpreadGroup, r.Spread = &cluster.Name{Text: group}, cmp.Or(r.Spread, cluster.ByNode)
	}
}

func (d *document) readDemand(e entry, resources []string) cluster.Vector {
	unasked := workload.Unasked(resources)
	demand := padded(d.amounts(e, units.Up, func(name string) (int, error) {
		if j := spelling.Index(resources, name); j >= 0 {
			unasked[j] = 0
			return j, nil
		}
		return 0, fault.Usage("no pool has "+spelling.Quote(name)+", so this type fits no node even when the cluster is empty",
			"add it to a pool's capacity, or "+spelling.Hint(resources, name))
	}), len(resources))
	if anyAboveZero(demand) { // otherwise each request brings its own
		for j, amount := range unasked {
			demand[j] += amount
		}
	}
	return demand
}

// readSelector takes "zone=a" or, as Kubernetes has it, {zone: a}.
func (d *document) readSelector(e entry) *cluster.Selector {
	var clauses []string
	if e.given() && e.value.Kind == yaml.MappingNode {
		for _, label := range d.mapping(e, "selector: {zone: a}") {
			clauses = append(clauses, label.key+"="+d.text(label))
		}
	} else {
		clauses = []string{d.text(e)}
	}
	text := strings.Join(clauses, ",")
	if strings.ContainsFunc(text, unicode.IsControl) {
		d.fail(e.line, "selector "+spelling.Quote(text)+" has a control character", "take it out")
	}
	selector, err := cluster.ParseSelector(text)
	d.check(entry{line: e.line}, err)
	return selector
}

func (d *document) readLifetime(fields map[string]entry) workload.Lifetime {
	lifetime := workload.Lifetime{Distribution: workload.Exponential}
	if mean := fields["mean_lifetime"]; mean.given() {
		lifetime.Mean = parsed(d, mean, units.Duration)
	}
	if family := fields["lifetime_distribution"]; family.given() {
		families := []string{string(workload.Exponential), string(workload.Lognormal), string(workload.Pareto), string(workload.Fixed)}
		name := spelling.Fold(d.text(family))
		if !slices.Contains(families, name) {
			d.fail(family.line, "unknown lifetime_distribution "+spelling.Quote(name), spelling.Hint(families, name))
		}
		lifetime.Distribution = workload.Distribution(name)
	}
	variation, shape := fields["lifetime_variation"], fields["lifetime_shape"]
	if lifetime.Distribution == workload.Lognormal {
		if lifetime.Variation = d.number(variation, defaultVariation); lifetime.Variation < 1e-6 || lifetime.Variation > maxVariation {
			d.fail(variation.line, "lifetime_variation must be above 0 and at most 1000", "for no variation use lifetime_distribution: fixed")
		}
	} else if variation.given() {
		d.fail(variation.line, "lifetime_variation is for lognormal lifetimes", "add lifetime_distribution: lognormal")
	}
	if lifetime.Distribution == workload.Pareto {
		if lifetime.Shape = d.number(shape, defaultShape); lifetime.Shape <= 1 {
			d.fail(shape.line, "a lifetime_shape of 1 or less has no mean", "write a number above 1, such as 1.5")
		}
	} else if shape.given() {
		d.fail(shape.line, "lifetime_shape is for Pareto lifetimes", "add lifetime_distribution: pareto")
	}
	return lifetime
}

// checkFits refuses a request of which no empty node holds even one copy.
func checkFits(request *cluster.Request, spec *cluster.Spec) error {
	if label := request.Spread; label != "" && label != cluster.ByNode &&
		!slices.ContainsFunc(spec.Pools, func(pool cluster.Pool) bool { return pool.Labels[label] != "" }) {
		return fault.Usage("is spread by "+spelling.Quote(label)+", but no pool has that label", "write spread: node, or label the pools")
	}
	const cause = "fits no node even when the cluster is empty: "
	selected := false
	for i := range spec.Pools {
		if spec.Pools[i].Accepts(request) {
			return nil
		}
		selected = selected || request.Selector.Matches(spec.Pools[i].Labels)
	}
	if !selected {
		return fault.Usage(cause+"no pool has the labels "+request.Selector.String(), "change the selector, or label a pool")
	}
	return fault.Usage(cause+"it needs "+request.Demand.Describe(spec.Resources), "lower the demand, or add a pool of larger nodes")
}
