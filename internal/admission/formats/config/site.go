package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

const (
	maxShare           = 1e12
	maxWindows         = 1000
	othersExample      = "other_customers: {quota: {cpu: 64}}"
	maintenanceExample = "maintenance: [{from: 2027-03-01 08:00, to: 2027-03-01 18:00, pools: [gpu]}]"
)

var (
	// siteKeys stand at the top of the file. A customer has the ruleKeys, and a listed one also the treeKeys.
	siteKeys = []string{"other_customers", "usage_half_life", "usage_weights", "reservation_depth", "maintenance"}
	ruleKeys = []string{"share", "quota", "limit", "max_running"}
	treeKeys = []string{"parent", "users", "lend"}
)

// A siteReader reads the site's rules. Its spec is nil where the nodes are not known, so that no name can be checked.
type siteReader struct {
	*document
	spec *cluster.Spec
	site cluster.Site
	// The lines of the latest share that was a percentage, and that was not.
	percentLine, plainLine int
}

// readSite returns nil where the file sets no rules.
func (d *document) readSite(fields map[string]entry, spec *cluster.Spec) *cluster.Site {
	if d.err != nil {
		return nil
	}
	r := &siteReader{document: d, spec: spec}
	r.readTree(fields["customers"])
	if others := fields["other_customers"]; others.given() {
		r.site.Others = new(r.readRules(d.fields(others, othersExample, ruleKeys...)))
	}
	if e := fields["usage_half_life"]; e.given() {
		r.site.HalfLife = parsed(d, e, units.Duration)
		if r.site.HalfLife < cluster.Minute {
			d.fail(e.line, "usage_half_life is under a minute", "write it with its unit, as in usage_half_life: 7d")
		}
	}
	r.readWeights(fields["usage_weights"])
	if e := fields["reservation_depth"]; e.given() {
		r.site.ReservationDepth = r.wholeNumber(e, cluster.MaxReservationDepth)
	}
	r.readMaintenance(fields["maintenance"])
	if d.err != nil || reflect.ValueOf(r.site).IsZero() {
		return nil
	}
	return &r.site
}

func (r *siteReader) wholeNumber(e entry, most int) int {
	number := r.number(e, 0)
	if number < 1 || number > float64(most) || number != float64(int(number)) {
		r.fail(e.line, fmt.Sprintf("%s must be a whole number from 1 to %d", e.key, most), "correct it, or leave it out")
		return 0
	}
	return int(number)
}

// readTree lists the customers, each after its parent, unless none has any rule.
func (r *siteReader) readTree(e entry) {
	var customers []cluster.Customer
	places, parents, anyRule := map[string]int{}, map[string]entry{}, false
	for i, item := range r.list(e, customerExample) {
		fields := r.fields(item, customerExample, customerKeys...)
		c := r.readRules(fields)
		c.Name, c.Parent = r.text(fields["name"]), r.text(fields["parent"])
		customers, places[c.Name], parents[c.Name] = append(customers, c), i, fields["parent"]
		anyRule = anyRule || slices.ContainsFunc(slices.Concat(ruleKeys, treeKeys), func(key string) bool { return fields[key].given() })
	}
	depths := map[string]int{}
	for _, c := range customers {
		for at := c; at.Parent != "" && r.err == nil; at = customers[places[at.Parent]] {
			depths[c.Name]++
			if _, listed := places[at.Parent]; !listed {
				r.fail(parents[at.Name].line, "the parent "+spelling.Quote(at.Parent)+" is not among the customers",
					"list it, or "+spelling.Hint(slices.Sorted(maps.Keys(places)), at.Parent))
			} else if depths[c.Name] >= cluster.MaxCustomerDepth {
				r.fail(parents[c.Name].line, "the parents of "+spelling.Quote(c.Name)+" go in a circle, or over 16 deep", "leave out the parent of the topmost")
			}
		}
	}
	if anyRule {
		slices.SortStableFunc(customers, func(a, b cluster.Customer) int { return depths[a.Name] - depths[b.Name] })
		r.site.Customers = customers
	}
}

