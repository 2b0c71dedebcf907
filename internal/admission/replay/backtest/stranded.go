package backtest

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/numeric"
)

// These bound the cost of one measurement, whatever the size of the trace and the cluster.
const (
	recentRows   = 2048
	sampledRows  = 32
	sampledNodes = 512
)

// strandedShares returns, for each resource, the share of the capacity that is free but
// of no use to the requests that arrive:
//
//	Σ over nodes of  free × (share of the recent demand for the resource that does not fit the node)
//
// The sample depends on the period alone, so both sides of a comparison face the same one.
func strandedShares(fleet *place.Fleet, past []workload.Row, verdicts []cluster.Verdict, period int) []float64 {
	random := numeric.Seed(period).Random()
	width := len(fleet.Spec().Resources)
	var recent []*cluster.Request
	wanted := make([]float64, width)
	for range sampledRows {
		i := len(past) - 1 - random.IntN(min(len(past), recentRows))
		if verdicts[i] != cluster.TooLarge {
			for k := range past[i].Request.SetCount() {
				set := past[i].Request.Set(k)
				recent = append(recent, set)
				addTo(wanted, set.Demand, float64(set.Count))
			}
		}
	}

	stranded, misfits := make([]float64, width), make([]float64, width)
	stride := (fleet.Len() + sampledNodes - 1) / sampledNodes
	for first := 0; first < fleet.Len(); first += stride {
		standsFor := min(stride, fleet.Len()-first)
		id := place.NodeID(first + random.IntN(standsFor))
		clear(misfits)
		for _, r := range recent {
			if !fleet.Fits(id, r) {
				addTo(misfits, r.Demand, float64(r.Count))
			}
		}
		for j, used := range fleet.Used(id) {
			free := ratio(float64(fleet.Pool(id).Capacity[j]-used), float64(fleet.TotalCapacity()[j]))
			stranded[j] += float64(standsFor) * free * ratio(misfits[j], wanted[j])
		}
	}
	return stranded
}

func addTo(sums []float64, demand cluster.Vector, copies float64) {
	for j, amount := range demand {
		sums[j] += copies * float64(amount)
	}
}
