// Package model is a Slurm cluster in usher's terms, and what usher works out from that: each job's factor, what the factors
// would change, and when a job will start. It calls nothing, and time is an input.
package model

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/adapter/slurm/commands"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/scontrol"
)

// Site is all that Slurm says of a cluster, but for its jobs. It is never changed once it is in use.
type Site struct {
	Config commands.Config
	// Settings has read the configuration, the partitions and, where there is accounting, the QOS and the shares.
	Settings *scontrol.Settings

	Nodes        []scontrol.Node
	Partitions   map[string]commands.Partition
	Reservations []commands.Reservation
}

// Resources are those that usher counts. Slurm enforces the rest.
var Resources = []string{"cpu", "memory", "gpu"}

const (
	cpu = iota
	memory
	gpu
)

const mebibyte = cluster.Unit / 1024

// Capacity returns what a node has of each of the Resources.
func Capacity(n *scontrol.Node) cluster.Vector {
	return cluster.Vector{
		cpu: cluster.Amount(n.CPUs) * cluster.Unit, memory: cluster.Amount(n.MemoryMiB) * mebibyte, gpu: cluster.Amount(n.GPUs) * cluster.Unit,
	}
}

// Labels returns what a selector can ask of a node. Each value is a list with spaces.
func Labels(n *scontrol.Node) map[string]string {
	labels := map[string]string{partitionLabel: n.Partitions, modelLabel: n.GPUModels, featuresLabel: n.Features}
	maps.DeleteFunc(labels, func(_, value string) bool { return value == "" })
	return labels
}

// Spec returns the nodes that keep accepts, in pools of identical ones. Without keep it has them all.
func (s *Site) Spec(keep func(*scontrol.Node) bool) *cluster.Spec {
	spec, places := &cluster.Spec{Resources: Resources}, map[scontrol.Node]int{}
	for i := range s.Nodes {
		n := &s.Nodes[i]
		if keep != nil && !keep(n) {
			continue
		}
		shape := *n
		shape.Name, shape.Open = "", true
		place, known := places[shape]
		if !known {
			place, places[shape] = len(spec.Pools), len(spec.Pools)
			spec.Pools = append(spec.Pools, cluster.Pool{Name: "pool" + strconv.Itoa(place), Capacity: Capacity(n), Labels: Labels(n)})
		}
		pool := &spec.Pools[place]
		pool.Count, pool.NodeNames = pool.Count+1, append(pool.NodeNames, n.Name)
	}
	return spec
}

// WholeNodeReservations leaves out those that hold a few cores of their nodes, where other jobs go on running.
func (s *Site) WholeNodeReservations() []commands.Reservation {
	cpus := make(map[string]int64, len(s.Nodes))
	for i := range s.Nodes {
		cpus[s.Nodes[i].Name] = int64(s.Nodes[i].CPUs)
	}
	return slices.DeleteFunc(slices.Clone(s.Reservations), func(r commands.Reservation) bool {
		var total int64
		for _, name := range r.Nodes {
			total += cpus[name]
		}
		return 2*r.CPUs < total
	})
}

// Closed returns the nodes on which no ordinary job can start now: those that are down, drained or reserved, and those whose
// partitions are all down.
func (s *Site) Closed(now cluster.Millis) map[string]bool {
	closed := map[string]bool{}
	for i := range s.Nodes {
		n := &s.Nodes[i]
		if !n.Open || !slices.ContainsFunc(strings.Fields(n.Partitions), func(name string) bool { return s.Partitions[name].Up }) {
			closed[n.Name] = true
		}
	}
	for _, r := range s.WholeNodeReservations() {
		for _, name := range r.Nodes {
			if r.From <= now && now < r.To {
				closed[name] = true
			}
		}
	}
	return closed
}

// MaxCap leaves room in Slurm's 32 bits for the rest of a priority.
const MaxCap = 1_000_000_000

// DefaultCap returns the largest factor that usher sets unless told, and what bounds it.
//
// It is as much as the site's weights for age, fair share and size together, so that those still count.
// And it is less than the least step between two partitions or two QOS, so that it alone lifts no job over such a step.
// Where a step is more than those weights can make up, the cap keeps it so.
func (s *Site) DefaultCap() (limit int64, why string) {
	const withoutWeights = 10_000
	slurm := s.Settings.Scheduler()
	others := slurm.AgeWeight + slurm.FairShareWeight + slurm.JobSizeWeight
	most, why := others, "the sum of the weights for age, fair share and job size"
	if most == 0 {
		most, why = withoutWeights, "no other weight is set"
	}
	for _, kind := range []struct {
		name    string
		weight  float64
		factors map[string]float64
	}{{"partitions", slurm.PartitionWeight, slurm.PartitionFactors}, {"QOS", slurm.QOSWeight, slurm.QOSFactors}} {
		steps := slices.Compact(slices.Sorted(maps.Values(kind.factors)))
		for i := 1; i < len(steps) && kind.weight > 0; i++ {
			// Slurm rounds a priority down, and breaks a tie by age.
			room, what := math.Floor(kind.weight*(steps[i]-steps[i-1])), "the least step"
			if others > 0 && room > others {
				room, what = room-others, "what age, fair share and job size leave of a step"
			}
			if room-1 < most {
				most, why = room-1, "just under "+what+" between the priorities of two "+kind.name
			}
		}
	}
	return int64(min(max(most, 0), MaxCap)), why
}

// PoolName names a node's pool after its first partition.
func PoolName(n *scontrol.Node) string {
	name, _, _ := strings.Cut(n.Partitions, " ")
	return name
}
