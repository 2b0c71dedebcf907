package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// A reservation keeps room for one workload that smaller ones would pass for ever.
//
// Draining a cohort leaves quota idle, for a time that nobody knows where workloads declare no lifetimes, and puts the
// holder's work ahead of the whole queue. So a workload gets the reservation only if each one in its way
//
//   - has declared its end, or
//   - should end soon, and the holder is little work, both measured by how long the holder has waited, or
//   - came later than the holder, which is long overdue.
//
// It thus waits for two generations at most once it is overdue, and no room is kept behind what never ends.
type reservation struct {
	holder *Workload
	// rival is the best of those that could have it, once sought.
	rival  *Workload
	sought bool

	// Once planned, the holder is expected to start at startAt. then is the usage just before that.
	startAt cluster.Millis
	then    usage
}

// findHolder goes on with the last reservation, unless that has lost its point or one of higher priority needs it.
func (r *round) findHolder() {
	at := slices.IndexFunc(r.Waiting, func(w *Workload) bool { return w.ID == r.Holder })
	if at < 0 {
		r.Holder = ""
		return
	}
	holder := r.Waiting[at]
	if r.findRival(holder.Priority+1) == nil && (r.used.fits(holder) || r.isOvertaken(holder)) {
		r.reservation.holder = holder
	} else {
		r.Holder = ""
	}
}

// isOvertaken reports whether w does not fit, and would without the workloads that a reservation may wait for.
func (r *round) isOvertaken(w *Workload) bool {
	if w.Verdict != NoRoom || r.used.fits(w) {
		return false
	}
	// The wait must be so many times the time left to one in its way, and so many times its own work.
	const waitOverDrain, waitOverWork = 4, 25
	left, waited := slices.Clone(r.used), r.Now-w.Arrival
	isLittleWork, isOverdue := waited >= waitOverWork*w.work, w.ID == r.Holder || r.ranks(w).isOverdue
	for _, other := range r.expectedEnds() {
		endsSoon := other.at-r.Now <= waited/waitOverDrain
		if !other.Endless && (other.Declares || isLittleWork && endsSoon || isOverdue && other.Arrival > w.Arrival) {
			left.add(other.Queue, other.Uses, -1)
		}
	}
	return left.fits(w)
}

// mostTried bounds the search for a holder in a long queue.
const mostTried = 64

// findRival returns the best of those with that priority or more that could have the reservation, or nil.
func (r *round) findRival(leastPriority int64) *Workload {
	type ranked struct {
		*Workload
		rank float64
	}
	var blocked []ranked
	for _, w := range r.Waiting {
		if w.Priority >= leastPriority && w.Verdict == NoRoom && !r.used.fits(w) {
			blocked = append(blocked, ranked{w, r.ranks(w).reservation})
		}
	}
	slices.SortFunc(blocked, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(b.rank, a.rank), byArrival(a.Workload, b.Workload))
	})
	for _, w := range blocked[:min(len(blocked), mostTried)] {
		if r.isOvertaken(w.Workload) {
			return w.Workload
		}
	}
	return nil
}

// delaysHolder reports whether w must be held for the reservation. One is made only as a workload is about to pass
// another that outranks it, so that none is spent where waiting in order is enough.
func (r *round) delaysHolder(w *Workload, uses []Use, borrows bool) bool {
	res := &r.reservation
	if res.holder == nil {
		if !res.sought {
			res.rival, res.sought = r.findRival(math.MinInt64), true
		}
		if res.rival == nil || !yieldsTo(w, res.rival, borrows) || !r.outranks(res.rival, w) {
			return false
		}
		res.holder, r.Holder = res.rival, res.rival.ID
	}
	if res.holder.Verdict == Start || !yieldsTo(w, res.holder, borrows) {
		return false
	}
	if res.then == nil {
		r.planReservation()
	}
	if !res.runsIntoHolder(r.Now, w) {
		return false
	}
	res.then.add(w.Queue, uses, 1)
	defer res.then.add(w.Queue, uses, -1)
	return !res.then.fits(res.holder)
}

func (r *round) outranks(a, b *Workload) bool {
	if a.Priority != b.Priority {
		return a.Priority > b.Priority
	}
	return r.ranks(a).reservation >= r.ranks(b).reservation
}

// An end is when a workload that runs is as likely as not to have ended.
type end struct {
	*Workload
	at cluster.Millis
}

// expectedEnds returns those of all that run or have just started, the soonest first.
func (r *round) expectedEnds() []end {
	if len(r.ends) != len(r.Running)+len(r.started) {
		r.ends = endsOf(slices.Concat(r.Running, r.started), r.Now, 0.5)
	}
	return r.ends
}

// endsOf returns by when each ends with that chance, the soonest first.
func endsOf(running []*Workload, now cluster.Millis, chance float64) (ends []end) {
	for _, w := range running {
		ends = append(ends, end{w, w.endAt(now, chance)})
	}
	slices.SortFunc(ends, func(a, b end) int { return cmp.Or(cmp.Compare(a.at, b.at), byArrival(a.Workload, b.Workload)) })
	return ends
}

// planReservation lets those that run end, in the order in which they are expected to, until the holder fits.
func (r *round) planReservation() {
	res := &r.reservation
	res.then, res.startAt = slices.Clone(r.used), r.Now
	for _, e := range r.expectedEnds() {
		if e.at > res.startAt && res.then.fits(res.holder) {
			return
		}
		res.then.add(e.Queue, e.Uses, -1)
		res.startAt = e.at
	}
}

// runsIntoHolder reports whether w, if it starts now, is likely to be running still when the holder could start.
func (res *reservation) runsIntoHolder(now cluster.Millis, w *Workload) bool {
	return w.Endless || now+w.likely > res.startAt
}

// note counts a workload that has just started.
func (res *reservation) note(w *Workload) {
	if res.then != nil && res.runsIntoHolder(w.Start, w) {
		res.then.add(w.Queue, w.Uses, 1)
	}
}
