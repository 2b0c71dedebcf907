package scheduler

import (
	"fmt"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/evict"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
)

// Evictor is the request that takes an evicted one's place.
type Evictor struct {
	Request *cluster.Request // with all its sets
	// Allocation is its own where it runs already, and grows. Otherwise it is place.NoAllocation,
	// and Ticket and AtArrival are those of the Started event that follows.
	Allocation place.AllocationID
	Ticket     int64
	AtArrival  bool
}

// Evictables returns the evictable requests that run, to read.
func (s *Scheduler) Evictables() *evict.Index { return s.state.Evictables }

// JoinSets says that an allocation which has just been adopted is the next set of the same request as previous.
// The sets of a request are evicted together.
func (s *Scheduler) JoinSets(previous, id place.AllocationID) {
	if s.canBeEvicted(s.state.Fleet.Lookup(id).Request) {
		s.state.Evictables.Join(previous, id)
	}
}

// canBeEvicted is false under another scheduler, since only that one could stop the request.
func (s *Scheduler) canBeEvicted(r *cluster.Request) bool { return r.Evictable && !s.config.Follows }

func (s *Scheduler) mayEvictFor(r *cluster.Request) bool {
	return s.state.Evictables.Len() > 0 && !r.Evictable
}

// lacksRoom reports whether the latest decision found no room, or only room that is reserved or is headroom.
func (s *Scheduler) lacksRoom() bool {
	d := &s.decision
	if d.verdict != cluster.Admitted {
		return d.verdict == cluster.NoRoom
	}
	return d.keptOut || s.state.Headroom != nil && s.terms.UsesHeadroom(s.state.Fleet, d.request)
}

// evictionLimits returns the rules that say who may be evicted, and evictionRules adds the policy's preference.
func (s *Scheduler) evictionLimits() evict.Rules {
	rules := evict.Rules{Headroom: s.state.Headroom}
	if s.terms != nil && s.terms.LimitsEvictions() {
		rules.Protects = s.protects
	}
	return rules
}

func (s *Scheduler) evictionRules() evict.Rules {
	rules := s.evictionLimits()
	if evictor, chooses := s.policy.(policy.Evictor); chooses {
		rules.Cost = evictor.EvictionCosts(&s.state)
	}
	return rules
}

// protects reports whether a promise keeps an allocation from being evicted along with the others.
func (s *Scheduler) protects(id place.AllocationID, others []place.AllocationID) bool {
	r, _, start := s.state.Fleet.Parts(id)
	if until := start + s.state.EvictionTerms.MinRunTime(r); s.state.Now < until {
		s.protectedUntil = min(s.protectedUntil, until)
		return true
	}
	s.otherVictims = s.otherVictims[:0]
	for _, other := range others {
		s.otherVictims = append(s.otherVictims, s.state.Fleet.Lookup(other).Request)
	}
	return !s.terms.MayEvict(s.state.Now, r, s.otherVictims)
}

// findVictims gives the latest decision seats that evictions would free, and reports whether there are any.
func (s *Scheduler) findVictims() bool {
	d := &s.decision
	var filter place.Filter
	if s.queue != nil {
		var barred bool
		filter, barred = s.queue.KeepClear(s.state.Now, d.request)
		if barred {
			return false
		}
	}
	d.otherSeats, d.victims = s.state.Evictables.MakeRoom(d.otherSeats[:0], d.victims[:0], d.request, filter, s.evictionRules())
	if len(d.victims) == 0 {
		return false
	}
	d.seats, d.otherSeats = d.otherSeats, d.seats
	d.verdict, d.keptOut, d.short = cluster.Admitted, false, place.Shortfall{}
	d.evicts = s.state.Evictables.Requests(d.victims)
	return true
}

// FitsByEvicting implements queue.Judge.
func (j judge) FitsByEvicting(now cluster.Millis, r *cluster.Request, filter place.Filter) bool {
	if !j.mayEvictFor(r) {
		return false
	}
	j.state.Now = now
	_, victims := j.state.Evictables.MakeRoom(nil, nil, r, filter, j.evictionLimits())
	return len(victims) > 0
}

// supposeEvicted takes the latest decision's victims off their seats until restoreVictims,
// so that a request is judged in the state that it would start in.
func (s *Scheduler) supposeEvicted() {
	s.state.Victims = s.decision.victims
	for _, id := range s.decision.victims {
		r, seats, start := s.state.Fleet.Parts(id)
		s.state.Evictables.Remove(id)
		s.state.Fleet.Vacate(r, seats)
		s.noteFreed(r, seats, start)
	}
}

func (s *Scheduler) restoreVictims() {
	for _, id := range s.state.Victims {
		r, seats, start := s.state.Fleet.Parts(id)
		s.state.Fleet.Occupy(r, seats)
		s.state.Evictables.Add(id)
		s.noteTaken(r, seats, start)
	}
	s.state.Victims = nil
}

// evictVictims ends the latest decision's victims. Their lifetimes stay unknown, so nothing learns one from them.
func (s *Scheduler) evictVictims(now cluster.Millis, by Evictor) {
	victims, set := s.decision.victims, 0
	for i, id := range victims {
		if i > 0 && !s.state.Evictables.SameRequest(id, victims[i-1]) {
			set = 0
		}
		s.evict(now, id, set, by)
		set++
	}
}

func (s *Scheduler) evict(now cluster.Millis, id place.AllocationID, set int, by Evictor) {
	e := s.running(Evicted, now, id)
	e.Set, e.By, e.reason = set, by, ""
	if s.queue != nil {
		s.queue.Left(id, e.Request, e.Seats)
	}
	s.emit(e)
	if s.config.RealLifetimes {
		s.config.Predictor.Interrupted(int(id), now)
	}
	if s.terms != nil && set == 0 {
		s.terms.Evicted(now, e.Request)
	}
	if s.canBeEvicted(e.Request) {
		s.state.Evictables.Forget(id)
	}
	s.release(id, e.Request, e.Seats, e.Start)
}

func (s *Scheduler) whyEvicted(e *Event) string {
	why := fmt.Sprintf("evicted from %s after about %s", s.state.Fleet.Name(e.Seats[0].Node), (e.At - e.Start).InWords())
	if e.By.Request == nil {
		return why
	}
	return why + ", to make room for a request of type " + e.By.Request.Type.Text
}

// whyNoEviction returns a clause for a request without room that only promises keep from evicting, and else nothing.
func (s *Scheduler) whyNoEviction() string {
	r := s.decision.request
	if !s.mayEvictFor(r) || s.evictionLimits().Protects == nil {
		return ""
	}
	if _, victims := s.state.Evictables.MakeRoom(nil, nil, r, nil, evict.Rules{Headroom: s.state.Headroom}); len(victims) == 0 {
		return ""
	}
	return "; min_run_time or max_evicted_share protects the evictable requests in its way"
}

func inPlaceOf(requests int) string {
	if requests == 1 {
		return ", in place of 1 evictable request"
	}
	return fmt.Sprintf(", in place of %d evictable requests", requests)
}
