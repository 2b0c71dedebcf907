// Package place keeps the state of the nodes and finds room on them without scanning them.
package place

import (
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// NodeID numbers nodes from 0, in the order in which they joined.
type NodeID int32

// None stands for no node.
const None NodeID = -1

// Seat is where one copy of a request runs.
type Seat struct {
	Node NodeID
	// Devices has a bit for each device that the copy uses, counted over the pool's
	// device resources in order.
	Devices uint64
}

// Fleet is the nodes of a cluster and what runs on each.
// Searches tidy its index, so even they must not run concurrently.
type Fleet struct {
	spec   *cluster.Spec
	rule   Rule
	find   finder // the rule's
	pools  []pool
	nodes  []node
	table  table
	names  []string // of the nodes that joined after the spec's
	gauges []gauge

	groups       []*group
	groupOfClass map[string]*group
	selections   selections
	fewLanes     []lane // scratch space for narrow

	allocations  allocations
	loads        map[NodeID]loadReport   // of the nodes that have had a load index
	spreadGroups map[string]*spreadGroup // of what runs, by name
	dead         []NodeID
	nodeChanges  int
	largest      cluster.Vector // the most of each resource that any node has
	undone       []*Placement   // to use again
	empty        *Fleet         // the same nodes with nothing on them, once that is needed
	// Sums over the open nodes.
	capacity, used cluster.Vector
	scratch, free  cluster.Vector
	// smallest is the least of each resource that any search has asked for. A node with less
	// room is parked outside the index, which in a full cluster spares most of its upkeep.
	smallest   cluster.Vector
	unparkings int
	// leastRoom is below 0 where an overfull node is to have room for nothing at all; see TolerateOverfull.
	leastRoom  cluster.Amount
	hasDevices bool
	// The mix, and the scratch space after it, serve LeastStranding alone.
	mix        mix
	candidates []NodeID
	prospects  []prospect
	partly     []cluster.Amount
	unwanted   part
}

type node struct {
	slot int32 // the node's place in its group
	pool int16
	// lane and level say where the index holds it; the level may be closed or parked instead.
	level int16
	lane  uint8
}

const (
	closed = -1
	parked = -2
)

// New returns an empty fleet that places by rule.
func New(spec *cluster.Spec, rule Rule) *Fleet {
	width := len(spec.Resources)
	f := &Fleet{
		spec: spec, rule: rule, find: rules[rule].find, pools: make([]pool, len(spec.Pools)), nodes: make([]node, 0, spec.Nodes()),
		capacity: make(cluster.Vector, width), used: make(cluster.Vector, width), scratch: make(cluster.Vector, width),
		table: newTable(spec.Nodes(), width), loads: map[NodeID]loadReport{}, groupOfClass: map[string]*group{},
		smallest: slices.Repeat(cluster.Vector{cluster.MaxAmount}, width), leastRoom: math.MinInt64,
	}
	slots := make([]int, len(spec.Pools)) // by group
	for i := range spec.Pools {
		f.pools[i] = f.newPool(&spec.Pools[i])
		slots[f.pools[i].number] += spec.Pools[i].Count
	}
	for i, g := range f.groups {
		f.reindex(g, slots[i])
	}
	f.surveyPools()
	for i := range spec.Pools {
		for range spec.Pools[i].Count {
			f.join(i)
		}
	}
	f.extend(&f.selections.all)
	return f
}

// AddNode adds an empty, open node to a pool.
func (f *Fleet) AddNode(pool int, name string) NodeID {
	f.names = append(f.names, name)
	id := f.join(pool)
	f.extend(&f.selections.all)
	return id
}

func (f *Fleet) join(poolIndex int) NodeID {
	p, id := &f.pools[poolIndex], NodeID(len(f.nodes))
	if len(p.ids) == p.index.slots {
		f.reindex(p.group, 2*len(p.ids))
	}
	f.nodes = append(f.nodes, node{pool: int16(poolIndex), slot: p.add(id), level: closed})
	for k := range f.gauges {
		f.gauges[k].byNode = append(f.gauges[k].byNode, 0)
	}
	if p.spec.LoadIndex > 0 {
		f.loads[id] = loadReport{}
	}
	f.empty = nil
	f.SetOpen(id, true)
	return id
}

// SetOpen lets a node take new requests, or stops it. What runs there keeps running.
func (f *Fleet) SetOpen(id NodeID, open bool) {
	if open != f.IsOpen(id) {
		f.nodeChanges++
		f.setOpen(id, open)
	}
}

// NodeChanges counts the times that a node has joined, opened or closed.
func (f *Fleet) NodeChanges() int { return f.nodeChanges }

func (f *Fleet) setOpen(id NodeID, open bool) {
	n := &f.nodes[id]
	p, sign := &f.pools[n.pool], cluster.Amount(1)
	if open {
		f.file(id)
	} else {
		if n.level != parked {
			p.index.remove(n)
		}
		n.level, sign = closed, -1
	}
	for j, amount := range f.Used(id) {
		f.used[j] += sign * min(amount, p.spec.Capacity[j])
		f.capacity[j] += sign * p.spec.Capacity[j]
	}
	f.recount(id)
}

// SetRule changes the placement rule.
func (f *Fleet) SetRule(rule Rule) {
	if rule == f.rule {
		return
	}
	f.rule, f.find, f.mix, f.empty = rule, rules[rule].find, mix{}, nil
	f.reindexAll()
	for _, a := range f.Allocations() {
		f.noteMix(a.Request, a.Seats, 1)
	}
}

func (f *Fleet) reindexAll() {
	for _, g := range f.groups {
		f.reindex(g, g.index.slots)
	}
}

func (f *Fleet) reindex(g *group, slots int) {
	g.index = newIndex(slots, len(f.spec.Resources))
	for _, id := range g.ids {
		if n := &f.nodes[id]; n.level != closed {
			f.file(id)
		}
	}
}

// Spec returns the cluster that the fleet started as, and any pools added since. See OpenNodes.
func (f *Fleet) Spec() *cluster.Spec { return f.spec }

// Len returns the number of nodes, open or not.
func (f *Fleet) Len() int { return len(f.nodes) }

// Name returns a node's name.
func (f *Fleet) Name(id NodeID) string {
	if late := int(id) - (len(f.nodes) - len(f.names)); late >= 0 {
		return f.names[late]
	}
	return f.Pool(id).NodeName(int(id - f.pools[f.nodes[id].pool].members[0]))
}

// Pool returns the pool of a node.
func (f *Fleet) Pool(id NodeID) *cluster.Pool { return f.pools[f.nodes[id].pool].spec }

// Used returns what is in use on a node. The caller must not change it.
func (f *Fleet) Used(id NodeID) cluster.Vector { return f.table.used(id) }

// Room returns, for each resource, the most that one copy could get on a node: what is
// free, or for devices the empty ones or else the largest share left on any one.
// On an overcommitted node it is no more than the host really has. The caller must not change it.
func (f *Fleet) Room(id NodeID) cluster.Vector { return f.table.room(id) }

// Free is Room for several copies together, which on an overcommitted node may have more than the host really has.
// It holds until the next call, and the caller must not change it.
func (f *Fleet) Free(id NodeID) cluster.Vector {
	p := &f.pools[f.nodes[id].pool]
	if p.physical == nil {
		return f.Room(id)
	}
	f.free = append(f.free[:0], f.Room(id)...)
	for j, used := range f.Used(id) {
		if p.physical[j] < p.capacity[j] {
			f.free[j] = p.capacity[j] - used
		}
	}
	return f.free
}

// Usage returns a node's utilisation: the largest share in use of any of its resources.
func (f *Fleet) Usage(id NodeID) float64 {
	if f.rule == MostUtilised && f.nodes[id].level >= 0 {
		return math.Float64frombits(uint64(f.table.row(id)[0])) // its score
	}
	usage, _ := f.pools[f.nodes[id].pool].usage(f.table.used(id))
	return usage
}

// TotalCapacity returns the sum over the open nodes. The caller must not change it.
func (f *Fleet) TotalCapacity() cluster.Vector { return f.capacity }

// TotalUsed returns the sum over the open nodes, one that is overfull counting as full. The caller must not change it.
func (f *Fleet) TotalUsed() cluster.Vector { return f.used }

// Fullness returns the largest share in use of any resource of the whole cluster.
func (f *Fleet) Fullness() float64 { return f.used.LargestShare(f.capacity) }
