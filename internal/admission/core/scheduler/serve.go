package scheduler

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/terms"
)

// WakeAt returns when Advance must be called if no command comes before, or cluster.Forever.
func (s *Scheduler) WakeAt() cluster.Millis { return s.wakeAt }

// Advance lets time pass, to WakeAt at the latest.
func (s *Scheduler) Advance(now cluster.Millis) { s.settle(now) }

// Pause keeps the queue from moving until Resume, so that several commands take effect together. Pauses nest.
func (s *Scheduler) Pause() { s.pauses++ }

// Resume ends a Pause.
func (s *Scheduler) Resume(now cluster.Millis) {
	s.pauses--
	if s.changed || s.WakeAt() <= now {
		s.settle(now)
	}
}

// settle follows every command.
func (s *Scheduler) settle(now cluster.Millis) {
	if s.queue != nil {
		s.serve(now)
	}
}

// serve starts or drops each waiting request whose outcome is now final.
func (s *Scheduler) serve(now cluster.Millis) {
	s.changed = s.pauses > 0
	if s.changed {
		return
	}
	if now >= s.protectedUntil {
		s.protectedUntil = cluster.Forever
		s.queue.Changed()
	}
	for {
		waiting, verdict := s.queue.Next(now)
		if waiting == nil {
			s.wakeAt = max(s.queue.WakeAt(), now+1)
			if s.queue.Len() > 0 {
				s.wakeAt = min(s.wakeAt, s.protectedUntil)
			}
			return
		}
		if verdict != cluster.Admitted {
			s.decision.set(waiting.Request, verdict, outOfPatience)
			s.decision.breach = s.queue.BreachOf(waiting)
		}
		s.decision.verdict = verdict
		s.endWait(now, waiting)
	}
}

// judge is a scheduler as its queue sees it.
type judge struct{ *Scheduler }

func (j judge) Judge(now cluster.Millis, e *queue.Entry) (cluster.Verdict, bool) {
	j.decide(now, e.Arrival, e.Request)
	if j.decision.cause == reservation {
		j.queue.NoteKeptOut(e.Request)
	}
	return j.decision.verdict, j.decision.ruling == terms.ForPromise && !j.decision.keptOut
}

func (j judge) IsPromised(r *cluster.Request) bool { return j.terms != nil && j.terms.Protects(r) }
