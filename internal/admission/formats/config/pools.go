package config

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/ingest/csvtrace"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

const (
	poolExample   = "nodes: [{name: node, count: 8, capacity: {cpu: 32, memory: 64}}]"
	amountExample = "{cpu: 2, memory: 4}"
)

var poolKeys = []string{"name", "count", "names", "capacity", "overcommit", "devices", "labels", "load_index"}

func (d *document) readPools(nodes entry) *cluster.Spec {
	spec := &specBuilder{}
	lines := map[string]int{}
	for _, item := range d.list(nodes, poolExample) {
		pool := d.readPool(item, spec)
		if first, repeated := lines[pool.Name]; repeated {
			d.fail(item.line, fmt.Sprintf("the pool on line %d is called %q too", first, pool.Name), "give each pool its own name")
		}
		if d.err != nil {
			return nil
		}
		lines[pool.Name] = item.line
		d.check(entry{line: item.line}, spec.addPool(pool))
	}
	if len(spec.Pools) == 0 {
		d.fail(max(nodes.line, 1), "the file lists no nodes", "add a pool, as in "+poolExample)
	}
	d.checkNodeNames(spec.Pools, lines)
	return spec.finish()
}

func (d *document) readPool(item entry, spec *specBuilder) cluster.Pool {
	fields := d.fields(item, poolExample, slices.Concat(poolKeys, offerKeys)...)
	pool := cluster.Pool{Name: "node", Count: d.count(fields["count"], cluster.MaxNodes)}
	if names := fields["names"]; names.given() {
		d.nameNodes(&pool, names, fields["count"], cluster.MaxNodes-spec.nodes)
	}
	if name := fields["name"]; name.given() {
		pool.Name = d.text(name)
		d.check(name, checkNodeName(pool.Name))
	}
	pool.Capacity = d.amounts(fields["capacity"], units.Down, spec.resource)
	if !anyAboveZero(pool.Capacity) {
		d.fail(item.line, fmt.Sprintf("pool %q has no capacity", pool.Name), "add one, as in capacity: "+amountExample)
	}
	pool.Devices = d.readDevices(fields["devices"], spec.Resources, pool.Capacity)
	d.readOvercommit(&pool, fields["overcommit"], spec.Resources)
	if index := fields["load_index"]; index.given() {
		if pool.LoadIndex = d.number(index, 0); pool.LoadIndex <= 0 {
			d.fail(index.line, "load_index is not above 0", "write how long a job takes here, over its time on a reference host")
		}
	}
	for _, label := range d.mapping(fields["labels"], "labels: {zone: a}") {
		if pool.Labels == nil {
			pool.Labels = map[string]string{}
		}
		pool.Labels[label.key] = d.text(label)
	}
	return pool
}

func anyAboveZero(amounts cluster.Vector) bool {
	return slices.ContainsFunc(amounts, func(a cluster.Amount) bool { return a > 0 })
}

// amounts reads a mapping of resources, which index numbers. Its result may be short.
func (d *document) amounts(e entry, rounding units.Rounding, index func(string) (int, error)) cluster.Vector {
	var vector cluster.Vector
	seen := map[int]bool{}
	for _, item := range d.mapping(e, e.key+": "+amountExample) {
		if isNull(item.value) {
			d.fail(item.line, spelling.Quote(item.key)+" has no amount",
				"put a space after each colon and use decimal points, as in {cpu: 0.5}")
		}
		j, err := index(item.key)
		if d.check(entry{line: item.line}, err); seen[j] {
			d.fail(item.line, "resource "+spelling.Quote(item.key)+" is listed twice", "keep one of the two")
		}
		if d.err != nil {
			return nil
		}
		seen[j], vector = true, padded(vector, j+1)
		vector[j] = parsed(d, item, func(text string) (cluster.Amount, error) { return units.Amount(item.key, text, rounding) })
	}
	return vector
}

