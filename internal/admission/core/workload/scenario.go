// Package workload describes demand, as a model (Scenario) or as a history (Trace),
// and draws arrivals from it.
package workload

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Scenario is a cluster and, optionally, a model of the demand on it.
type Scenario struct {
	Cluster *cluster.Spec
	Types   []Type
	Terms   Terms
	// Offers are as the file gave them. A copy with another load or size has none.
	Offers []Offer
}

// Type is a kind of request that arrives as a Poisson stream, one by one or in batches.
type Type struct {
	// Request is what each arrival asks for; Request.Type.Index is the place in Scenario.Types.
	Request         cluster.Request
	ArrivalsPerHour float64 // 0 where a cluster file gives only a price or a demand
	Lifetime        Lifetime
	// Overstatement is the mean of declared over true lifetime: 0 declares none, 1 the truth.
	Overstatement float64
	// Priced is false where the file gave no price, so that Request has its share of a node.
	Priced bool
	// MeanBatch is how many arrive together, on average; 0 means one by one.
	MeanBatch float64
	// ByHour (24, from midnight) and ByWeekday (7, from Monday) multiply the rate.
	// Each has a mean of 1, or is nil.
	ByHour, ByWeekday []float64
}

// Name returns the type's name.
func (t *Type) Name() string { return t.Request.Type.Text }

// Offered returns how many would run at once, on average, were none refused (Little's law).
func (t *Type) Offered() float64 { return t.ArrivalsPerHour * t.Lifetime.Mean.Hours() }

// WithLoad returns a copy whose arrival rates are multiplied by factor.
func (s *Scenario) WithLoad(factor float64) *Scenario {
	scaled := &Scenario{Cluster: s.Cluster, Types: slices.Clone(s.Types), Terms: s.Terms}
	for i := range scaled.Types {
		scaled.Types[i].ArrivalsPerHour *= factor
	}
	return scaled
}

// WithNodes returns a copy with about that many nodes (exactly, for one pool),
// and the arrival rates scaled along.
func (s *Scenario) WithNodes(nodes int) *Scenario {
	before := float64(s.Cluster.Nodes())
	spec := s.Cluster.Scaled(float64(nodes) / before)
	scaled := s.WithLoad(float64(spec.Nodes()) / before)
	scaled.Cluster = spec
	return scaled
}

// LoadFactor returns the offered load on the most loaded resource, and that resource:
//
//	max over j of  Σ_i λ_i [1/h] × mean_i [h] × demand_ij / capacity_j
//
// Source: Feldman et al., equation (6).
func (s *Scenario) LoadFactor() (load float64, resource int) {
	for j, capacity := range s.Cluster.Capacity() {
		offered := 0.0
		for i := range s.Types {
			t := &s.Types[i]
			offered += t.Offered() * float64(t.Request.Count) * t.Request.Demand[j].Float()
		}
		if capacity > 0 && offered/capacity.Float() > load {
			load, resource = offered/capacity.Float(), j
		}
	}
	return load, resource
}

// EventsPerHour returns the rate of arrivals and departures, were nothing rejected.
func EventsPerHour(types []Type) float64 {
	events := 0.0
	for i := range types {
		events += 2 * types[i].ArrivalsPerHour
	}
	return events
}
