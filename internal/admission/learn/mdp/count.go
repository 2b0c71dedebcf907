// Package mdp is the continuous-time decision process of Feldman et al., §2.2, with identical
// nodes folded together: its states, its optimal policy, and what any policy earns in it.
// It takes every lifetime to be exponential, with the type's mean.
package mdp

import (
	"fmt"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/fault"
)

// Limits on a scenario.
const (
	maxStates = 250_000
	maxTypes  = 64
)

const otherMethods = "use --method auto or --method threshold"

// A group is a run of nodes that placement cannot tell apart.
type group struct {
	pool  *cluster.Pool
	nodes int
}

func groupsOf(spec *cluster.Spec, placement place.Rule) []group {
	var groups []group
	for i := range spec.Pools {
		if pool := &spec.Pools[i]; policy.Folds(placement) {
			groups = append(groups, group{pool, pool.Count})
		} else {
			groups = append(groups, slices.Repeat([]group{{pool, 1}}, pool.Count)...)
		}
	}
	return groups
}

func arriving(s *workload.Scenario) []*workload.Type {
	var types []*workload.Type
	for i := range s.Types {
		if s.Types[i].ArrivalsPerHour > 0 {
			types = append(types, &s.Types[i])
		}
	}
	return types
}

// Count returns the number of states, without building them. Where that is over limit, or a state
// would need more than the copies of each type on each node, the error says so and names other methods.
func Count(s *workload.Scenario, placement place.Rule, limit int) (int, error) {
	types := arriving(s)
	if err := check(s, types, placement); err != nil {
		return 0, err
	}
	states := 1.0
	for _, g := range groupsOf(s.Cluster, placement) {
		// n nodes with m possible contents have C(n+m−1, n) states.
		contents := 0.0
		within := eachContents(g.pool, types, func([]int32) bool {
			if contents > 0 {
				states = states * (contents + float64(g.nodes)) / contents
			}
			contents++
			return states < float64(limit)+0.5
		})
		if !within {
			return 0, fault.Usage(fmt.Sprintf("this scenario has more than %d states, which is the limit for a table", limit), otherMethods)
		}
	}
	return int(states + 0.5), nil
}

func check(s *workload.Scenario, types []*workload.Type, placement place.Rule) error {
	switch {
	case len(types) == 0:
		return fault.Usage("no type has an arrival rate, so nothing would arrive", "give the types arrivals_per_hour and mean_lifetime")
	case len(types) > maxTypes:
		return fault.Usage(fmt.Sprintf("this scenario has %d types, and the limit for a table is %d", len(types), maxTypes), otherMethods)
	case !policy.Folds(placement) && placement != place.FirstFit && placement != place.RoundRobin:
		return fault.Usage("a table cannot follow "+placement.String()+" placement", "choose another placement, or "+otherMethods)
	case placement == place.RoundRobin && s.Cluster.Nodes() > 1:
		return fault.Usage("round-robin placement depends on the node last used, which a table does not record", "choose another placement, or "+otherMethods)
	}
	for _, t := range types {
		if t.Request.Count > 1 {
			return fault.Usage(fmt.Sprintf("type %q asks for several copies, and a table does not record which of them end together", t.Name()), otherMethods)
		}
		if t.Request.SpreadGroup != nil {
			return fault.Usage(fmt.Sprintf("type %q has a spread_group, which a table's model of placement does not follow", t.Name()), otherMethods)
		}
		for i := range s.Cluster.Pools {
			pool := &s.Cluster.Pools[i]
			isShare := func(j int) bool { return t.Request.Demand[j] > 0 && t.Request.Demand[j] < cluster.Unit }
			if pool.Accepts(&t.Request) && slices.ContainsFunc(pool.Devices, isShare) {
				return fault.Usage(fmt.Sprintf("type %q asks for a share of a device, and a table does not record which device holds what", t.Name()), otherMethods)
			}
		}
	}
	return nil
}

// eachContents visits all that one node of a pool can hold, the empty node first, for as long as
// visit returns true. It reports whether it came to the end.
func eachContents(pool *cluster.Pool, types []*workload.Type, visit func(copies []int32) bool) bool {
	taken := make([]cluster.Vector, len(types)) // nil where the pool does not accept the type
	for i, t := range types {
		if pool.Accepts(&t.Request) {
			taken[i] = slices.Clone(t.Request.Demand)
			for _, j := range pool.Devices {
				taken[i][j] = (taken[i][j] + cluster.Unit - 1) / cluster.Unit * cluster.Unit
			}
		}
	}
	copies, free := make([]int32, len(types)), slices.Clone(pool.Capacity)
	add := func(i int, more int32) {
		copies[i] += more
		for j, amount := range taken[i] {
			free[j] -= cluster.Amount(more) * amount
		}
	}
	// It counts as an odometer does, with a wheel for each type.
	for visit(copies) {
		i := 0
		for ; i < len(types) && (taken[i] == nil || !free.Covers(taken[i])); i++ {
			add(i, -copies[i])
		}
		if i == len(types) {
			return true
		}
		add(i, 1)
	}
	return false
}
