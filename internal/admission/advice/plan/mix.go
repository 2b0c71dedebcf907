package plan

import (
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
)

// A mix has a count of nodes for each shape.
type mix []int

func (x mix) nodes() int {
	nodes := 0
	for _, count := range x {
		nodes += count
	}
	return nodes
}

// resized returns a mix of that many nodes, in x's proportions.
func (x mix) resized(nodes int) mix {
	resized, whole, passed, given := make(mix, len(x)), x.nodes(), 0, 0
	for i, count := range x {
		passed += count
		resized[i] = (passed*nodes+whole/2)/whole - given
		given += resized[i]
	}
	return resized
}

func (m *market) owned() mix {
	owned := make(mix, len(m.shapes))
	for i := range m.shapes {
		owned[i] = m.shapes[i].Pool.Count
	}
	return owned
}

// overrun is how far a run may exceed its part of the budget, rather than be scaled down or cut.
const overrun = 1.25

// shrink makes the model up to factor times smaller than the cluster, so far as each kind of request
// keeps enough nodes that pooling works much as it does in full size.
func (m *market) shrink(factor float64) {
	const fewestNodes, fewestHosts, hostsPerWidth = 32, 4, 6
	owned, largest := m.owned(), m.scenario.Cluster.LargestNode()
	factor = min(factor, float64(owned.nodes())/fewestNodes)
	for _, c := range m.classes {
		hosts := 0
		for i := range m.shapes {
			if m.shapes[i].Pool.Accepts(c.request) {
				hosts += owned[i]
			}
		}
		if width := float64(c.request.Count) * c.request.Demand.LargestShare(largest); hosts > 0 {
			factor = min(factor, float64(hosts)/max(fewestHosts, hostsPerWidth*width))
		}
	}
	if m.present = owned; factor > overrun {
		m.present = owned.resized(int(math.Ceil(float64(owned.nodes()) / factor)))
	}
	m.scale = float64(owned.nodes()) / float64(m.present.nodes())
	m.terms = m.scenario.Terms
	m.terms.HeadroomNodes = min(int(math.Round(float64(m.terms.HeadroomNodes)/m.scale)), m.present.nodes()-1)
	m.least, m.most = make(mix, len(owned)), make(mix, len(owned))
	for i := range m.shapes {
		s := &m.shapes[i]
		most := min(s.MaxCount, mostNodes(s.Pool.Capacity)/min(len(m.shapes), maxShapes))
		if s.MinCount > 0 {
			m.least[i] = max(int(math.Ceil(m.inModel(i, float64(s.MinCount))-1e-9)), 1)
		}
		if most > 0 {
			m.most[i] = max(int(m.inModel(i, float64(most))+1e-9), m.least[i])
		}
	}
}

// mostNodes returns how many nodes of that capacity a cluster may have.
func mostNodes(capacity cluster.Vector) int {
	return int(min(cluster.MaxTotal/max(slices.Max(capacity), 1), maxShapes*cluster.MaxNodes))
}

// inModel returns the model's count for a real one. They move together from the present counts.
func (m *market) inModel(shape int, count float64) float64 {
	return float64(m.present[shape]) + (count-float64(m.shapes[shape].Pool.Count))/m.scale
}

// realCounts is the inverse of inModel.
func (m *market) realCounts(x mix) mix {
	counts := make(mix, len(x))
	for i, count := range x {
		if count > 0 || m.present[i] == 0 {
			counts[i] = max(m.shapes[i].Pool.Count+int(math.Round(float64(count-m.present[i])*m.scale)), 0)
		}
		if s := &m.shapes[i]; m.scale > 1 && count >= m.least[i] && count <= m.most[i] {
			counts[i] = min(max(counts[i], s.MinCount), s.MaxCount)
		}
	}
	return counts
}

// allowed returns the mix nearest to x that keeps the bounds and has a node beyond the headroom.
func (m *market) allowed(x mix) mix {
	x = slices.Clone(x)
	for i := range x {
		x[i] = min(max(x[i], m.least[i]), m.most[i])
	}
	for i := range x {
		x[i] += min(max(m.terms.HeadroomNodes+1-x.nodes(), 0), m.most[i]-x[i])
	}
	return x
}

// spec returns the cluster that x is.
func (m *market) spec(x mix) *cluster.Spec {
	spec := &cluster.Spec{Resources: m.scenario.Cluster.Resources, Site: m.scenario.Cluster.Site}
	for i, count := range x {
		if pool := m.shapes[i].Pool; count > 0 {
			pool.Count, pool.NodeNames = count, nil
			spec.Pools = append(spec.Pools, pool)
		}
	}
	return spec
}

// model returns the scenario of x, with the model's share of the demand.
func (m *market) model(x mix) *workload.Scenario {
	s := m.scenario.WithLoad(1 / m.scale)
	s.Cluster, s.Terms = m.spec(x), m.terms
	return s
}

// holds returns about what share of the demand x could hold.
func (m *market) holds(x mix) float64 {
	holds := 0.0
	for i, count := range x {
		holds += float64(count) * m.shapes[i].size
	}
	return holds
}

// distance returns how much of the larger of two mixes differs from the other, by what they hold.
func (m *market) distance(x, y mix) float64 {
	apart := make(mix, len(x))
	for i := range apart {
		apart[i] = max(x[i]-y[i], y[i]-x[i])
	}
	return m.holds(apart) / max(m.holds(x), m.holds(y))
}
