package service

import (
	"context"
	"fmt"
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
	"github.com/usher/usher/internal/admission/core/place"
)

// StaleReport is the age at which a report of load counts as none.
const StaleReport = 15 * cluster.Second

// A report is what a node's agent last said. Reports soon go stale, so the ledger does not keep them.
type report struct {
	index float64 // 0 for none
	at    cluster.Millis
	usage float64 // the node's utilisation then
}

func (r *report) freshIndex(now cluster.Millis) float64 {
	if now-r.at >= StaleReport {
		return 0
	}
	return r.index
}

// ReportLoad takes a node's load index: how long a job would take there, over its time on an idle reference host.
func (s *Service) ReportLoad(ctx context.Context, name string, index float64) error {
	const largest = 1e9
	if !(index > 0 && index <= largest) {
		return failure(Invalid, "the load index must be above 0 and at most %g", largest)
	}
	return tell(ctx, s, func(t *term) error {
		id, err := t.nodes.find(name)
		if err != nil {
			return err
		}
		if t.nodes.all[id].report.index == 0 {
			t.nodes.reporting = append(t.nodes.reporting, id)
		}
		t.nodes.all[id].report = report{index, t.now, t.real.Fleet().Usage(id)}
		return nil
	})
}

// seatFastest moves an admitted decision's seats to the nodes that will run it soonest, and returns
// the reason. A node with no fresh report is used only where none with one has room.
func (t *term) seatFastest(d *engine.Decision, usualReason string) string {
	fleet, r := t.real.Fleet(), d.Request
	first := t.fastestNode(r)
	if first == place.None {
		return usualReason + "; no node with room has a fresh report of its load"
	}
	// Equal copies fit in any order, so the seats that were found prove that these will be.
	for i := range d.Seats {
		id := t.fastestNode(r)
		if id == place.None {
			id = fleet.Find(r.Demand, r.Selector, t.real.LastNode())
		}
		d.Seats[i] = fleet.SeatOn(id, r.Demand)
		fleet.Add(d.Seats[i], r.Demand)
	}
	fleet.RemoveAll(d.Seats, r.Demand)
	n := &t.nodes.all[first]
	return fmt.Sprintf("admitted to %s, which will run it fastest, with a load index of %.3g", n.Name, n.report.index)
}

func (t *term) fastestNode(r *cluster.Request) place.NodeID {
	fleet, best, lowest := t.real.Fleet(), place.None, math.Inf(1)
	for _, id := range t.nodes.reporting {
		report := &t.nodes.all[id].report
		index := report.freshIndex(t.now)
		if index == 0 || index > lowest || !fleet.Fits(id, r) {
			continue
		}
		// What was seated since the report is not in it; without this a burst would all go to one node.
		index *= 1 + max(fleet.Usage(id)-report.usage, 0)
		if index < lowest || index == lowest && id < best {
			best, lowest = id, index
		}
	}
	return best
}
