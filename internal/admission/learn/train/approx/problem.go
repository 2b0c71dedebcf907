// Package approx is the approximate dynamic programming of Feldman et al., §3.2 to §3.4:
// basis functions, state aggregation, and a decision tree over either.
package approx

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/train/setup"
)

// The sets of features.
const (
	Counts        = "counts"
	Admissible    = "admissible"
	Usage         = "usage"
	LeastUtilised = "least-utilised"
)

// Limits that keep the cost of training, and the size of a rule, apart from the scenario's.
const (
	mostNodes     = 100
	mostCounted   = 48 // types with features of their own
	mostGauges    = 5
	mostResources = 4
)

// A problem is a scenario cut down to what training can afford, and the budget for it.
type problem struct {
	setup.Options
	scenario *workload.Scenario
	// scale is the real cluster's nodes over those of the scenario.
	scale        float64
	stayHours    float64
	discountRate float64 // −ln γ, per hour
	// arriving has the types that arrive and can fit, those that offer most load first.
	arriving []*workload.Type
	spent    atomic.Int64
}

func newProblem(s *workload.Scenario, o setup.Options) *problem {
	p := &problem{Options: o, scenario: s, scale: 1, stayHours: 1}
	if o.Discount > 0 {
		p.discountRate = -math.Log(o.Discount)
	}
	empty := place.New(s.Cluster, o.Placement)
	s = &workload.Scenario{Cluster: s.Cluster, Types: slices.Clone(s.Types), Terms: workload.Terms{Promises: s.Terms.Promises}}
	for i := range s.Types {
		if t := &s.Types[i]; !(t.Offered() > 0) || !empty.CouldHold(&t.Request) {
			t.ArrivalsPerHour = 0
		}
	}
	if workload.EventsPerHour(s.Types) == 0 {
		return p
	}
	p.stayHours = max(s.Stay(), 1).Hours()
	p.scenario = affordable(setup.WithoutBrief(s, s.Stay()), o.Budget/p.stayHours)
	p.scale = float64(s.Cluster.Nodes()) / float64(p.scenario.Cluster.Nodes())
	for i := range p.scenario.Types {
		if t := &p.scenario.Types[i]; t.ArrivalsPerHour > 0 {
			p.arriving = append(p.arriving, t)
		}
	}
	sortFalling(p.arriving, func(t *workload.Type) float64 { return t.Offered() * p.size(t) })
	return p
}

// affordable returns s on few enough nodes for the budget to cover many stays.
func affordable(s *workload.Scenario, budgetPerStayHour float64) *workload.Scenario {
	const (
		stays       = 1000
		fewestNodes = 8
	)
	nodes := float64(s.Cluster.Nodes())
	wanted := max(min(nodes*budgetPerStayHour/stays/workload.EventsPerHour(s.Types), mostNodes), fewestNodes)
	for i := range s.Types {
		if t := &s.Types[i]; t.ArrivalsPerHour > 0 {
			wanted = max(wanted, setup.RoomyNodes(s.Cluster.LargestNode(), &t.Request))
		}
	}
	if wanted >= nodes {
		return s
	}
	return s.WithNodes(int(math.Ceil(wanted)))
}

func sortFalling[T any](items []T, key func(T) float64) {
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(key(b), key(a)) })
}

// size is the share of the cluster that one request of the type takes.
func (p *problem) size(t *workload.Type) float64 {
	return float64(t.Request.Count) * t.Request.Demand.LargestShare(p.scenario.Cluster.Capacity())
}

func (p *problem) uses(features string) bool {
	return len(p.Features) == 0 || slices.Contains(p.Features, features)
}

func (p *problem) spend(events float64) {
	p.ReportSpent(float64(p.spent.Add(int64(events))))
}

// gauged returns the types whose slots are worth counting: the large ones that bring much revenue.
func (p *problem) gauged() []*workload.Type {
	types := slices.Clone(p.arriving)
	sortFalling(types, func(t *workload.Type) float64 { return t.Offered() * t.Request.RevenuePerHour() * p.size(t) })
	var distinct []*workload.Type
	for _, t := range types {
		alike := func(other *workload.Type) bool { return slices.Equal(other.Request.Demand, t.Request.Demand) }
		if len(distinct) < mostGauges && p.size(t) > 0 && !slices.ContainsFunc(distinct, alike) {
			distinct = append(distinct, t)
		}
	}
	return distinct
}

// scarce returns the most loaded resources, by index.
func (p *problem) scarce() []int {
	capacity := p.scenario.Cluster.Capacity()
	loads := make([]float64, len(capacity))
	var resources []int
	for j := range capacity {
		for _, t := range p.arriving {
			loads[j] += t.Offered() * float64(t.Request.Count) * float64(t.Request.Demand[j]) / float64(max(capacity[j], 1))
		}
		if loads[j] > 0 {
			resources = append(resources, j)
		}
	}
	sortFalling(resources, func(j int) float64 { return loads[j] })
	return resources[:min(len(resources), mostResources)]
}

// frame returns the Frame of a rule that reads those measures.
func (p *problem) frame(measures []policy.Measure) policy.Frame {
	f := policy.Frame{Placement: p.Placement, LifetimeHours: map[string]float64{}, Shapes: map[string]cluster.Vector{}}
	for _, t := range p.arriving {
		f.LifetimeHours[t.Name()] = t.Lifetime.Mean.Hours()
		if slices.Contains(measures, policy.Slots.Of(t.Name())) {
			f.Shapes[t.Name()] = t.Request.Demand
		}
	}
	return f
}

// rounded keeps a rule's numbers short enough to read.
func rounded(x float64) float64 {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 5, 64), 64)
	return short
}
