// Package schedulertest lets a test put requests to a real scheduler one at a time, and read each answer.
package schedulertest

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/terms"
)

// Driver is a scheduler that remembers its latest answer.
type Driver struct {
	*scheduler.Scheduler
	latest  Answer
	evicted []place.AllocationID
}

// Answer is what a request of one set was told at its arrival.
type Answer struct {
	Verdict    cluster.Verdict
	Allocation place.AllocationID // place.NoAllocation unless it started
	Seats      []place.Seat
	Why        string
	Evicted    []place.AllocationID
}

// New returns a driver of an empty cluster. The keeper, whose terms are enforced, may be nil.
func New(spec *cluster.Spec, p policy.Policy, keeper *terms.Keeper) *Driver {
	d := &Driver{}
	d.Scheduler = scheduler.New(scheduler.Config{Cluster: spec, Policy: p, Terms: keeper, Listener: d})
	return d
}

// Ask submits r and returns the answer.
func (d *Driver) Ask(now cluster.Millis, r *cluster.Request) Answer {
	d.evicted = nil
	d.Submit(now, r, 0)
	return d.latest
}

// Occupy seats one copy of r on a node at time 0, without asking.
func (d *Driver) Occupy(node place.NodeID, r *cluster.Request) place.AllocationID {
	return d.Adopt(0, place.Allocation{Request: r, Seats: []place.Seat{d.Fleet().SeatOn(node, r.Demand)}}, 0)
}

// Notify implements scheduler.Listener.
func (d *Driver) Notify(e *scheduler.Event) {
	if e.Kind == scheduler.Evicted {
		d.evicted = append(d.evicted, e.Allocation)
	}
	if e.AtArrival {
		d.latest = Answer{e.Verdict, e.Allocation, slices.Clone(e.Seats), e.Explain(), d.evicted}
	}
}
