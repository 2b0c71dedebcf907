package service

import (
	"context"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/live/ledger"
)

// A hall is an engine and the requests that wait for it, under their positions as tickets.
type hall struct {
	*engine.Engine
	line     *queue.Line
	waiting  map[int64]*entry
	servedAt cluster.Millis
	// watches is true of the real hall in shadow mode under a Mirror, which alone starts what runs.
	watches bool
}

func (t *term) newHall(e *engine.Engine, under side) *hall {
	discipline := t.options.Discipline
	if under == admitAllSide {
		discipline = queue.EASY
	}
	line := queue.New(e, discipline)
	if t.Mirrored() {
		// Only the real nodes are out of the engine's hands, and in shadow mode no wait is enforced.
		line.Follow(t.options.SeatsHeeded || t.options.Shadow || under != t.realSide())
	}
	return &hall{Engine: e, line: line, waiting: map[int64]*entry{}, watches: t.Mirrored() && t.options.Shadow && under == admitAllSide}
}

// leftToMirror is why a request waits that the hall only watches.
const leftToMirror = "the scheduler has yet to bind it"

// onlyWatches reports whether a request waits outside the line until the Mirror has bound it. Were the line
// to start it, it would earn and hold room while the scheduler ran others. Patience and riders need the line.
func (h *hall) onlyWatches(e *entry) bool {
	return h.watches && e.Patience >= cluster.Forever && len(e.riders) == 0
}

func (h *hall) join(e *entry) {
	h.waiting[e.Position] = e
	if !h.onlyWatches(e) {
		h.line.Join(e.Arrival, e.request, e.Position)
	}
}

func (h *hall) leave(e *entry) {
	delete(h.waiting, e.Position)
	h.line.Leave(e.Position)
}

func (h *hall) wakeAt() cluster.Millis { return max(h.line.WakeAt(), h.servedAt+1) }

// serve hands each waiting request whose outcome is now final to conclude.
func (h *hall) serve(now cluster.Millis, conclude func(*entry, *engine.Decision)) {
	for h.servedAt = now; ; {
		ticket, d, found := h.line.Next(now)
		if !found {
			return
		}
		e := h.waiting[ticket]
		delete(h.waiting, ticket)
		conclude(e, d)
	}
}

func (h *hall) start(r engine.Running) engine.Lease {
	lease := h.Restore(r)
	h.line.Started(lease)
	return lease
}

func (h *hall) end(now cluster.Millis, lease engine.Lease) {
	h.line.Ended(now, lease)
	h.Release(now, lease)
}

func (h *hall) move(now cluster.Millis, lease engine.Lease, to engine.Running) {
	h.Move(now, lease, to)
	h.line.Resized()
}

// serveLines follows every change that could let a waiting request start.
func (t *term) serveLines() {
	t.unpark()
	t.real.serve(t.now, func(e *entry, d *engine.Decision) {
		reason := t.real.line.ExplainQuickly(d)
		if final := *d; final.Verdict == engine.Admitted && !t.seatsRiders(e, &final) {
			t.parked = append(t.parked, e)
		} else {
			t.endWait(e, &final, reason)
			t.boardRiders(e)
		}
	})
	t.twin.serve(t.now, t.endWaitInTwin)
}

func (t *term) endWait(e *entry, d *engine.Decision, reason string) {
	t.fillIn(e, d, reason)
	t.write(e)
	t.tallies.late(e.request.Type, t.realSide(), e.Verdict, e.Reason)
	t.conclude(e, d)
	t.batch.answered = append(t.batch.answered, e)
}

// callOff takes a request out of the line. That is no rejection, so no promise counts it.
func (t *term) callOff(e *entry) {
	e.Status, e.End, e.HeldUntil, e.Reason = ledger.Released, t.now, 0, "released while it was waiting"
	t.write(e)
	t.retire(e)
	t.real.leave(e)
	t.twin.leave(e)
	t.batch.answered = append(t.batch.answered, e)
}

// Request returns a request as it now stands. If it is waiting, the call waits up to wait for its answer.
func (s *Service) Request(ctx context.Context, id string, wait time.Duration) (Request, error) {
	var answered, termEnded <-chan struct{}
	look := func(t *term, e *entry) error {
		if e.Status != ledger.Waiting {
			return nil
		}
		if e.Reason = t.whyWaiting(e); e.answered == nil {
			e.answered = make(chan struct{})
		}
		answered, termEnded = e.answered, t.ctx.Done()
		return nil
	}
	r, err := s.withRequest(ctx, id, look)
	if err != nil || r.Status != ledger.Waiting || wait <= 0 {
		return r, err
	}
	select {
	case <-answered:
	case <-termEnded:
	case <-time.After(min(wait, MaxWait)):
	case <-ctx.Done():
		return Request{}, ctx.Err()
	}
	return s.withRequest(ctx, id, look)
}
