package scheduler

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/queue"
)

// Submit decides a new request. Its events carry the ticket, which is the driver's own name for it.
func (s *Scheduler) Submit(now cluster.Millis, r *cluster.Request, ticket int64) {
	waits := s.decideArrival(now, r)
	if s.decision.cause == reservation {
		s.queue.NoteKeptOut(r) // here, since a dry run must not count
	}
	if waits {
		s.enqueue(now, s.queue.Join(now, r, ticket))
	} else {
		s.conclude(now, now, ticket, true)
	}
	s.settle(now)
}

// Inherit is Submit for a request that was running before the history began, on nodes that are not known.
// It starts wherever there is room, whatever the policy would say, and no promise counts it.
func (s *Scheduler) Inherit(now cluster.Millis, r *cluster.Request, ticket int64) {
	s.decision.set(r, cluster.Admitted, inherited)
	s.state.Now = now
	if !s.findRoom() && s.mayEvictFor(r) && s.lacksRoom() {
		s.findVictims()
	}
	s.conclude(now, now, ticket, true)
	s.settle(now)
}

// Try returns the first event that Submit would give, with the seats of all its sets, and changes nothing.
func (s *Scheduler) Try(now cluster.Millis, r *cluster.Request) *Event {
	kind := Rejected
	if s.decideArrival(now, r) {
		kind = Queued
	} else if s.decision.verdict == cluster.Admitted {
		kind = Started
	}
	e := s.answer(kind, now, now, 0, true)
	if kind == Started {
		e.Seats, e.Start = s.decision.seats, now
	}
	return e
}

// Watch lets a new request, which has waited since some time, wait outside the queue, for another scheduler to Start it.
func (s *Scheduler) Watch(now, since cluster.Millis, r *cluster.Request, ticket int64) {
	s.decision.set(r, cluster.NoRoom, watched)
	s.enqueue(now, s.Requeue(since, r, ticket, true))
	s.settle(now)
}

// Requeue puts back a request that waited, or was watched, before a restart. It gives no event.
// They must come in order of arrival, while the scheduler is paused.
func (s *Scheduler) Requeue(arrival cluster.Millis, r *cluster.Request, ticket int64, watched bool) *queue.Entry {
	if watched {
		return &queue.Entry{Request: r, Ticket: ticket, Arrival: arrival}
	}
	if s.queue == nil {
		s.openQueue()
	}
	s.changed = true
	return s.queue.Join(arrival, r, ticket)
}

func (s *Scheduler) enqueue(now cluster.Millis, waiting *queue.Entry) {
	e := s.answer(Queued, now, waiting.Arrival, waiting.Ticket, true)
	e.Waiting = waiting
	s.emit(e)
}

// Cancel calls a wait off. That is no rejection, so no promise counts it.
func (s *Scheduler) Cancel(now cluster.Millis, waiting *queue.Entry) {
	s.decision.set(waiting.Request, cluster.NoRoom, calledOff)
	s.emit(s.answer(Cancelled, now, waiting.Arrival, waiting.Ticket, false))
	s.leaveQueue(waiting)
	s.settle(now)
}

// Start takes another scheduler's word that a waiting request now runs as r on those seats, whether or not it fits.
func (s *Scheduler) Start(now cluster.Millis, waiting *queue.Entry, r *cluster.Request, seats []place.Seat) {
	s.decision.set(r, cluster.Admitted, unasked)
	s.decision.seats = append(s.decision.seats, seats...)
	s.endWait(now, waiting)
	s.settle(now)
}

func (s *Scheduler) endWait(now cluster.Millis, waiting *queue.Entry) {
	arrival, ticket := waiting.Arrival, waiting.Ticket
	s.leaveQueue(waiting)
	s.conclude(now, arrival, ticket, false)
}

func (s *Scheduler) leaveQueue(waiting *queue.Entry) {
	if waiting.IsQueued() {
		s.queue.Leave(waiting)
	}
}

