package export_test

import (
	"math"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/formats/export"
)

// A host is the other scheduler. It knows only what runs where, and works out each variable from
// the exported rule's words, with none of usher's bookkeeping.
type host struct {
	spec    *cluster.Spec
	rule    *export.Rule
	nodes   []hostNode
	running []place.Allocation
}

type hostNode struct {
	pool    *cluster.Pool
	used    cluster.Vector
	devices []cluster.Amount // in use on each; the tests have one kind
}

func newHost(spec *cluster.Spec, rule *export.Rule, running []place.Allocation) *host {
	h := &host{spec: spec, rule: rule}
	for i := range spec.Pools {
		for range spec.Pools[i].Count {
			n := hostNode{pool: &spec.Pools[i], used: make(cluster.Vector, len(spec.Resources))}
			for _, j := range n.pool.Devices {
				n.devices = make([]cluster.Amount, n.pool.Capacity[j]/cluster.Unit)
			}
			h.nodes = append(h.nodes, n)
		}
	}
	for _, r := range running {
		h.seat(r)
	}
	return h
}

func (h *host) seat(r place.Allocation) {
	h.running = append(h.running, r)
	for _, seat := range r.Seats {
		n := &h.nodes[seat.Node]
		for j, amount := range r.Request.Demand {
			n.used[j] += amount
		}
		for _, device := range seat.DeviceNumbers() {
			n.devices[device] += min(r.Request.Demand[n.pool.Devices[0]], cluster.Unit)
		}
	}
}

// variables returns just those that the rule declares, with just the keys that it lists.
func (h *host) variables(candidate place.Allocation) map[string]any {
	values := map[string]any{}
	for _, wantAfter := range []bool{false, true} {
		for _, v := range h.rule.Variables {
			if name, isAfter := strings.CutSuffix(v.Name, "_after"); isAfter == wantAfter {
				values[v.Name] = h.value(name, v, candidate.Request)
			}
		}
		if !wantAfter {
			h.seat(candidate)
		}
	}
	return values
}

func (h *host) value(name string, v export.Variable, r *cluster.Request) any {
	switch name {
	case "request_type":
		return r.Type.Text
	case "price_per_hour":
		return r.PricePerHour
	case "evictable":
		return r.Evictable
	case "copies":
		return float64(r.Count)
	case "declared_power":
		return math.Pow(r.DeclaredLifetime.Hours(), h.rule.StayExponent)
	case "fullness":
		fullness := 0.0
		for j := range h.spec.Resources {
			capacity, used := h.totals(j)
			fullness = max(fullness, used.Float()/capacity.Float())
		}
		return fullness
	case "node_usage":
		usages := slices.Repeat([]float64{1}, v.Length)
		for _, n := range h.nodes {
			usage := 0.0
			for j, capacity := range n.pool.Capacity {
				if capacity > 0 {
					usage = max(usage, n.used[j].Float()/capacity.Float())
				}
			}
			usages = append(usages, usage)
		}
		slices.Sort(usages)
		return usages[:v.Length]
	}
	values := map[string]float64{}
	for _, key := range v.Keys {
		values[key] = h.entry(name, key, r)
	}
	return values
}

func (h *host) entry(name, key string, r *cluster.Request) (sum float64) {
	switch j := slices.Index(h.spec.Resources, key); name {
	case "demand":
		return r.Demand[j].Float()
	case "capacity":
		capacity, _ := h.totals(j)
		return capacity.Float()
	case "free":
		capacity, used := h.totals(j)
		return (capacity - used).Float()
	case "running":
		for _, other := range h.running {
			if other.Request.Type.Text == key {
				sum++
			}
		}
	case "evictable_held":
		var held cluster.Amount
		for _, other := range h.running {
			if other.Request.Evictable {
				held += other.Request.Demand[j] * cluster.Amount(len(other.Seats))
			}
		}
		return held.Float()
	case "booked":
		for _, other := range h.running {
			sum += float64(len(other.Seats)) * other.Request.Demand[j].Float() * h.rule.LifetimeHours[other.Request.Type.Text]
		}
	case "slots":
		for _, n := range h.nodes {
			sum += float64(n.slots(h.spec.Resources, h.rule.Shapes[key]))
		}
	default:
		panic("no variable " + name)
	}
	return sum
}

func (h *host) totals(j int) (capacity, used cluster.Amount) {
	for _, n := range h.nodes {
		capacity, used = capacity+n.pool.Capacity[j], used+n.used[j]
	}
	return capacity, used
}

func (n *hostNode) slots(resources []string, shape map[string]float64) cluster.Amount {
	fewest := cluster.Amount(math.MaxInt64)
	for j, resource := range resources {
		amount, fit := cluster.Amount(math.Round(shape[resource]*float64(cluster.Unit))), cluster.Amount(0)
		switch {
		case amount == 0:
			continue
		case slices.Contains(n.pool.Devices, j):
			for _, used := range n.devices {
				fit += (cluster.Unit - used) / min(amount, cluster.Unit)
			}
			fit /= cluster.Amount(math.Ceil(amount.Float()))
		default:
			fit = (n.pool.Capacity[j] - n.used[j]) / amount
		}
		fewest = min(fewest, fit)
	}
	return fewest
}
