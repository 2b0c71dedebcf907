package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// State is a cohort's workloads at one instant, and what is kept from one decision to the next.
type State struct {
	*Cohort
	Now              cluster.Millis
	Running, Waiting []*Workload
	// MaxHold is the longest that a workload which fits is held without a break.
	MaxHold cluster.Millis
	// FavoursBrief keeps a little room for brief workloads, which lowers the mean slowdown and earns nothing.
	FavoursBrief bool

	// Holder is the id of the workload that has the reservation, or "".
	Holder string
	// Brief is the latest brief workload to have come, or nil. Room is kept for another like it.
	Brief *Workload

	backlog cluster.Millis // how long the whole cohort would take for those that waited at the latest Decide
}

// A round is one Decide.
type round struct {
	*State
	used        usage
	started     []*Workload
	ends        []end // as expectedEnds last worked them out
	reservation reservation
	briefUpTo   cluster.Millis // the longest that a brief workload takes; 0 where no margin is kept
	// barred has, for a queue, the first of its workloads that those behind it must not pass.
	barred map[*Queue]*Workload
	// reclaimable is true once a workload is held that could later preempt to get its queue's quota back.
	reclaimable bool
}

// Decide gives each waiting workload its Verdict.
//
// Kueue's own rules come first: priority, and a queue's own quota before any that is borrowed. Within those, workloads
// start by rank, unless that would take the room that is kept for a large workload, or for brief or valuable ones.
func (s *State) Decide() {
	r := &round{State: s, used: s.usageOf(s.Running, nil), barred: map[*Queue]*Workload{}}
	s.backlog = 0
	var byLever [AtCheck + 1][]*Workload
	for _, w := range s.Waiting {
		w.Verdict, s.backlog = NoRoom, s.backlog+w.work
		if r.used.fits(w) {
			byLever[w.Lever] = append(byLever[w.Lever], w)
		} else {
			r.blocked(w)
		}
	}
	r.findMargin()
	r.findHolder()

	// First those to whom Kueue has given the room, then those to whom it will whatever usher says.
	for _, lever := range []Lever{AtCheck, NoLever, Check} {
		slices.SortFunc(byLever[lever], byKueuesOrder)
		r.serve(byLever[lever])
	}
	for _, w := range byLever[Gate] {
		w.gapRank = s.ranks(w).gap
		if w.ID == s.Holder {
			w.gapRank = math.Inf(1)
		}
	}
	slices.SortFunc(byLever[Gate], byGapRank)
	r.serve(byLever[Gate])

	for _, w := range s.Waiting {
		if w.Verdict.IsHeld() {
			w.HeldSince = cmp.Or(w.HeldSince, s.Now)
		} else if w.Verdict == NoRoom {
			w.HeldSince = 0
		}
	}
}

// ranks gives all the same backlog, so that those that are alike go in order of arrival.
func (s *State) ranks(w *Workload) ranks { return w.rank(s.Now-w.Arrival, s.backlog) }

// serve takes those within their queue's own quota before those that borrow, but each queue by priority.
func (r *round) serve(order []*Workload) {
	var borrowers []*Workload
	firstBorrower := map[*Queue]*Workload{}
	for _, w := range order {
		if first := firstBorrower[w.Queue]; first != nil && (w.Priority < first.Priority || w.Lever != Gate) {
			borrowers = append(borrowers, w)
		} else if !r.try(w, false) {
			borrowers, firstBorrower[w.Queue] = append(borrowers, w), cmp.Or(first, w)
		}
	}
	for _, w := range borrowers {
		r.try(w, true)
	}
}

// try gives w its verdict, unless it would borrow and may not.
func (r *round) try(w *Workload, mayBorrow bool) (decided bool) {
	if r.isBarred(w) {
		w.Verdict = Behind
		return true
	}
	uses, fits := r.used.take(w)
	if !fits {
		r.blocked(w)
		return true
	}
	borrows := r.used.borrows(w.Queue, uses, 0)
	r.used.add(w.Queue, uses, -1)
	if borrows && !mayBorrow {
		return false
	}
	w.Verdict = r.judge(w, uses, borrows)
	if w.Verdict.IsHeld() {
		r.bar(w)
		r.reclaimable = r.reclaimable || !borrows && w.Queue.Preemption.Reclaim != Never
		return true
	}
	r.used.add(w.Queue, uses, 1)
	w.Start, w.Uses, r.started = r.Now, uses, append(r.started, w)
	r.reservation.note(w)
	return true
}

func (r *round) judge(w *Workload, uses []Use, borrows bool) Verdict {
	switch {
	case w.Lever == NoLever || w.ID == r.Holder || w.HeldSince > 0 && r.Now-w.HeldSince >= r.MaxHold:
		return Start
	case r.delaysHolder(w, uses, borrows) || borrows && r.reclaimable:
		return ForLarge
	case r.takesMargin(w, uses, borrows):
		return ForBrief
	case w.Refused:
		return ForValuable
	}
	return Start
}

// yieldsTo reports whether w may be held for the sake of another. A queue's own quota is never kept for another queue.
func yieldsTo(w, other *Workload, borrows bool) bool {
	return w.Priority <= other.Priority && (borrows || w.Queue == other.Queue)
}

// blocked notes a workload that does not fit.
func (r *round) blocked(w *Workload) {
	if w.Queue.Strict {
		r.bar(w)
	}
}

func (r *round) bar(w *Workload) {
	first := r.barred[w.Queue]
	if first == nil || w.Priority > first.Priority || w.Priority == first.Priority && isHead(w) && (!isHead(first) || byKueuesOrder(w, first) < 0) {
		r.barred[w.Queue] = w
	}
}

// isHead reports whether Kueue itself lets nothing of the same queue pass w.
func isHead(w *Workload) bool {
	return w.Queue.Strict && w.Verdict == NoRoom && (w.Lever == NoLever || w.Lever == Check)
}

func (r *round) isBarred(w *Workload) bool {
	first := r.barred[w.Queue]
	if first == nil || w.Lever == AtCheck {
		return false
	}
	return isHead(first) && byKueuesOrder(first, w) < 0 || w.Lever == Gate && w.Priority < first.Priority
}

// StartDecided moves the workloads that Decide has started among those that run, and returns them.
func (s *State) StartDecided() []*Workload {
	before := len(s.Running)
	s.Waiting = slices.DeleteFunc(s.Waiting, func(w *Workload) bool {
		if w.Verdict == Start {
			s.Running = append(s.Running, w)
		}
		return w.Verdict == Start
	})
	return s.Running[before:]
}

// WakeAt returns when a hold runs out, or cluster.Forever. It follows a Decide.
func (s *State) WakeAt() cluster.Millis {
	at := cluster.Forever
	for _, w := range s.Waiting {
		if w.Verdict.IsHeld() {
			at = min(at, max(w.HeldSince+s.MaxHold, s.Now+1))
		}
	}
	return at
}