// conclude carries out the latest decision as final.
func (s *Scheduler) conclude(now, arrival cluster.Millis, ticket int64, atArrival bool) {
	d := &s.decision
	if d.verdict != cluster.Admitted {
		s.emit(s.answer(Rejected, now, arrival, ticket, atArrival)) // first, so that it is explained by the counts that it met
	}
	if s.terms != nil && d.cause != inherited {
		s.terms.Count(now, s.state.Fleet, d.request, d.verdict)
	}
	if d.verdict != cluster.Admitted {
		return
	}
	if len(d.victims) > 0 {
		s.evictVictims(now, Evictor{d.request, place.NoAllocation, ticket, atArrival})
	}
	previous := place.NoAllocation
	for k, seats := 0, d.seats; len(seats) > 0; k++ {
		set := d.request.Set(k)
		e := s.answer(Started, now, arrival, ticket, atArrival)
		e.Request, e.Set, e.Seats, e.Start = set, k, seats[:set.Count], now
		e.Allocation, seats = s.start(set, e.Seats, now), seats[set.Count:]
		if k > 0 {
			s.JoinSets(previous, e.Allocation)
		}
		previous = e.Allocation
		s.emit(e)
	}
}

// Adopt seats a request of one set where it is known to run, whether or not it fits.
func (s *Scheduler) Adopt(now cluster.Millis, a place.Allocation, ticket int64) place.AllocationID {
	id := s.start(a.Request, a.Seats, a.Start)
	e := s.running(Adopted, now, id)
	e.Ticket = ticket
	s.emit(e)
	s.settle(now)
	return id
}

func (s *Scheduler) start(r *cluster.Request, seats []place.Seat, start cluster.Millis) place.AllocationID {
	id := s.state.Fleet.Allocate(r, seats, start)
	if s.canBeEvicted(r) {
		s.state.Evictables.Admit(id)
		s.state.Evictables.Add(id)
	}
	s.noteTaken(r, seats, start)
	s.state.LastNode = seats[len(seats)-1].Node
	if s.config.RealLifetimes {
		s.config.Predictor.Started(int(id), r, start)
	}
	if s.queue != nil {
		s.queue.Started(id, r, seats, start)
	}
	return id
}

// End frees the seats of an allocation.
func (s *Scheduler) End(now cluster.Millis, id place.AllocationID) {
	s.state.Now = now
	e := s.running(Ended, now, id)
	if s.queue != nil {
		s.queue.Ended(id, e.Request, e.Seats, now-e.Start)
	}
	s.emit(e)
	if s.config.RealLifetimes {
		s.config.Predictor.Ended(int(id), now)
	}
	if s.terms != nil {
		s.terms.Ended(e.Request, now-e.Start)
	}
	if s.canBeEvicted(e.Request) {
		s.state.Evictables.Forget(id)
	}
	s.release(id, e.Request, e.Seats, e.Start)
	s.settle(now)
}

// allocate puts back an allocation that has just been released.
func (s *Scheduler) allocate(r *cluster.Request, seats []place.Seat, start cluster.Millis) place.AllocationID {
	id := s.state.Fleet.Allocate(r, seats, start)
	if s.canBeEvicted(r) {
		s.state.Evictables.Add(id)
	}
	s.noteTaken(r, seats, start)
	return id
}

func (s *Scheduler) release(id place.AllocationID, r *cluster.Request, seats []place.Seat, start cluster.Millis) {
	if s.canBeEvicted(r) {
		s.state.Evictables.Remove(id)
	}
	s.state.Fleet.Release(id)
	if s.state.Fleet.HasDead() {
		s.updateHeadroom()
	}
	s.noteFreed(r, seats, start)
}

// noteTaken and noteFreed tell all who keep their own count of the room.
func (s *Scheduler) noteTaken(r *cluster.Request, seats []place.Seat, start cluster.Millis) {
	if s.terms != nil {
		s.terms.SeatsChanged(s.state.Fleet, seats)
	}
	if s.watcher != nil {
		s.watcher.Started(&s.state, r, seats, start)
	}
}

func (s *Scheduler) noteFreed(r *cluster.Request, seats []place.Seat, start cluster.Millis) {
	if s.terms != nil {
		s.terms.SeatsChanged(s.state.Fleet, seats)
	}
	if s.watcher != nil {
		s.watcher.Ended(&s.state, r, seats, start)
	}
}
