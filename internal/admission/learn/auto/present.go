package auto

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/workload"
)

// A present is a copy of the open nodes, what runs on them and who waits. Copying holds up decisions,
// so it is kept flat, and its memory serves one training after another.
type present struct {
	spec    *cluster.Spec
	ids     []place.NodeID // in the spec's order
	usage   []float64      // by id
	running []started
	seats   []place.Seat       // of each running request in turn
	waiting []workload.Arrival // oldest first, with no lifetimes
}

type started struct {
	request *cluster.Request
	at      cluster.Millis
}

func (p *present) copyFrom(s *scheduler.Scheduler) {
	fleet := s.Fleet()
	p.spec, p.ids = fleet.OpenNodes()
	p.usage, p.running, p.seats = p.usage[:0], p.running[:0], p.seats[:0]
	for id := range fleet.Len() {
		p.usage = append(p.usage, fleet.Usage(place.NodeID(id)))
	}
	for _, r := range fleet.Allocations() {
		p.running, p.seats = append(p.running, started{r.Request, r.Start}), append(p.seats, r.Seats...)
	}
	p.waiting = p.waiting[:0]
	if s.Waiting() == 0 {
		return
	}
	for e := range s.Queue().Entries {
		p.waiting = append(p.waiting, workload.Arrival{At: e.Arrival, Request: e.Request})
	}
}

// backlog samples about share of those who wait, evenly by age. A longer queue than mostWaiting
// keeps a miniature full throughout a future just the same.
func (p *present) backlog(share float64) []workload.Arrival {
	const mostWaiting = 2000
	sample := make([]workload.Arrival, min(int(share*float64(len(p.waiting))+0.5), mostWaiting))
	for i := range sample {
		sample[i] = p.waiting[(2*i+1)*len(p.waiting)/(2*len(sample))]
	}
	return sample
}

// A miniature is the present on a sample of the nodes, so that tuning costs the same for a
// cluster of any size.
type miniature struct {
	*sample
	share   float64 // of the real cluster's nodes
	running []place.Allocation
}

// shrink keeps about share of the nodes, and what runs on them.
func (p *present) shrink(share float64) *miniature {
	m := &miniature{sample: p.sample(share)}
	m.share = float64(m.spec.Nodes()) / float64(p.spec.Nodes())
	all := p.seats
	for _, r := range p.running {
		var seats []place.Seat
		for _, seat := range all[:r.request.Count] {
			if seat.Node = m.ids[seat.Node]; seat.Node != place.None {
				seats = append(seats, seat)
			}
		}
		if all = all[r.request.Count:]; len(seats) == 0 {
			continue
		}
		if len(seats) < r.request.Count {
			part := *r.request
			part.Count, r.request = len(seats), &part
		}
		m.running = append(m.running, place.Allocation{Request: r.request, Seats: seats, Start: r.at})
	}
	return m
}
