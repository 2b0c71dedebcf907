package scheduler

import (
	"fmt"
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/queue"
)

// Explain says why a request was queued, started, rejected, cancelled or evicted.
// It may scan the nodes; that is why events carry no reasons unasked.
func (e *Event) Explain() string { return e.scheduler.explain(e, math.MaxInt) }

// ExplainQuickly is Explain for a listener that explains every event: in a large cluster
// it does not look for the node that came closest.
func (e *Event) ExplainQuickly() string {
	if e.reason == "" {
		e.reason = e.scheduler.explain(e, quickScan)
	}
	return e.reason
}

const quickScan = 512 // nodes

func (s *Scheduler) explain(e *Event, mostToScan int) string {
	d := &s.decision
	switch {
	case e.Kind == Evicted:
		return s.whyEvicted(e)
	case d.cause == unasked && s.config.Follows:
		return "it was bound without waiting for usher"
	case d.cause == recorded && e.Kind == Rejected:
		return "the control plane refused it"
	case d.cause == unasked || d.cause == recorded:
		return "recorded as running on " + s.state.Fleet.Name(e.Seats[0].Node)
	case e.Kind == Started:
		return s.whyAdmitted(e)
	}
	why := s.whyNot(mostToScan)
	if e.Kind != Rejected || !e.AtArrival || e.Unasked || d.request.Patience == 0 || d.verdict == cluster.TooLarge {
		return why
	}
	if d.cause == overBounds && d.breach.Lasting {
		return why + "; it does not wait, since it would exceed that even by itself"
	}
	if s.queue.BarredByHeadroom(d.request) {
		return why + "; it does not wait, since it would use the headroom even of an empty cluster"
	}
	return why + fmt.Sprintf("; the queue is full, with %d waiting", s.queue.Len())
}

func (s *Scheduler) whyAdmitted(e *Event) string {
	fleet, first := s.state.Fleet, e.Seats[0].Node
	var why string
	switch {
	case e.Set > 0:
		return "admitted with the rest of its group"
	case e.Whole.Fastest && fleet.LoadIndex(e.At, first) > 0:
		return fmt.Sprintf("admitted to %s, which will run it fastest, with a load index of %.3g", fleet.Name(first), fleet.LoadIndex(e.At, first))
	case e.Whole.Count > 1:
		why = fmt.Sprintf("admitted with all its %d copies, the first on %s", e.Whole.Count, fleet.Name(first))
	case len(s.decision.victims) > 0:
		why = "admitted to " + fleet.Name(first)
	default:
		used := slices.Clone(fleet.Used(first))
		for j := 0; j < len(used) && e.Allocation != place.NoAllocation; j++ {
			used[j] -= e.Request.Demand[j]
		}
		why = fmt.Sprintf("admitted to %s, which was %.0f%% full", fleet.Name(first), 100*used.LargestShare(fleet.Pool(first).Capacity))
	}
	if len(s.decision.victims) > 0 {
		return why + inPlaceOf(s.decision.evicts)
	}
	if e.Whole.Fastest {
		why += "; no node with room has a fresh report of its load"
	}
	return why
}

// whyNot says why the latest decision does not start its request.
func (s *Scheduler) whyNot(mostToScan int) string {
	d := &s.decision
	switch {
	case d.cause == watched:
		return notYetBound
	case d.cause == calledOff:
		return "released while it was waiting"
	case d.cause == outOfPatience && d.breach.Of != nil:
		return "its patience ended while " + s.shares.Explain(d.breach)
	case d.cause == outOfPatience && d.verdict == cluster.Refused:
		return "its patience ended while the policy kept the room for others"
	case d.cause == outOfPatience:
		return "its patience ended before there was room for it"
	case d.cause == reservation:
		return s.queue.WhyKeptOut()
	case d.cause == othersFirst:
		return s.queue.WhyHeldBack()
	case d.cause == overBounds:
		return s.shares.Explain(d.breach)
	case d.verdict == cluster.TooLarge:
		return s.state.Fleet.WhyTooLarge(d.request)
	case d.verdict == cluster.NoRoom:
		return s.state.Fleet.WhyNoRoom(d.request, d.short, mostToScan) + s.whyNoEviction()
	case d.believed == d.request:
		return s.whyRefused(d.request, d.seats)
	default:
		return s.whyRefused(d.believed, d.seats) + fmt.Sprintf("; its declared lifetime counts %.1f times, since requests like it have outrun theirs",
			float64(d.believed.DeclaredLifetime)/float64(d.request.DeclaredLifetime))
	}
}

func (s *Scheduler) whyRefused(r *cluster.Request, seats []place.Seat) string {
	s.supposeEvicted()
	defer s.restoreVictims()
	if s.terms != nil {
		return s.terms.WhyNot(s.policy, &s.state, r, seats)
	}
	return s.policy.WhyNot(&s.state, r, seats)
}

const notYetBound = "the scheduler has yet to bind it"

// WhyWaiting says what keeps a request waiting at now.
func (s *Scheduler) WhyWaiting(now cluster.Millis, waiting *queue.Entry) string {
	if !waiting.IsQueued() {
		return notYetBound
	}
	if why := s.queue.WhyWaiting(now, waiting); why != "" {
		return why
	}
	s.decide(now, waiting.Arrival, waiting.Request)
	if s.decision.verdict == cluster.Admitted {
		return "it has room, and starts when its turn comes"
	}
	return s.whyNot(quickScan)
}
