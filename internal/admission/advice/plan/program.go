package plan

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lp"
	"github.com/usher/usher/internal/fault"
)

// solve returns the real counts, as fractions, that are best where demand is a steady fluid:
//
//	maximise    Σ_i share_i × offered_i × revenue_i − Σ_k count_k × cost_k
//	subject to  Σ_i share_i × offered_i × demand_ij ≤ Σ_k count_k × capacity_kj,  and the promises
//
// It owns all that may be had, and gives each shape a class that fills its nodes and pays their
// cost: to admit that class is not to buy them. Only the shapes that are free go above their minimum.
func (m *market) solve(free func(shape int) bool) (counts []float64, feasible bool) {
	groups, hosts := m.hostGroups()
	resources, offered := len(m.scenario.Cluster.Resources), m.offered()
	// Each group of shapes has a row for each resource, which binds the classes that fit no others.
	column := func(amounts cluster.Vector, copies int, within func(group string) bool) []float64 {
		column := make([]float64, len(groups)*resources)
		for g, group := range groups {
			if within(group) {
				for j, amount := range amounts {
					column[g*resources+j] = amount.Float() * float64(copies)
				}
			}
		}
		return column
	}
	var classes []lp.Class
	for i, c := range m.classes {
		perHour := m.scenario.Terms.Penalty(c.request) * c.arrivalsPerHour / c.offered
		if m.priced {
			perHour += c.request.RevenuePerHour()
		}
		demand := column(c.request.Demand, c.request.Count, func(group string) bool { return includes(group, hosts[i]) })
		classes = append(classes, lp.Class{Offered: c.offered, RevenuePerHour: perHour, Demand: demand})
	}
	capacity := make([]float64, len(groups)*resources)
	for k := range m.shapes {
		s, most := &m.shapes[k], float64(m.shapes[k].MinCount)
		if free(k) {
			most = min(max(enoughNodes(s.Pool.Capacity, offered), most), float64(s.MaxCount))
		}
		node := column(s.Pool.Capacity, 1, func(group string) bool { return group[k] == hosting })
		for row, amount := range node {
			capacity[row] += most * amount
		}
		counts = append(counts, most)
		classes = append(classes, lp.Class{Offered: most - float64(s.MinCount), RevenuePerHour: *s.CostPerHour, Demand: node})
	}
	solution := lp.SolveAbove(capacity, classes, lp.Floors(m.scenario.Terms.Promises, len(m.classes), func(i int) (*cluster.Request, float64) {
		return m.classes[i].request, m.classes[i].arrivalsPerHour
	}))
	for k := range counts {
		unbought := len(m.classes) + k
		counts[k] -= solution.Share[unbought] * classes[unbought].Offered
	}
	return counts, !solution.Infeasible
}

// enoughNodes returns how many nodes hold all the demand for each resource that they have.
func enoughNodes(capacity cluster.Vector, offered []float64) float64 {
	nodes := 0.0
	for j, amount := range capacity {
		if amount > 0 {
			nodes = max(nodes, offered[j]/amount.Float())
		}
	}
	return nodes + 1
}

// A group of shapes is a string with a byte for each, which is hosting for its members.
const hosting = 1

func includes(group, other string) bool {
	for k := range len(group) {
		if other[k] > group[k] {
			return false
		}
	}
	return true
}

// hostGroups returns the group that can host each class, and the groups that get rows:
// all the shapes, none, and those that most demand depends on.
func (m *market) hostGroups() (groups, hosts []string) {
	const mostGroups = 8
	revenueOf, group := map[string]float64{}, make([]byte, len(m.shapes))
	for _, c := range m.classes {
		for k := range m.shapes {
			if group[k] = 0; m.shapes[k].Pool.Accepts(c.request) {
				group[k] = hosting
			}
		}
		hosts = append(hosts, string(group))
		revenueOf[string(group)] += c.offered * c.request.RevenuePerHour()
	}
	for _, member := range []byte{0, hosting} {
		revenueOf[string(slices.Repeat([]byte{member}, len(group)))] = math.Inf(1)
	}
	groups = slices.SortedFunc(maps.Keys(revenueOf), func(a, b string) int {
		return cmp.Or(cmp.Compare(revenueOf[b], revenueOf[a]), cmp.Compare(a, b))
	})
	return groups[:min(len(groups), mostGroups)], hosts
}

func anyShape(int) bool { return true }

func (m *market) checkPromises() error {
	if _, feasible := m.solve(anyShape); !feasible {
		return fault.Usage("no cluster of these shapes, within their max_count, can keep the promises",
			"raise max_count or max_rejected_share, or offer a shape that every promised request fits")
	}
	return nil
}

// starts returns where a search begins: the program's optimum, the present cluster, and the
// optimum with each shape alone, since the program cannot see how well a shape packs.
func (m *market) starts() []mix {
	solved := func(free func(int) bool) mix {
		counts, _ := m.solve(free)
		x := make(mix, len(counts))
		for i, count := range counts {
			if count > 1e-6 {
				x[i] = int(math.Ceil(m.inModel(i, count) - 1e-6))
			}
		}
		x[slices.Index(x, slices.Max(x))] += m.terms.HeadroomNodes
		return m.allowed(x)
	}
	starts := []mix{solved(anyShape), m.allowed(m.present)}
	for _, i := range m.varying() {
		starts = append(starts, solved(func(k int) bool { return k == i }))
	}
	return append(starts, m.withRoomForGangs(starts[0])...)
}

func (m *market) varying() []int {
	var varying []int
	for i := range m.shapes {
		if m.least[i] < m.most[i] {
			varying = append(varying, i)
		}
	}
	return varying
}
