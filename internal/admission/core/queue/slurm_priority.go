package queue

import (
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// priority returns Slurm's, without the site factor: the sum of each weight times its factor, rounded down.
func (s *slurmQueue) priority(now cluster.Millis, e *Entry) float64 {
	r, sum := e.Request, 0.0
	if r.QOS != nil {
		sum += s.QOSWeight * s.QOSFactors[r.QOS.Text]
	}
	if r.Partition != nil {
		sum += s.PartitionWeight * s.PartitionFactors[r.Partition.Text]
	}
	if s.AgeWeight > 0 {
		sum += s.AgeWeight * min(float64(now-e.Arrival)/float64(max(s.MaxAge, 1)), 1)
	}
	if s.FairShareWeight > 0 {
		sum += s.FairShareWeight * s.q.shares.FairTreeFactor(now, e.group.account)
	}
	if s.JobSizeWeight > 0 {
		sum += s.JobSizeWeight * s.sizeFactor(r)
	}
	if len(s.ResourceWeights) > 0 {
		sum += s.resourcePoints(e)
	}
	return math.Floor(sum)
}

// sizeFactor is the mean of a request's share of the nodes and of the processors.
func (s *slurmQueue) sizeFactor(r *cluster.Request) float64 {
	fleet := s.q.Fleet
	capacity := fleet.TotalCapacity()
	ofCPUs := r.ClusterShare(capacity)
	if j := slices.Index(fleet.Spec().Resources, "cpu"); j >= 0 && capacity[j] > 0 {
		ofCPUs = r.Demand[j].Float() * float64(r.Count) / capacity[j].Float()
	}
	ofNodes := ofCPUs // where one node stands for the whole machine
	if nodes := float64(fleet.Len()); nodes > 1 && r.Spread == cluster.ByNode {
		ofNodes = float64(r.Count) / nodes
	} else if nodes > 1 {
		ofNodes = math.Ceil(r.ClusterShare(capacity)*nodes) / nodes
	}
	factor := (ofNodes + ofCPUs) / 2
	if s.SmallRelativeToTime {
		factor = max(ofNodes, ofCPUs) / max(float64(slurmLimit(r))/float64(cluster.Minute), 1)
	}
	if s.FavorSmall {
		factor = 1 - factor
	}
	return min(max(factor, 0), 1)
}

// slurmLimit returns a request's time limit. Slurm plans with a year where there is none.
func slurmLimit(r *cluster.Request) cluster.Millis {
	const year = 365 * cluster.Day
	if r.DeclaredLifetime == 0 {
		return year
	}
	return min(r.DeclaredLifetime, year)
}

// resourcePoints weighs a request's share of each resource of its partition.
func (s *slurmQueue) resourcePoints(e *Entry) (points float64) {
	spec, p := s.q.Fleet.Spec(), s.q.partitionOf(e.group)
	for j, name := range spec.Resources {
		if s.ResourceWeights[name] == 0 || e.Request.Demand[j] == 0 {
			continue
		}
		capacity := 0.0
		for i := range spec.Pools {
			capacity += float64(p.pools[i]) * float64(spec.Pools[i].Count) * spec.Pools[i].Capacity[j].Float()
		}
		if capacity == 0 { // its nodes have joined one by one
			capacity = s.q.Fleet.TotalCapacity()[j].Float()
		}
		points += s.ResourceWeights[name] * min(e.Request.Demand[j].Float()*float64(e.Request.Count)/capacity, 1)
	}
	return points
}
