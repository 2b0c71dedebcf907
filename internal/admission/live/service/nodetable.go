package service

import (
	"cmp"
	"maps"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/spelling"
)

// A nodeTable has what the engines do not keep of the nodes. Both engines number them alike.
// A removed node stays, closed, until the next term.
type nodeTable struct {
	all       []node // by place.NodeID
	ids       map[string]place.NodeID
	reporting []place.NodeID
}

type node struct {
	ledger.Node
	inFile bool // the cluster file has a node of this name
	copies int
	report report
}

func (n *nodeTable) find(name string) (place.NodeID, error) {
	if id, found := n.ids[name]; found && n.all[id].State != ledger.Removed {
		return id, nil
	}
	return place.None, failure(NotFound, "there is no node %s", spelling.Quote(name))
}

func (n *nodeTable) count(seats []place.Seat, change int) {
	for _, seat := range seats {
		n.all[seat.Node].copies += change
	}
}

func (n *nodeTable) stored(seats []place.Seat) []ledger.Seat {
	stored := make([]ledger.Seat, len(seats))
	for i, seat := range seats {
		stored[i] = ledger.Seat{Node: n.all[seat.Node].Name, Devices: seat.Devices}
	}
	return stored
}

// join puts a node in both engines, in the place of any other of its name.
func (t *term) join(record ledger.Node, pool cluster.Pool) place.NodeID {
	index := slices.IndexFunc(t.real.Fleet().Spec().Pools, func(p cluster.Pool) bool { return samePool(&p, &pool) })
	if index < 0 {
		index = t.real.AddPool(pool)
		t.twin.AddPool(pool)
	}
	joined := node{Node: record}
	if before, found := t.nodes.ids[record.Name]; found {
		joined.inFile = t.nodes.all[before].inFile
		t.applyNodeState(before, ledger.Removed)
	}
	id := t.real.AddNode(index, record.Name)
	t.twin.AddNode(index, record.Name)
	t.nodes.all, t.nodes.ids[record.Name] = append(t.nodes.all, joined), id
	t.applyNodeState(id, record.State)
	return id
}

func samePool(a, b *cluster.Pool) bool {
	return a.Name == b.Name && slices.Equal(a.Capacity, b.Capacity) && slices.Equal(a.Devices, b.Devices) && maps.Equal(a.Labels, b.Labels)
}

func (t *term) applyNodeState(id place.NodeID, state ledger.NodeState) {
	t.nodes.all[id].State = state
	t.real.SetOpen(id, state == ledger.Open)
	t.twin.SetOpen(id, state == ledger.Open)
}

func (t *term) setNodeState(id place.NodeID, state ledger.NodeState) {
	t.applyNodeState(id, state)
	t.writeNode(id)
}

func (t *term) writeNode(id place.NodeID) {
	n := t.nodes.all[id]
	record := &n.Node
	if n.State == ledger.Removed {
		if record = nil; n.inFile {
			record = &ledger.Node{Name: n.Name, State: ledger.Removed}
		}
	}
	t.nextPosition()
	put(&t.batch.nodes, n.Name, record)
}

// pool checks a shape, and returns it as the engine wants it.
func (c *catalog) pool(shape *ledger.Shape) (cluster.Pool, error) {
	const maxLabels = 256
	capacity, err := c.overlay(nil, shape.Capacity)
	pool := cluster.Pool{Name: shape.Pool, Capacity: capacity, Labels: shape.Labels}
	switch {
	case err != nil:
		return pool, err
	case slices.Max(capacity) == 0:
		return pool, failure(Invalid, "a node needs a capacity of %s", spelling.List(c.resources))
	case len(shape.Labels) > maxLabels:
		return pool, failure(Invalid, "a node may have %d labels at most", maxLabels)
	}
	for label, value := range shape.Labels {
		err = cmp.Or(err, checkText("label", label, maxTextBytes), checkText("label's value", value, maxTextBytes))
	}
	var devices cluster.Amount
	for _, name := range shape.Devices {
		j := spelling.Index(c.resources, name)
		if j < 0 || capacity[j] == 0 || capacity[j]%cluster.Unit != 0 || slices.Contains(pool.Devices, j) {
			return pool, failure(Invalid, "to come as devices, %s must be listed once and have a whole capacity above 0", spelling.Quote(name))
		}
		pool.Devices, devices = append(pool.Devices, j), devices+capacity[j]
	}
	if slices.Sort(pool.Devices); devices > cluster.MaxDevices*cluster.Unit {
		return pool, failure(Invalid, "a node may have %d devices at most", cluster.MaxDevices)
	}
	return pool, cmp.Or(err, checkText("pool", shape.Pool, MaxNameBytes))
}

// completed returns a shape in which the pool of that name, or the only pool, supplies what is left out.
func (t *term) completed(shape ledger.Shape) (ledger.Shape, error) {
	pools := t.real.Fleet().Spec().Pools
	i := slices.IndexFunc(pools, func(p cluster.Pool) bool { return p.Name == shape.Pool })
	if shape.Pool == "" && shape.Capacity == nil && len(t.options.Scenario.Cluster.Pools) == 1 {
		i = 0
	}
	if i < 0 {
		if shape.Capacity == nil {
			return shape, noSuchPool(shape.Pool, pools)
		}
		shape.Pool = cmp.Or(shape.Pool, "added")
		return shape, nil
	}
	like := &pools[i]
	if shape.Pool = like.Name; shape.Capacity == nil {
		shape.Capacity = t.catalog.named(like.Capacity)
	}
	if shape.Labels == nil {
		shape.Labels = like.Labels
	}
	if shape.Devices == nil {
		for _, j := range like.Devices {
			shape.Devices = append(shape.Devices, t.catalog.resources[j])
		}
	}
	return shape, nil
}

func noSuchPool(name string, pools []cluster.Pool) error {
	if name == "" {
		return failure(Invalid, "give the node's capacity, or the name of a pool whose nodes it is like")
	}
	var names []string
	for i := range pools {
		names = append(names, pools[i].Name)
	}
	return failure(Invalid, "there is no pool %s, and a new one needs a capacity; %s", spelling.Quote(name), spelling.Hint(names, name))
}
