package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// CostExample shows how to give a node's cost.
const CostExample = "cost: {purchase: 9000, depreciation_years: 4, watts: 450, price_per_kwh: 0.2, upkeep_per_year: 300}"

// maxShapes bounds the shapes whose counts are searched or priced.
const maxShapes = 8

// A market is the shapes of node, the demand for them, and the smaller model that stands for both.
type market struct {
	scenario *workload.Scenario // in full size, at the load to plan for
	shapes   []shape
	classes  []class
	goal     Goal
	priced   bool
	costed   bool

	// scale is how many nodes each of the model's stands for.
	scale                float64
	present, least, most mix
	terms                workload.Terms // with the model's headroom
}

// A shape is a pool or an offer. Its counts are real ones.
type shape struct {
	workload.Offer
	// size is the share of the demand that one node holds, in the resource of which it holds least.
	size float64
}

func newMarket(problem Problem) (*market, error) {
	m := &market{scenario: problem.Scenario.WithLoad(problem.Load)}
	if trace := problem.Trace; trace == nil {
		m.classes = classesOfTypes(m.scenario.Types)
		m.priced = slices.ContainsFunc(m.scenario.Types, func(t workload.Type) bool { return t.Priced })
	} else if len(trace.Rows) < 2 || spanOf(trace) == 0 {
		return nil, fault.Usage("the trace covers no time, so it shows no demand to plan for", "give a history of some weeks")
	} else {
		m.classes, m.priced = classesOfTrace(trace, problem.Load), trace.Priced
	}
	if len(m.classes) == 0 {
		return nil, fault.Usage("no type has an arrival rate, so there is no demand to plan for",
			"give the types arrivals_per_hour and mean_lifetime, or name a trace and pass this file as --cluster")
	}
	offered := m.offered()
	for _, pool := range problem.Scenario.WithOffers().Pools {
		offer := workload.Offer{MaxCount: cluster.MaxNodes}
		if i := slices.IndexFunc(problem.Scenario.Offers, func(o workload.Offer) bool { return o.Pool.Name == pool.Name }); i >= 0 {
			offer = problem.Scenario.Offers[i]
		}
		offer.Pool, offer.CostPerHour = pool, cmp.Or(offer.CostPerHour, problem.CostPerHour)
		m.shapes = append(m.shapes, shape{offer, sizeOf(pool.Capacity, offered)})
		m.costed = m.costed || offer.CostPerHour != nil
	}
	switch terms := &m.scenario.Terms; {
	case m.costed && m.priced:
		m.goal = MostProfit
	case m.costed && len(terms.Promises)+len(terms.Penalties) > 0:
		m.goal = LeastCost
	default:
		m.goal = NoGoal
	}
	return m, m.check()
}

func sizeOf(capacity cluster.Vector, offered []float64) float64 {
	size := 1.0
	for j, amount := range capacity {
		if amount > 0 && offered[j] > 0 {
			size = min(size, amount.Float()/offered[j])
		}
	}
	return size
}

func (m *market) check() error {
	varying, most := 0, 0
	for i := range m.shapes {
		s := &m.shapes[i]
		if m.costed && s.CostPerHour == nil {
			return fault.Usage(spelling.Quote(s.Pool.Name)+" has no cost, though other nodes have",
				"give it cost: {per_hour: 1.5} or "+CostExample+", or add --cost-per-hour")
		}
		if most += s.MaxCount; s.MinCount < s.MaxCount {
			varying++
		}
	}
	switch {
	case m.goal == NoGoal:
		return nil
	case varying > maxShapes:
		return fault.Usage(fmt.Sprintf("%d shapes are free to vary, and a plan compares at most %d", varying, maxShapes),
			"list like nodes as one pool, or hold some at min_count equal to max_count")
	case most <= m.scenario.Terms.HeadroomNodes:
		return fault.Usage("max_count leaves no node to use", "raise it above 0, and above headroom_nodes")
	}
	return m.checkPromises()
}

// sparesEvictions reports whether auto sets the price of an eviction itself. It may then give up a little revenue
// to evict less, so revenue alone must not choose between it and admit-all.
func (m *market) sparesEvictions() bool {
	return len(m.terms.Eviction.Penalties) == 0 &&
		slices.ContainsFunc(m.classes, func(c class) bool { return c.request.Evictable }) &&
		slices.ContainsFunc(m.classes, func(c class) bool { return !c.request.Evictable })
}

// cost returns what the real nodes that x stands for cost an hour.
func (m *market) cost(x mix) float64 {
	cost := 0.0
	for i, count := range m.realCounts(x) {
		if perHour := m.shapes[i].CostPerHour; perHour != nil {
			cost += *perHour * float64(count)
		}
	}
	return cost
}

// objectives returns the series of what the goal makes of o: more is better.
func (m *market) objectives(o *outcome) []float64 {
	series, cost := o.net(), m.cost(o.mix)
	for i := range series {
		if series[i] -= cost; m.goal == LeastCost {
			series[i] -= o.revenues[i]
		}
	}
	return series
}
