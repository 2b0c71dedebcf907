package config

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

const (
	maxCustomers    = 10_000
	customerExample = "customers: [{name: acme, max_rejected_share: 1%}]"
)

// termKeys are those that a type and a customer have alike.
var termKeys = append([]string{"max_rejected_share", "rejection_penalty", "priority"}, evictionKeys...)

var customerKeys = slices.Concat([]string{"name"}, termKeys, ruleKeys, treeKeys)

func (d *document) readCustomers(e entry, terms *workload.Terms) {
	items, lines := d.list(e, customerExample), map[string]int{}
	if len(items) > maxCustomers {
		d.fail(items[maxCustomers].line, "there are over 10,000 customers", "list only those with terms of their own")
		return
	}
	for _, item := range items {
		fields := d.fields(item, customerExample, customerKeys...)
		name := d.text(fields["name"])
		if name == "" || strings.ContainsFunc(name, unicode.IsControl) {
			d.fail(item.line, "a customer has no printable name", "add one, as in name: acme")
		}
		if line, repeated := lines[name]; repeated {
			d.fail(item.line, fmt.Sprintf("the customer on line %d is called %q too", line, name), "list each customer once")
		}
		lines[name] = item.line
		d.readTerms(fields, workload.Party{Name: name, IsCustomer: true}, terms)
	}
	keepSpellingsApart(lines, terms)
}

// keepSpellingsApart gives the neutral priority to customers whose names differ only in letter case. A scenario
// knows only the customers that have some term, and would take one that has none for its namesake.
func keepSpellingsApart(lines map[string]int, terms *workload.Terms) {
	spellings := map[string]int{}
	for name := range lines {
		spellings[strings.ToLower(name)]++
	}
	for name := range lines {
		party := workload.Party{Name: name, IsCustomer: true}
		if spellings[strings.ToLower(name)] > 1 && terms.Priorities[party] == 0 {
			terms.Priorities[party] = 1
		}
	}
}

func (d *document) readTerms(fields map[string]entry, party workload.Party, terms *workload.Terms) {
	if penalty := d.money(fields["rejection_penalty"], 0); penalty > 0 {
		terms.Penalties[party] = penalty
	}
	if e := fields["priority"]; e.given() {
		if terms.Priorities[party] = d.number(e, 1); terms.Priorities[party] <= 0 || terms.Priorities[party] > 1e6 {
			d.fail(e.line, "priority must be above 0 and at most 1,000,000", "write 2 for work that is worth twice the usual")
		}
		if fields["price_per_hour"].given() {
			d.fail(e.line, party.String()+" has both a price and a priority, which stands in for one", "keep one of the two")
		}
	}
	d.readShares(fields["max_rejected_share"], func(share float64, window workload.Window) {
		terms.Promises = append(terms.Promises, workload.Promise{Party: party, MaxRejectedShare: share, Window: window})
	})
	d.readEvictionTerms(fields, party, &terms.Eviction)
}

// readShares reads one share for the long run, or one for each of some windows. A share of all promises nothing.
func (d *document) readShares(e entry, add func(share float64, window workload.Window)) {
	promise := func(e entry, window workload.Window) {
		if share := d.share(e); share < 1 {
			add(share, window)
		}
	}
	if !e.given() || e.value.Kind != yaml.MappingNode {
		promise(e, workload.LongRun)
		return
	}
	windows := []string{string(workload.PerDay), string(workload.PerWeek), string(workload.PerMonth), string(workload.PerYear), string(workload.LongRun)}
	shares := d.fields(e, e.key+": {day: 20%, year: 5%}", windows...)
	for _, window := range windows {
		promise(shares[window], workload.Window(window))
	}
}

func (d *document) readHeadroom(e entry, nodes int) int {
	headroom := d.number(e, 0)
	if headroom != float64(int(headroom)) || headroom > 0 && headroom >= float64(nodes) {
		d.fail(e.line, fmt.Sprintf("headroom_nodes must be a whole number below the cluster's %d nodes", nodes), "write how many nodes may fail at once, as in headroom_nodes: 1")
	}
	return int(headroom)
}

// readFactors reads a season, and scales it to a mean of 1 so that arrivals_per_hour stays the mean.
func (d *document) readFactors(e entry, length int, meaning string) []float64 {
	if !e.given() {
		return nil
	}
	var factors []float64
	sum := 0.0
	for _, item := range d.list(e, e.key+": [1, 2, ...]") {
		factors = append(factors, parsed(d, item, notation.Number))
		sum += factors[len(factors)-1]
	}
	if len(factors) != length || slices.Max(factors) == 0 {
		d.fail(e.line, fmt.Sprintf("%s needs %d numbers, not all 0, and has %d", spelling.Quote(e.key), length, len(factors)), "give one for each "+meaning)
		return nil
	}
	for i := range factors {
		factors[i] = factors[i] / sum * float64(length)
	}
	return factors
}