func (r *siteReader) readRules(fields map[string]entry) cluster.Customer {
	c := cluster.Customer{Share: r.readShare(fields["share"]), Quota: r.readAmounts(fields["quota"]), Limit: r.readAmounts(fields["limit"])}
	if e := fields["max_running"]; e.given() {
		c.MaxRunning = r.wholeNumber(e, 1_000_000_000)
	}
	for _, user := range r.mapping(fields["users"], "users: {ana: 2, ben: 1}") {
		if c.Users == nil {
			c.Users = map[string]float64{}
		}
		c.Users[user.key], r.site.SharedByUser = r.readShare(user), true
	}
	c.Lends = r.readLoan(fields["lend"], c.Quota)
	for _, name := range slices.Sorted(maps.Keys(c.Limit)) {
		if c.Limit[name] < c.Quota[name] {
			r.fail(fields["limit"].line, "the limit of "+name+" is below the quota", "raise the limit, which counts the quota and all that is borrowed")
		}
	}
	return c
}

// readShare takes a number or a percentage, which counts as that number. So the two cannot be mixed.
func (r *siteReader) readShare(e entry) float64 {
	if !e.given() {
		return 1
	}
	bare := *e.value
	number, isPercent := strings.CutSuffix(r.text(e), "%")
	bare.Value = number
	share := r.number(entry{e.key, e.line, &bare}, 1)
	if isPercent {
		r.percentLine = e.line
	} else if share > 0 {
		r.plainLine = e.line
	}
	if r.percentLine > 0 && r.plainLine > 0 {
		r.fail(e.line, fmt.Sprintf("line %d has a share as a percentage, and line %d has one as a number", r.percentLine, r.plainLine), "write them all alike")
	}
	if share > maxShare {
		r.fail(e.line, "a share is over 10¹²", "scale them all down, since only their ratios count")
	}
	r.site.Shared = true
	return share
}

// readLoan takes true for all of the quota, or amounts.
func (r *siteReader) readLoan(e entry, quota cluster.Amounts) cluster.Amounts {
	const fix = "write lend: true, or the most to lend, as in lend: {cpu: 16}"
	if !e.given() {
		return nil
	}
	lends := quota
	if e.value.Kind == yaml.MappingNode {
		lends = r.readAmounts(e)
	} else {
		var all bool
		if isNull(e.value) || e.value.Decode(&all) != nil {
			r.fail(e.line, "lend is neither true nor false", fix)
		}
		if !all {
			return nil
		}
	}
	if len(quota) == 0 {
		r.fail(e.line, "there is no quota to lend", "add one, as in quota: {cpu: 64}")
	}
	for _, name := range slices.Sorted(maps.Keys(lends)) {
		if lends[name] > quota[name] {
			r.fail(e.line, "it would lend more "+name+" than its quota", fix)
		}
	}
	return lends
}

// resource returns the cluster's own spelling of a resource.
func (r *siteReader) resource(name string) (string, error) {
	if r.spec == nil {
		return name, nil
	}
	if j := spelling.Index(r.spec.Resources, name); j >= 0 {
		return r.spec.Resources[j], nil
	}
	return "", fault.Usage("no pool has "+spelling.Quote(name), spelling.Hint(r.spec.Resources, name))
}

func (r *siteReader) readAmounts(e entry) cluster.Amounts {
	var names []string
	vector := r.amounts(e, units.Down, func(key string) (int, error) {
		name, err := r.resource(key)
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		return slices.Index(names, name), err
	})
	if len(vector) == 0 {
		return nil
	}
	amounts := cluster.Amounts{}
	for j, amount := range vector {
		amounts[names[j]] = amount
	}
	return amounts
}