func (d *document) readDevices(e entry, resources []string, capacity cluster.Vector) []int {
	var devices []int
	var total cluster.Amount
	for _, item := range d.list(e, "devices: [gpu]") {
		name := d.text(item)
		switch j := spelling.Index(resources, name); {
		case j < 0 || j >= len(capacity) || capacity[j] == 0:
			d.fail(item.line, "device "+spelling.Quote(name)+" is not in this pool's capacity", "add it there, or check its spelling")
		case capacity[j]%cluster.Unit != 0:
			d.fail(item.line, fmt.Sprintf("%s %s is not a whole number of devices", capacity[j], name), "round the capacity, or drop it from devices")
		case !slices.Contains(devices, j):
			devices, total = append(devices, j), total+capacity[j]
		}
	}
	if total > cluster.MaxDevices*cluster.Unit {
		d.fail(e.line, fmt.Sprintf("a node has %s devices, above the limit of %d", total, cluster.MaxDevices), "drop a resource from devices to count it as a sum")
	}
	slices.Sort(devices)
	return devices
}

// checkNodeName refuses what would break a decisions file, where spaces separate nodes.
func checkNodeName(name string) error {
	const longest = 256
	if len(name) > longest {
		return fault.Usage(spelling.Quote(name)+" is too long to name nodes", "use 256 bytes at most")
	}
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }) {
		return fault.Usage(spelling.Quote(name)+" cannot name nodes", "use a name with no spaces, such as gpu-host")
	}
	return nil
}

// specBuilder collects pools within the limits of the cluster package.
type specBuilder struct {
	cluster.Spec
	nodes int
	total cluster.Vector
}

// resource returns the index of a resource, which it adds if new.
func (b *specBuilder) resource(name string) (int, error) {
	if j := spelling.Index(b.Resources, name); j >= 0 {
		return j, nil
	}
	if spelling.Fold(name) == "" || spelling.Index(csvtrace.Fields, name) >= 0 || strings.ContainsFunc(name, unicode.IsControl) {
		return 0, fault.Usage(spelling.Quote(name)+" cannot name a resource", "use a name other than "+spelling.List(csvtrace.Fields))
	}
	if len(b.Resources) == cluster.MaxResources {
		return 0, fault.Usage(fmt.Sprintf("there are over %d resources", cluster.MaxResources), "leave out those that are never scarce")
	}
	b.Resources = append(b.Resources, name)
	return len(b.Resources) - 1, nil
}

func (b *specBuilder) addPool(pool cluster.Pool) error {
	if len(b.Pools) == cluster.MaxPools {
		return fault.Usage(fmt.Sprintf("there are over %d kinds of node", cluster.MaxPools), "list like nodes as one pool with a count")
	}
	if b.nodes += pool.Count; b.nodes > cluster.MaxNodes {
		return fault.Usage(fmt.Sprintf("there are over %d nodes", cluster.MaxNodes), "model a part of the cluster")
	}
	b.total = padded(b.total, len(pool.Capacity))
	for j, amount := range pool.Capacity {
		if amount > (cluster.MaxTotal-b.total[j])/cluster.Amount(pool.Count) {
			return fault.Usage(fmt.Sprintf("the cluster has over %s %s", cluster.MaxTotal, b.Resources[j]), "count it in a larger unit")
		}
		b.total[j] += amount * cluster.Amount(pool.Count)
	}
	b.Pools = append(b.Pools, pool)
	return nil
}

func (b *specBuilder) finish() *cluster.Spec {
	for i := range b.Pools {
		padPool(&b.Pools[i], len(b.Resources))
	}
	return &b.Spec
}

func padded(vector cluster.Vector, length int) cluster.Vector {
	return append(vector, make(cluster.Vector, max(length-len(vector), 0))...)
}

func padPool(pool *cluster.Pool, resources int) {
	pool.Capacity = padded(pool.Capacity, resources)
	if pool.Physical != nil {
		pool.Physical = padded(pool.Physical, resources)
	}
}
