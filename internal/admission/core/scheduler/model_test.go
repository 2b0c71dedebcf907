package scheduler_test

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// A model is the placement rules written out naively: it scans every node for every copy,
// and shares no logic with the scheduler.
type model struct {
	nodes []*modelNode
	rule  place.Rule
	last  int
}

type modelNode struct {
	pool    *cluster.Pool
	closed  bool
	used    []cluster.Amount
	devices []modelDevice
}

type modelDevice struct {
	resource int
	used     cluster.Amount
}

// A wish is a request with its selector spelled out. It has no label where it accepts all.
type wish struct {
	cluster.Request
	label   string
	values  []string
	negated bool
}

func (w *wish) selects(label, operator string, values ...string) {
	w.label, w.values, w.negated = label, values, operator == "!="
	w.Selector, _ = cluster.ParseSelector(label + operator + strings.Join(values, "|"))
}

func emptyNode(pool *cluster.Pool) *modelNode {
	n := &modelNode{pool: pool, used: make([]cluster.Amount, len(pool.Capacity))}
	for _, resource := range pool.Devices {
		for range pool.Capacity[resource] / cluster.Unit {
			n.devices = append(n.devices, modelDevice{resource: resource})
		}
	}
	return n
}

func (n *modelNode) usage() float64 {
	usage := 0.0
	for j, capacity := range n.pool.Capacity {
		if capacity > 0 {
			usage = max(usage, float64(n.used[j])/float64(capacity))
		}
	}
	return usage
}

func (n *modelNode) accepts(w *wish) bool {
	return w.label == "" || slices.Contains(w.values, n.pool.Labels[w.label]) != w.negated
}

// seat returns the devices that demand would take, and whether it fits.
func (n *modelNode) seat(demand []cluster.Amount) (devices uint64, fits bool) {
	for j, amount := range demand {
		if n.used[j]+amount > n.pool.Capacity[j] {
			return 0, false
		}
	}
	for _, resource := range n.pool.Devices {
		for left := demand[resource]; left > 0; left -= cluster.Unit {
			fullest := -1
			for i, d := range n.devices {
				holds := d.used == 0 || d.used+demand[resource] <= cluster.Unit
				if d.resource == resource && holds && devices&(1<<i) == 0 && (fullest < 0 || d.used > n.devices[fullest].used) {
					fullest = i
				}
			}
			if fullest < 0 {
				return 0, false
			}
			devices |= 1 << fullest
		}
	}
	return devices, true
}

func (n *modelNode) change(devices uint64, demand []cluster.Amount, sign cluster.Amount) {
	for j, amount := range demand {
		n.used[j] += sign * amount
	}
	for i := range n.devices {
		if d := &n.devices[i]; devices&(1<<i) != 0 {
			d.used += sign * min(demand[d.resource], cluster.Unit)
		}
	}
}

// copies counts by seating one copy after another. The demand must not be nothing.
func (n *modelNode) copies(demand []cluster.Amount) int {
	devices, fits := n.seat(demand)
	if !fits {
		return 0
	}
	n.change(devices, demand, 1)
	defer n.change(devices, demand, -1)
	return 1 + n.copies(demand)
}

func (m *model) change(seats []place.Seat, demand []cluster.Amount, sign cluster.Amount) {
	for _, seat := range seats {
		m.nodes[seat.Node].change(seat.Devices, demand, sign)
	}
}

func (m *model) pick(w *wish, last int) place.Seat {
	best := place.Seat{Node: place.None}
	for id := range m.nodes {
		if m.rule == place.RoundRobin {
			id = (id + last + 1) % len(m.nodes)
		}
		n := m.nodes[id]
		devices, fits := n.seat(w.Demand)
		if fits && !n.closed && n.accepts(w) && (best.Node == place.None ||
			m.rule == place.MostUtilised && n.usage() > m.nodes[best.Node].usage() ||
			m.rule == place.LeastUtilised && n.usage() < m.nodes[best.Node].usage()) {
			best = place.Seat{Node: place.NodeID(id), Devices: devices}
		}
	}
	return best
}

// seats returns the seats of as many copies as find room.
func (m *model) seats(w *wish) []place.Seat {
	var seats []place.Seat
	for last := m.last; len(seats) < w.Count; {
		seat := m.pick(w, last)
		if seat.Node == place.None {
			break
		}
		m.change([]place.Seat{seat}, w.Demand, 1)
		seats, last = append(seats, seat), int(seat.Node)
	}
	m.change(seats, w.Demand, -1)
	return seats
}

func (m *model) slots(shape []cluster.Amount) int {
	slots := 0
	for _, n := range m.nodes {
		if !n.closed {
			slots += n.copies(shape)
		}
	}
	return slots
}

func (m *model) copiesWhenEmpty(w *wish) int {
	copies, byPool := 0, map[*cluster.Pool]int{}
	for _, n := range m.nodes {
		if _, known := byPool[n.pool]; !known && n.accepts(w) {
			byPool[n.pool] = cluster.MaxCount
			if slices.Max(w.Demand) > 0 {
				byPool[n.pool] = emptyNode(n.pool).copies(w.Demand)
			}
		}
		copies += byPool[n.pool]
	}
	return copies
}
