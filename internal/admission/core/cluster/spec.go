package cluster

import (
	"maps"
	"math"
	"math/bits"
	"slices"
	"strconv"
)

// Limits on a cluster, which the readers of users' files enforce.
const (
	MaxNodes     = 1_000_000
	MaxPools     = 2_000
	MaxResources = 32
	MaxDevices   = 64 // on one node, over all its device resources
)

// Spec describes a cluster. Nodes are numbered from 0 in the order of the pools.
type Spec struct {
	Resources []string
	Pools     []Pool
	// Site is nil where the operator has set no rules.
	Site *Site
}

// Pool is a group of identical nodes.
type Pool struct {
	Name     string
	Count    int
	Capacity Vector
	// Physical is what the host really has, where Capacity overcommits it, and otherwise nil. No one copy may need more.
	Physical Vector
	// Devices lists the resources, by index, that come as devices of one Unit each.
	Devices []int
	Labels  map[string]string
	// LoadIndex is how long a job takes on an idle node of the pool, over its time on a reference host. It is 0 where unknown.
	LoadIndex float64
	// NodeNames has Count names, or none for nodes called NAME-0, NAME-1 and so on.
	NodeNames []string
}

// NodeName returns the name of the pool's i-th node.
func (p *Pool) NodeName(i int) string {
	if i < len(p.NodeNames) {
		return p.NodeNames[i]
	}
	return p.Name + "-" + strconv.Itoa(i)
}

// Largest returns the most of each resource that one copy could get on an empty node.
func (p *Pool) Largest() Vector {
	if p.Physical != nil {
		return p.Physical
	}
	return p.Capacity
}

// Accepts reports whether an empty node of the pool can hold one copy of r, of any of its sets.
func (p *Pool) Accepts(r *Request) bool {
	if r.Sets != nil {
		return slices.ContainsFunc(r.Sets, func(set Set) bool { return p.Largest().Covers(set.Demand) && set.Selector.Matches(p.Labels) })
	}
	return p.Largest().Covers(r.Demand) && r.Selector.Matches(p.Labels)
}

// AppendSizeClass appends the same bytes for pools of like size: they have the same devices,
// and each of their capacities lies nearest to the same power of two.
func (p *Pool) AppendSizeClass(key []byte) []byte {
	for _, amount := range p.Capacity {
		key = append(key, byte(bits.Len64(uint64(amount.Float()*math.Sqrt2*(1<<24)))))
	}
	for _, j := range p.Devices {
		key = append(key, byte(j), byte(p.Capacity[j]/Unit))
	}
	return key
}

// Nodes returns the number of nodes.
func (s *Spec) Nodes() int {
	nodes := 0
	for i := range s.Pools {
		nodes += s.Pools[i].Count
	}
	return nodes
}

// Capacity returns the sum over all nodes.
func (s *Spec) Capacity() Vector {
	total := make(Vector, len(s.Resources))
	for _, pool := range s.Pools {
		for j, amount := range pool.Capacity {
			total[j] += amount * Amount(pool.Count)
		}
	}
	return total
}

// LargestNode returns, for each resource, the most that any one node has.
func (s *Spec) LargestNode() Vector {
	largest := make(Vector, len(s.Resources))
	for _, pool := range s.Pools {
		for j, amount := range pool.Capacity {
			largest[j] = max(largest[j], amount)
		}
	}
	return largest
}

// Scaled returns a copy with about factor times the nodes of each pool, and at least one.
func (s *Spec) Scaled(factor float64) *Spec {
	scaled := &Spec{Resources: s.Resources, Pools: slices.Clone(s.Pools), Site: s.Site}
	for i := range scaled.Pools {
		pool := &scaled.Pools[i]
		if count := max(int(float64(pool.Count)*factor+0.5), 1); count != pool.Count {
			pool.Count, pool.NodeNames = count, nil
		}
	}
	return scaled
}

// Like reports whether the nodes of two pools are the same, however many each has.
func (p *Pool) Like(other *Pool) bool {
	return p.Name == other.Name && slices.Equal(p.Capacity, other.Capacity) && slices.Equal(p.Devices, other.Devices) &&
		slices.Equal(p.Physical, other.Physical) && maps.Equal(p.Labels, other.Labels)
}

// IndexOf returns the place of the first pool that is Like that one, or -1.
func (s *Spec) IndexOf(pool *Pool) int {
	return slices.IndexFunc(s.Pools, func(p Pool) bool { return p.Like(pool) })
}
