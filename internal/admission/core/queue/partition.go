package queue

import (
	"github.com/usher/usher/internal/admission/core/cluster"
)

// A partition is the pools that some requests compete for: those that their selector accepts, and that have
// each resource that they need. Partitions may overlap.
type partition struct {
	pools poolSet
}

// onlyPool is the partition of every request in a cluster of one pool.
var onlyPool = &partition{pools: "\x01"}

// A poolSet has a byte for each pool, which is 1 where the pool is in it.
type poolSet string

func (p *partition) overlaps(other *partition) bool {
	for i := range min(len(p.pools), len(other.pools)) {
		if p.pools[i]&other.pools[i] != 0 {
			return true
		}
	}
	return false
}

// partitions finds each request's, without a look at every pool for every shape.
type partitions struct {
	byNeed  map[need]*partition
	byPools map[poolSet]*partition
}

type need struct {
	selector  string
	resources uint64 // a bit for each
}

// mostNeeds bounds the memory. At that many, they are worked out again.
const mostNeeds = 10_000

// partitionOf returns a group's. Under a scheduler that picks its own nodes, the whole cluster is one.
func (q *Queue) partitionOf(g *group) *partition {
	pools := q.Fleet.Spec().Pools
	if g.partition != nil && len(g.partition.pools) == len(pools) {
		return g.partition
	}
	switch {
	case len(pools) == 1:
		g.partition = onlyPool
	case q.SeatsIgnored:
		g.partition = q.partitions.of(pools, &cluster.Request{})
	default:
		g.partition = q.partitions.of(pools, g.shape)
	}
	return g.partition
}

func (ps *partitions) of(pools []cluster.Pool, r *cluster.Request) *partition {
	key := needOf(r)
	known := ps.byNeed[key]
	if known != nil && len(known.pools) == len(pools) {
		return known
	}
	if ps.byNeed == nil || known != nil { // pools have been added, so all are out of date
		ps.byNeed, ps.byPools = map[need]*partition{}, map[poolSet]*partition{}
	}
	members := make([]byte, len(pools))
	for k := range r.SetCount() {
		set := r.Set(k)
		for i := range pools {
			if resourcesOf(set.Demand)&^resourcesOf(pools[i].Capacity) == 0 && set.Selector.Matches(pools[i].Labels) {
				members[i] = 1
			}
		}
	}
	p := ps.byPools[poolSet(members)]
	if p == nil {
		p = &partition{pools: poolSet(members)}
	}
	if len(ps.byNeed) >= mostNeeds {
		clear(ps.byNeed)
		clear(ps.byPools)
	}
	ps.byNeed[key], ps.byPools[p.pools] = p, p
	return p
}

func needOf(r *cluster.Request) need {
	if r.Sets != nil {
		return need{selector: string(r.AppendShape(nil)), resources: ^uint64(0)}
	}
	return need{r.Selector.String(), resourcesOf(r.Demand)}
}

func resourcesOf(v cluster.Vector) (bits uint64) {
	for j, amount := range v {
		if amount > 0 {
			bits |= 1 << j
		}
	}
	return bits
}
