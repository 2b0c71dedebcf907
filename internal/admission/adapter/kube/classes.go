package kube

import (
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/mirror"
)

const (
	// Beyond these, a new constraint is not modelled.
	maxClasses, maxConstraints, maxTraits, maxFilterBytes = cluster.MaxPools / 2, 4096, 65_536, 16 << 20
	// Beyond this many sizes of node, a new one is rounded down.
	maxExactSizes = 256

	classLabel, taintsLabel = "usher/class", "usher/taints"
	// anywhere is the selector of a pod whose constraint is not modelled at all.
	anywhere = "any"
	// unasked stands for a name or a value that no pod has asked for. None can really be this.
	unasked = "*"
)

// A class is the nodes that no pod so far can tell apart: they have the same allocatable and taints,
// and agree on each label that some pod has asked about. It is a pool to the service.
type class struct {
	pool   ledger.Shape
	name   string
	labels map[string]string
	taints []corev1.Taint
}

// classes sorts the nodes. Only accepts may be called from other goroutines.
type classes struct {
	resources *resources
	nodes     map[string]*node
	classOf   map[string]*class // by node
	changed   map[string]bool   // the nodes that the service has yet to hear of

	asked       map[trait]bool
	sizes       map[string]bool
	selectors   map[string]string // by a constraint's text, the selector that it gets
	filterBytes int
	made        int // classes, those with no node left too

	byPool  sync.Map // of *class
	filters sync.Map // of *filter, by selector
}

// A filter is a constraint with its verdict on each class so far.
type filter struct {
	constraint
	verdicts sync.Map
}

func newClasses() *classes {
	return &classes{
		nodes: map[string]*node{}, classOf: map[string]*class{}, changed: map[string]bool{},
		asked: map[trait]bool{}, sizes: map[string]bool{}, selectors: map[string]string{},
	}
}

func (cs *classes) set(n *node) {
	before := cs.nodes[n.Name]
	cs.nodes[n.Name] = n
	if cs.assign(n.Name, cs.classify(n)); before != nil && before.open != n.open {
		cs.changed[n.Name] = true
	}
}

func (cs *classes) remove(name string) {
	delete(cs.nodes, name)
	delete(cs.classOf, name)
	cs.changed[name] = true
}

func (cs *classes) assign(nodeName string, c *class) {
	first, known := cs.byPool.LoadOrStore(c.pool.Pool, c)
	if !known {
		cs.made++
	}
	if c = first.(*class); cs.classOf[nodeName] != c {
		cs.classOf[nodeName], cs.changed[nodeName] = c, true
	}
}

func (cs *classes) classify(n *node) *class {
	c := &class{name: unasked, labels: map[string]string{}, taints: n.taints}
	if cs.asked[trait{kind: hasName, value: n.Name}] {
		c.name = n.Name
	}
	for key, value := range n.Labels {
		if cs.asked[trait{hasValue, key, value}] || cs.asked[trait{kind: anyValue, key: key}] {
			c.labels[key] = value
		} else if cs.asked[trait{kind: hasKey, key: key}] {
			c.labels[key] = unasked
		}
	}
	taints := make([]string, len(n.taints))
	for i := range n.taints {
		taints[i] = n.taints[i].ToString()
	}
	capacity := cs.sizeOf(n)
	pool := digest(fmt.Sprint(capacity, c.name, c.labels, taints))
	c.pool = ledger.Shape{Pool: pool, Capacity: capacity, Labels: map[string]string{classLabel: pool}}
	if len(taints) > 0 {
		c.pool.Labels[taintsLabel] = fmt.Sprintf("%.1000s", strings.Join(taints, " "))
	}
	return c
}

// sizeOf returns a node's capacity. Where nearly every node differs a little, it rounds memory and storage
// down by at most a 32nd, so that the nodes still fall into few classes.
func (cs *classes) sizeOf(n *node) ledger.Amounts {
	const keptBits = 6
	capacity := cs.resources.counted(n.allocatable)
	if key := keyOf(capacity); cs.sizes[key] || len(cs.sizes) < maxExactSizes {
		cs.sizes[key] = true
		return capacity
	}
	capacity = maps.Clone(capacity)
	for name, amount := range capacity {
		if cut := bits.Len64(uint64(amount)) - keptBits; cut > 0 && units.IsSize(name) {
			capacity[name] = amount >> cut << cut
		}
	}
	return capacity
}

// selector returns the selector for a constraint, having split the classes that it tells apart.
// Where there would be too many, the selector accepts more nodes than the constraint does.
func (cs *classes) selector(c *constraint) string {
	if selector, known := cs.selectors[c.text]; known || c.text == "" {
		return selector
	}
	if len(cs.selectors) >= maxConstraints || cs.filterBytes >= maxFilterBytes {
		return anywhere
	}
	selector := c.text
	if cs.split(c.traits()) {
		cs.filters.Store(c.text, &filter{constraint: *c})
		cs.filterBytes += c.bytes
	} else {
		selector = cs.selector(new(newConstraint(nil, nil, c.tolerations)))
	}
	cs.selectors[c.text] = selector
	return selector
}

func (cs *classes) split(traits []trait) (done bool) {
	if traits = slices.DeleteFunc(traits, func(t trait) bool { return cs.asked[t] }); len(traits) == 0 {
		return true
	}
	if len(cs.asked)+len(traits) > maxTraits {
		return false
	}
	fresh := map[trait]bool{}
	for _, t := range traits {
		cs.asked[t], fresh[t] = true, true
	}
	moves, pools := map[string]*class{}, map[string]bool{}
	for name, n := range cs.nodes {
		c := cs.classOf[name]
		if hasAny(n, fresh) {
			c = cs.classify(n)
			moves[name] = c
		}
		pools[c.pool.Pool] = true
	}
	if len(pools) > maxClasses && len(moves) > 0 {
		maps.DeleteFunc(cs.asked, func(t trait, _ bool) bool { return fresh[t] })
		return false
	}
	for name, c := range moves {
		cs.assign(name, c)
	}
	return true
}

func hasAny(n *node, traits map[trait]bool) bool {
	for t := range n.traits {
		if traits[t] {
			return true
		}
	}
	return false
}

// accepts reports whether a pool meets a selector. An unknown one, such as from the history, counts as no constraint.
func (cs *classes) accepts(selector string, poolLabels map[string]string) bool {
	switch selector {
	case "":
		return poolLabels[taintsLabel] == ""
	case anywhere:
		return true
	}
	found, known := cs.filters.Load(selector)
	if !known {
		return cs.accepts("", poolLabels)
	}
	f, pool := found.(*filter), poolLabels[classLabel]
	if verdict, judged := f.verdicts.Load(pool); judged {
		return verdict.(bool)
	}
	if found, known = cs.byPool.Load(pool); !known {
		return false
	}
	c := found.(*class)
	verdict := f.accepts(c.name, c.labels, c.taints)
	f.verdicts.Store(pool, verdict)
	return verdict
}

// mirrored returns the named nodes for the service, in order.
func (cs *classes) mirrored(names []string) []mirror.Node {
	slices.Sort(names)
	nodes := make([]mirror.Node, len(names))
	for i, name := range names {
		nodes[i].Name = name
		if c := cs.classOf[name]; c != nil && len(c.pool.Capacity) > 0 {
			nodes[i].Shape, nodes[i].Open = &c.pool, cs.nodes[name].open
		}
	}
	return nodes
}

// isWorn reports whether the limit on classes is reached. Only a new controller forgets those that have no node left.
func (cs *classes) isWorn() bool { return cs.made >= maxClasses }
