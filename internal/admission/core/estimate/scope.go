package estimate

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// mostScopes bounds the plans that are kept up. Requests that would need another are planned on the whole cluster.
const mostScopes = 32

// A scope is the pools that some requests can use, such as a partition. Each has a plan, in which its nodes count as one.
type scope struct {
	pools    []bool
	nodes    float64
	capacity []float64 // of its open nodes, by resource
	plan     *plan     // nil until it is needed
	version  int       // of the scopes that it is one of
	overlaps map[*scope]float64
}

// scopes are made again whenever a node opens or closes.
type scopes struct {
	all         []*scope // the first is the whole cluster
	openNodes   []int    // by pool
	nodeChanges int
	version     int
}

func (s *scopes) follow(fleet *place.Fleet) {
	if s.all != nil && s.nodeChanges == fleet.NodeChanges() && len(s.openNodes) == len(fleet.Spec().Pools) {
		return
	}
	*s = scopes{openNodes: make([]int, len(fleet.Spec().Pools)), nodeChanges: fleet.NodeChanges(), version: s.version + 1}
	for id := range place.NodeID(fleet.Len()) {
		if fleet.IsOpen(id) {
			s.openNodes[fleet.PoolIndex(id)]++
		}
	}
	s.add(fleet.Spec(), slices.Repeat([]bool{true}, len(s.openNodes)))
}

func (s *scopes) add(spec *cluster.Spec, pools []bool) *scope {
	made := &scope{pools: pools, capacity: make([]float64, len(spec.Resources)), version: s.version, overlaps: map[*scope]float64{}}
	for p, within := range pools {
		if within {
			made.nodes += float64(s.openNodes[p])
			for j, amount := range spec.Pools[p].Capacity {
				made.capacity[j] += amount.Float() * float64(s.openNodes[p])
			}
		}
	}
	s.all = append(s.all, made)
	return made
}

func (s *scopes) of(spec *cluster.Spec, k *kind) *scope {
	if k.scope != nil && k.scope.version == s.version {
		return k.scope
	}
	pools := make([]bool, len(spec.Pools))
	for p := range pools {
		pools[p] = spec.Pools[p].Accepts(k.request)
	}
	switch i := slices.IndexFunc(s.all, func(known *scope) bool { return slices.Equal(known.pools, pools) }); {
	case i >= 0:
		k.scope = s.all[i]
	case len(s.all) < mostScopes || !slices.Contains(pools, true):
		k.scope = s.add(spec, pools)
	default:
		k.scope = s.all[0]
	}
	return k.scope
}

// overlap returns the share of other's nodes that are also in a scope, and so of its requests' demand that falls there.
func (s *scopes) overlap(in, other *scope) float64 {
	if in == other {
		return 1
	}
	share, known := in.overlaps[other]
	if !known {
		for p, nodes := range s.openNodes {
			if nodes > 0 && in.pools[p] && other.pools[p] {
				share += float64(nodes) / other.nodes
			}
		}
		in.overlaps[other] = share
	}
	return share
}

// joined tells each plan of a request that it was made without. One that is no longer asked is dropped.
func (s *scopes) joined(w *waiter) {
	for _, in := range s.all {
		if p := in.plan; p != nil {
			p.newcomers = append(p.newcomers, w)
			if len(p.newcomers)*changesPerPlan > p.size {
				in.plan = nil
			}
		}
	}
}
