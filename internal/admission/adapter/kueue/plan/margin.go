package plan

import "github.com/usher/usher/internal/admission/core/cluster"

// The margin is room for one brief workload, which long ones may not take while brief ones keep coming.
//
// An order alone does little for a job of a minute: in a cohort that is full of jobs of hours, even the first in the
// queue waits for one of those to end. The margin lets a brief workload start as it comes.
const (
	// A workload is brief if those that run are expected to take briefRatio times as long, on average.
	briefRatio = 4
	// Room is kept only for one that is likely to be briefer still, by this ratio.
	veryBriefRatio = 8
	// largestMargin is the most of any quota that is kept.
	largestMargin = 1.0 / 16
)

// findMargin keeps one after a very brief workload has come, for half as long as those that run take on average.
// The median is not enough to go by: where lifetimes are hard to predict, a margin idles quota and spares few.
func (r *round) findMargin() {
	if !r.FavoursBrief {
		return
	}
	var sum, count cluster.Millis
	for _, w := range r.Running {
		if !w.Endless {
			sum, count = sum+w.median, count+1
		}
	}
	if count == 0 {
		return
	}
	usual := sum / count
	for _, all := range [][]*Workload{r.Running, r.Waiting} {
		for _, w := range all {
			isLatest := r.Brief == nil || w.Arrival > r.Brief.Arrival
			isVeryBrief := !w.Endless && w.likely <= usual/veryBriefRatio
			if isLatest && isVeryBrief && len(w.Needs) > 0 && r.Share(w) <= largestMargin {
				r.Brief = w
			}
		}
	}
	if r.Brief != nil && r.Now-r.Brief.Arrival <= usual/2 {
		r.briefUpTo = usual / briefRatio
	}
}

func (w *Workload) isBrief(upTo cluster.Millis) bool { return !w.Endless && w.median <= upTo }

// takesMargin reports whether w is not brief, and would leave no room for one that is.
func (r *round) takesMargin(w *Workload, uses []Use, borrows bool) bool {
	if r.briefUpTo == 0 || w.isBrief(r.briefUpTo) || !yieldsTo(w, r.Brief, borrows) || !r.used.fits(r.Brief) {
		return false
	}
	r.used.add(w.Queue, uses, 1)
	defer r.used.add(w.Queue, uses, -1)
	return !r.used.fits(r.Brief)
}
