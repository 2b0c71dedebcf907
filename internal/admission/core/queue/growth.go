package queue

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
)

// BarsGrowth reports whether a running request, were it to need demand instead, would take room that is kept for one that waits.
func (l *Line) BarsGrowth(lease engine.Lease, demand cluster.Vector) bool {
	res := &l.reservation
	if !res.binds() || res.isLeaver(lease) {
		return false // the holder starts only once a leaver has gone
	}
	running := l.engine.Lookup(lease)
	growth := cluster.Request{Count: len(running.Seats), Demand: make(cluster.Vector, len(demand))}
	for j, amount := range demand {
		growth.Demand[j] = max(amount-running.Request.Demand[j], 0)
	}
	return !l.finder.leavesAlone(res, &growth, running.Seats)
}
