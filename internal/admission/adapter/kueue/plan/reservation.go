package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// A reservation keeps room for one workload that smaller ones would pass for ever.
//
// Draining a cohort leaves quota idle, for a time that nobody knows where workloads declare no lifetimes. So a
// workload gets the reservation only if all that is in its way has declared its end or, once the order calls it due,
// came later than it did. It thus waits for two generations at most, and no room is kept behind what never ends.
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
	left, isDue := slices.Clone(r.used), w.ID == r.Holder || r.ranks(w).isDue
	for _, running := range [][]*Workload{r.Running, r.started} {
		for _, other := range running {
			if !other.Endless && (other.Declares || isDue && other.Arrival > w.Arrival) {
				left.add(other.Queue, other.Uses, -1)
			}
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
	if !res.outlasts(r.Now, w) {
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

// planReservation lets those that run end, in the order in which they are expected to, until the holder fits.
func (r *round) planReservation() {
	type end struct {
		*Workload
		at cluster.Millis
	}
	var ends []end
	for _, w := range slices.Concat(r.Running, r.started) {
		ends = append(ends, end{w, w.endAt(r.Now, 0.5)})
	}
	slices.SortFunc(ends, func(a, b end) int { return cmp.Or(cmp.Compare(a.at, b.at), byArrival(a.Workload, b.Workload)) })
	res := &r.reservation
	res.then, res.startAt = slices.Clone(r.used), r.Now
	for _, e := range ends {
		if e.at > res.startAt && res.then.fits(res.holder) {
			return
		}
		res.then.add(e.Queue, e.Uses, -1)
		res.startAt = e.at
	}
}

// outlasts reports whether w, if it starts now, is likely to be running still when the holder could start.
func (res *reservation) outlasts(now cluster.Millis, w *Workload) bool {
	return w.Endless || now+w.likely > res.startAt
}

// note counts a workload that has just started.
func (res *reservation) note(w *Workload) {
	if res.then != nil && res.outlasts(w.Start, w) {
		res.then.add(w.Queue, w.Uses, 1)
	}
}
