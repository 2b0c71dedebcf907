package place

import (
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// StaleReport is the age at which a report of load counts as none.
const StaleReport = 15 * cluster.Second

// A loadReport is what a node's agent last said.
type loadReport struct {
	index float64 // 0 for none
	at    cluster.Millis
	usage float64 // the node's utilisation then
}

// ReportLoad takes a node's load index: how long a job would take there, over its time on an idle reference host.
func (f *Fleet) ReportLoad(now cluster.Millis, id NodeID, index float64) {
	f.loads[id] = loadReport{index, now, f.Usage(id)}
}

// LoadIndex returns a node's index by its agent or else by its pool, and 0 where neither gives one.
func (f *Fleet) LoadIndex(now cluster.Millis, id NodeID) float64 {
	return f.freshLoad(now, id, f.loads[id]).index
}

func (f *Fleet) freshLoad(now cluster.Millis, id NodeID, report loadReport) loadReport {
	if report.index == 0 || now-report.at >= StaleReport {
		return loadReport{index: f.Pool(id).LoadIndex}
	}
	return report
}

// FindFastest returns the node with room for one copy of r that would run it soonest,
// or None where no such node has a load index.
func (f *Fleet) FindFastest(now cluster.Millis, r *cluster.Request) NodeID {
	best, lowest := None, math.Inf(1)
	for id, report := range f.loads {
		load := f.freshLoad(now, id, report)
		if load.index == 0 || load.index > lowest || !f.Fits(id, r) {
			continue
		}
		// What was seated since the report is not in it; without this a burst would all go to one node.
		index := load.index * (1 + max(f.Usage(id)-load.usage, 0))
		if index < lowest || index == lowest && id < best {
			best, lowest = id, index
		}
	}
	return best
}
