package scheduler

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/queue"
)

// Listener consumes events. It may read the scheduler and command others, but must not command this one.
type Listener interface {
	Notify(e *Event)
}

// Kind says what has happened to a request.
type Kind uint8

// The kinds. A request that is submitted is first Queued, or else at once Started or Rejected.
const (
	Queued    Kind = iota // it waits
	Started               // there is one for each of its sets
	Rejected              // at arrival, or when its patience ended
	Cancelled             // it was called off while it waited
	Adopted               // it was running already, so nothing was decided
	Resized
	Moved   // by another scheduler, which may also have changed its size
	Ended   // its seats are about to be freed
	Evicted // likewise, for a request that is about to start or grow; there is one for each of its sets
)

// Event is a step in a request's life. It and its seats hold until Notify returns.
type Event struct {
	Kind Kind
	At   cluster.Millis
	// Request is what runs, which is one set, or else all that was asked for.
	Request *cluster.Request

	// These are set up to the verdict: for Queued, Started, Rejected and Cancelled. Adopted has a Ticket too.
	Ticket    int64
	Arrival   cluster.Millis
	AtArrival bool // it has not waited in the queue
	Unasked   bool // another scheduler started it, so no policy was asked
	Verdict   cluster.Verdict
	Set       int
	Whole     *cluster.Request // with all its sets
	Waiting   *queue.Entry     // for Queued, the handle for later commands

	// These are set from the start on.
	Allocation place.AllocationID
	Seats      []place.Seat
	Start      cluster.Millis
	Before     place.Allocation // for Resized and Moved
	By         Evictor          // for Evicted, which also has Set

	scheduler *Scheduler
	reason    string // once it has been asked for
}

// IsLastSet reports whether no event follows for other sets of the request.
func (e *Event) IsLastSet() bool { return e.Kind != Started || e.Set == e.Whole.SetCount()-1 }

// Evicts returns the allocations that would be evicted for the Started event of a Try, the sets of each request side by side.
func (e *Event) Evicts() []place.AllocationID {
	if e.Kind != Started || e.Allocation != place.NoAllocation {
		return nil
	}
	return e.scheduler.decision.victims
}

// Believed returns the whole request as the policy saw it, with its declared lifetime corrected.
func (e *Event) Believed() *cluster.Request { return e.scheduler.decision.believed }

// answer begins an event about the latest decision.
func (s *Scheduler) answer(kind Kind, now, arrival cluster.Millis, ticket int64, atArrival bool) *Event {
	e, d := &s.event, &s.decision
	e.Kind, e.At, e.Request, e.Whole, e.Verdict = kind, now, d.request, d.request, d.verdict
	e.Ticket, e.Arrival, e.AtArrival, e.Unasked = ticket, arrival, atArrival, d.cause >= unasked
	e.Set, e.Waiting, e.Allocation, e.Seats, e.reason = 0, nil, place.NoAllocation, nil, ""
	return e
}

// running begins an event about an allocation.
func (s *Scheduler) running(kind Kind, now cluster.Millis, id place.AllocationID) *Event {
	e := &s.event
	e.Kind, e.At, e.Allocation, e.AtArrival, e.Set = kind, now, id, false, 0
	e.Request, e.Seats, e.Start = s.state.Fleet.Parts(id)
	return e
}

func (s *Scheduler) emit(e *Event) {
	if s.shares != nil {
		s.charge(e)
	}
	if s.config.Listener != nil {
		s.config.Listener.Notify(e)
	}
}
