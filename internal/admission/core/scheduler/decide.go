package scheduler

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/share"
	"github.com/usher/usher/internal/admission/core/terms"
)

// A decision is the answer to one request. Making it changes nothing.
type decision struct {
	request  *cluster.Request
	believed *cluster.Request // as the policy saw it
	verdict  cluster.Verdict
	cause    cause
	seats    []place.Seat // of all its copies, if they have room
	short    place.Shortfall
	ruling   terms.Ruling
	keptOut  bool         // by a reservation, a higher tier or maintenance
	breach   share.Breach // where the cause is overBounds
	// victims must go for it to have those seats. They are the sets of so many requests as it evicts.
	victims []place.AllocationID
	evicts  int

	otherSeats []place.Seat // scratch
}

// A cause is what settled a decision.
type cause uint8

const (
	roomAndPolicy cause = iota
	reservation
	othersFirst
	overBounds
	outOfPatience
	calledOff
	watched
	unasked // this and those below ask no policy
	recorded
	inherited
)

func (d *decision) set(r *cluster.Request, verdict cluster.Verdict, why cause) {
	d.request, d.believed, d.verdict, d.cause, d.seats, d.ruling = r, r, verdict, why, d.seats[:0], terms.Admit
	d.victims = d.victims[:0]
}

// decideArrival decides a new request, and reports whether it waits. If so, the decision says why it cannot start now.
func (s *Scheduler) decideArrival(now cluster.Millis, r *cluster.Request) (waits bool) {
	d := &s.decision
	s.decide(now, now, r)
	if s.queue != nil && d.verdict == cluster.Admitted && s.queue.HoldsBack(r) {
		d.verdict, d.cause = cluster.NoRoom, othersFirst
	}
	if r.Patience == 0 || d.verdict == cluster.Admitted || d.cause == overBounds && d.breach.Lasting {
		return false
	}
	if s.queue == nil {
		s.openQueue()
		return s.decideArrival(now, r)
	}
	if s.config.NodesMayJoin {
		return true
	}
	return d.verdict != cluster.TooLarge && s.queue.Len() < queue.MaxWaiting && !s.queue.BarredByHeadroom(r)
}

// decide finds seats for r, and then has those very seats judged.
func (s *Scheduler) decide(now, arrival cluster.Millis, r *cluster.Request) {
	d := &s.decision
	d.set(r, cluster.Admitted, roomAndPolicy)
	s.state.Now = now
	if s.config.Predictor != nil {
		d.believed = s.config.Predictor.Correct(now, arrival, r)
	}
	if s.shares.HasBounds() && !s.withinBounds() {
		return
	}
	found := s.findRoom()
	d.keptOut = found && s.queue != nil && !s.keepClear()
	switch {
	case s.mayEvictFor(r) && s.lacksRoom() && s.findVictims():
		s.supposeEvicted()
		s.judgeSeats(now - arrival)
		s.restoreVictims()
	case found:
		s.judgeSeats(now - arrival)
	}
}

// judgeSeats gives its verdict to a decision that has seats.
func (s *Scheduler) judgeSeats(waited cluster.Millis) {
	d := &s.decision
	d.ruling = s.judge(d.believed, d.seats)
	switch {
	case d.ruling != terms.Admit && (s.queue == nil || !s.queue.Overrules(d.request, waited, d.ruling == terms.ForPromise)):
		d.verdict = cluster.Refused
	case d.keptOut:
		d.verdict, d.cause = cluster.NoRoom, reservation
	}
}

// keepClear moves the decision's seats out of the way of the reservation, and reports whether they are.
// Where that cannot be done they stay, so that the policy can still say whether it would have refused the request.
func (s *Scheduler) keepClear() bool {
	d := &s.decision
	filter, barred := s.queue.KeepClear(s.state.Now, d.request)
	if filter == nil || barred || s.queue.Spares(d.request, d.seats) {
		return !barred
	}
	d.seats, d.otherSeats = d.otherSeats, d.seats
	if s.place(filter) {
		return true
	}
	d.seats, d.otherSeats = d.otherSeats, d.seats
	return false
}

// findRoom finds the decision's seats, or else gives it its verdict.
func (s *Scheduler) findRoom() bool {
	d := &s.decision
	switch {
	case s.place(nil):
		return true
	case s.state.Fleet.CouldHold(d.request):
		d.verdict = cluster.NoRoom
	default:
		d.verdict = cluster.TooLarge
	}
	return false
}

// place finds the decision's seats under a filter, which may be nil, and reports whether all its copies have one.
func (s *Scheduler) place(filter place.Filter) bool {
	d, m := &s.decision, &s.method
	if d.request.Fastest {
		m = &place.Method{Pick: s.pickFastest}
	}
	m.Previous, m.Filter = s.state.LastNode, filter
	d.seats, d.short = s.state.Fleet.Seats(d.seats[:0], d.believed, m)
	s.state.LastNode = m.Previous
	if d.short.Missing > 0 && d.request.Sets != nil {
		// Unlike like copies, sets may fit in one way and not in another. This is the way by which the queue knows that they fit.
		d.seats, d.short = s.state.Fleet.Seats(d.seats[:0], d.believed, new(place.Anywhere(filter)))
	}
	return d.short.Missing == 0
}

func (s *Scheduler) pickByPolicy(set *cluster.Request, previous place.NodeID) place.NodeID {
	if s.placer == nil {
		return s.state.Fleet.Find(set.Demand, set.Selector, previous)
	}
	s.state.LastNode = previous
	return s.placer.Place(&s.state, set)
}

// pickFastest uses a node with no load index only where none with one has room.
func (s *Scheduler) pickFastest(set *cluster.Request, previous place.NodeID) place.NodeID {
	if id := s.state.Fleet.FindFastest(s.state.Now, set); id != place.None {
		return id
	}
	return s.pickByPolicy(set, previous)
}

func (s *Scheduler) judge(r *cluster.Request, seats []place.Seat) terms.Ruling {
	switch {
	case s.terms != nil:
		return s.terms.Judge(s.policy, &s.state, r, seats)
	case s.policy.Admit(&s.state, r, seats):
		return terms.Admit
	default:
		return terms.ByPolicy
	}
}
