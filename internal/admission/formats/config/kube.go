package config

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/spelling"
	"github.com/usher/usher/internal/textfile"
)

const (
	maxPriceRules = 10_000
	priceExample  = "prices: [{namespace: prod, price_per_hour: 2}]"
	allowExample  = "allow_price_annotation: [team-a, team-b]"
)

// Kube is what an operator tells `usher kube`. The nodes are the API server's.
type Kube struct {
	Prices []PriceRule
	// A pod may state its own price in every namespace if AnyOwnPrice, and else in those of OwnPriceIn.
	AnyOwnPrice bool
	OwnPriceIn  []string

	Resources []string // those that the demands of Types name, in their order
	Types     []workload.Type
	Terms     workload.Terms
	Site      *cluster.Site
}

// PriceRule prices the pods that meet all its conditions. One that is empty is met by all.
type PriceRule struct {
	Namespace, PriorityClass string
	Labels                   map[string]string
	// A pod pays PerHour, and PerUnitHour for each core, GiB or device that it requests.
	PerHour     float64
	PerUnitHour map[string]float64
}

// LoadKube reads the file at path. With no path, there are no prices and no terms.
func LoadKube(path string) (*Kube, error) {
	if path == "" {
		return &Kube{}, nil
	}
	file, err := textfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadKube(file)
}

// ReadKube is LoadKube for a file that is open.
func ReadKube(file *textfile.File) (*Kube, error) {
	data, err := readYAML(file.Name, file, "check that this is the file of prices and terms")
	if err != nil {
		return nil, err
	}
	root, err := parseYAML(file.Name, data, "write it as in "+priceExample)
	if err != nil {
		return nil, err
	}
	d, k := &document{file: file.Name}, &Kube{}
	for _, e := range d.mapping(root, priceExample) {
		switch spelling.Fold(e.key) {
		case "nodes":
			d.fail(e.line, "the nodes come from the API server", "take nodes: out of this file")
		case "apiversion":
			d.fail(e.line, "this is a Kubernetes object, not a file of prices and terms", "write it as in "+priceExample+"; a kubeconfig goes after --kubeconfig")
		}
	}
	fields := d.fields(root, priceExample, append([]string{"prices", "allow_price_annotation", "types", "customers", "headroom_nodes"}, siteKeys...)...)
	k.Prices = d.readPrices(fields["prices"])
	d.readKubeDemand(fields, k)
	k.Site = d.readSite(fields, nil)
	if allow := fields["allow_price_annotation"]; allow.given() {
		k.AnyOwnPrice, k.OwnPriceIn = d.readAllowed(allow)
	}
	if d.err != nil {
		return nil, d.err
	}
	return k, nil
}

// readKubeDemand reads the terms and the types, as for a cluster that is large enough for any of them.
func (d *document) readKubeDemand(fields map[string]entry, k *Kube) {
	for _, item := range d.list(fields["types"], typeExample) {
		own := d.fields(item, typeExample, typeKeys...)
		for _, key := range []string{"selector", "count", "customer", "priority_tier", "spread_group"} {
			if own[key].given() {
				d.fail(own[key].line, "a type has no "+key+" here, since each pod brings its own", "take it out")
			}
		}
		if own["evictable"].given() {
			d.fail(own["evictable"].line, "usher evicts no pod to make room", "take it out, and give such pods a low PriorityClass")
		}
		for _, amount := range d.mapping(own["demand"], "demand: "+amountExample) {
			if spelling.Index(k.Resources, amount.key) < 0 {
				k.Resources = append(k.Resources, amount.key)
			}
			if len(k.Resources) > cluster.MaxResources {
				d.fail(amount.line, "the types name over 32 resources", "name only those that run short")
				return
			}
		}
	}
	boundless := cluster.Pool{Count: cluster.MaxNodes, Capacity: slices.Repeat(cluster.Vector{cluster.MaxAmount}, len(k.Resources))}
	s := &workload.Scenario{Cluster: &cluster.Spec{Resources: k.Resources, Pools: []cluster.Pool{boundless}}}
	d.readTermsAndTypes(fields, s)
	k.Types, k.Terms = s.Types, s.Terms
}

func (d *document) readPrices(e entry) []PriceRule {
	items := d.list(e, priceExample)
	if len(items) > maxPriceRules {
		d.fail(items[maxPriceRules].line, "there are over 10,000 prices", "price by label or by priority class")
		return nil
	}
	var rules []PriceRule
	for i, item := range items {
		if i > 0 && rules[i-1].Namespace == "" && rules[i-1].PriorityClass == "" && len(rules[i-1].Labels) == 0 {
			d.fail(items[i-1].line, "this price is for every pod, so those after it would never apply", "move it to the end: the first that matches counts")
		}
		rules = append(rules, d.readPrice(item))
	}
	return rules
}

func (d *document) readPrice(item entry) PriceRule {
	fields := d.fields(item, priceExample, "namespace", "priority_class", "labels", "price_per_hour", "price_per_unit_hour")
	rule := PriceRule{
		Namespace: d.objectName(fields["namespace"]), PriorityClass: d.objectName(fields["priority_class"]), Labels: map[string]string{},
		PerHour: d.money(fields["price_per_hour"], 0), PerUnitHour: map[string]float64{},
	}
	for _, label := range d.mapping(fields["labels"], "labels: {tier: gold}") {
		rule.Labels[label.key] = d.text(label)
	}
	for _, rate := range d.mapping(fields["price_per_unit_hour"], "price_per_unit_hour: {cpu: 0.04, memory: 0.005}") {
		name := rate.key
		if !strings.Contains(name, "/") && !strings.HasPrefix(name, "hugepages-") {
			builtIn := []string{"cpu", "memory", "ephemeral-storage"}
			j := spelling.Index(builtIn, name)
			if j < 0 {
				d.fail(rate.line, "no pod can request "+spelling.Quote(name), "write cpu, memory, ephemeral-storage, or a full name such as nvidia.com/gpu")
				break
			}
			name = builtIn[j]
		}
		rule.PerUnitHour[name] = d.money(rate, 0)
	}
	if !fields["price_per_hour"].given() && len(rule.PerUnitHour) == 0 {
		d.fail(item.line, "this entry gives no price", "add price_per_hour or price_per_unit_hour")
	}
	return rule
}

// objectName reads the name of a Kubernetes object, and refuses one that none could have.
func (d *document) objectName(e entry) string {
	name := strings.ToLower(d.text(e))
	if e.given() && (name == "" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-.") != "") {
		d.fail(e.line, e.key+" must be one exact name, and "+spelling.Quote(name)+" is not", "give each name an entry of its own, or leave the key out to match all")
	}
	return name
}

func (d *document) readAllowed(e entry) (all bool, namespaces []string) {
	if e.value.Kind == yaml.SequenceNode {
		for _, item := range d.list(e, allowExample) {
			namespaces = append(namespaces, d.objectName(item))
		}
		return false, namespaces
	}
	switch strings.ToLower(d.text(e)) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
	default:
		d.fail(e.line, e.key+" must be true, false or a list of namespaces", "write it as in "+allowExample)
	}
	return false, nil
}