func (r *siteReader) readWeights(e entry) {
	sum := 0.0
	for _, item := range r.mapping(e, "usage_weights: {cpu: 1, gpu: 16}") {
		name, err := r.resource(item.key)
		r.check(entry{line: item.line}, err)
		if r.site.Billing == nil {
			r.site.Billing = map[string]float64{}
		}
		r.site.Billing[name] = r.number(item, 0)
		sum += r.site.Billing[name]
	}
	if e.given() && (sum == 0 || sum > maxShare) {
		r.fail(e.line, "usage_weights must add up to more than 0, and at most 10¹²", "write them as in usage_weights: {cpu: 1, gpu: 16}")
	}
}

func (r *siteReader) readMaintenance(e entry) {
	items := r.list(e, maintenanceExample)
	if len(items) > maxWindows {
		r.fail(items[maxWindows].line, "there are over 1,000 times of maintenance", "take out those that have passed")
		return
	}
	var nodes, pools map[string]bool
	if len(items) > 0 && r.spec != nil {
		nodes, pools = namesIn(r.spec)
	}
	for _, item := range items {
		fields := r.fields(item, maintenanceExample, "name", "from", "to", "nodes", "pools", "drain")
		m := cluster.Maintenance{
			Name: r.text(fields["name"]), Drain: cluster.DefaultDrain,
			Nodes: r.readNames(fields["nodes"], nodes, "node"), Pools: r.readNames(fields["pools"], pools, "pool"),
		}
		m.From, m.To = r.readSpan(item.line, fields["from"], fields["to"])
		if drain := fields["drain"]; drain.given() {
			m.Drain = parsed(r.document, drain, units.Duration)
		}
		r.site.Maintenance = append(r.site.Maintenance, m)
	}
}

func namesIn(spec *cluster.Spec) (nodes, pools map[string]bool) {
	nodes, pools = map[string]bool{}, map[string]bool{}
	for i := range spec.Pools {
		pools[spec.Pools[i].Name] = true
		for k := range spec.Pools[i].Count {
			nodes[spec.Pools[i].NodeName(k)] = true
		}
	}
	return nodes, pools
}

// readNames takes a list or one name. An empty one is a fault, since it would stand for the whole cluster.
func (r *siteReader) readNames(e entry, known map[string]bool, noun string) (names []string) {
	if !e.given() {
		return nil
	}
	items := []entry{e}
	if e.value.Kind != yaml.ScalarNode {
		items = r.list(e, e.key+": [a, b]")
	}
	for _, item := range items {
		name := r.text(item)
		if r.err == nil && known != nil && !known[name] && name != "" {
			r.fail(item.line, "there is no "+noun+" "+spelling.Quote(name), spelling.Hint(slices.Sorted(maps.Keys(known)), name))
		}
		names = append(names, name)
	}
	if len(names) == 0 || slices.Contains(names, "") {
		r.fail(e.line, e.key+" lacks a name", "name some, or for the whole cluster leave it out")
	}
	return names
}

// readSpan reads two dates, or two times on the clock of a trace that has no dates.
func (r *siteReader) readSpan(line int, first, last entry) (from, to cluster.Millis) {
	if r.text(first) == "" || r.text(last) == "" {
		r.fail(line, "a maintenance needs both from and to", "write it as in "+maintenanceExample)
		return 0, 0
	}
	calendar, dates := &units.Calendar{}, 0
	instant := func(e entry) cluster.Millis {
		at, err := units.Duration(r.text(e))
		if err != nil {
			at, err = calendar.Instant(r.text(e))
			dates++
		}
		if err != nil {
			r.fail(e.line, e.key+" "+spelling.Quote(r.text(e))+" is no date, or could mean several",
				"write both times alike: as 2027-03-01 08:00, which is in UTC, or as 2027-03-01T08:00:00+01:00")
		}
		return at
	}
	from, to = instant(first), instant(last)
	if dates == 1 {
		r.fail(last.line, "one of from and to is a date, and the other is not", "write both as dates, or both as times since the trace's start")
	}
	if to <= from {
		r.fail(last.line, "the maintenance does not end after it begins", "make to later than from")
	}
	return from, to
}
