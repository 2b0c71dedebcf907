package model

import (
	"fmt"
	"iter"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lifetime"
	"github.com/usher/usher/internal/admission/core/order"
)

// Prior returns the order that tuning starts from. It is that of usher's own queue without the term for the wait,
// since Slurm has its own term for age.
func Prior() order.Order {
	o := order.Prior()
	o.Reservation.Wait = 0
	return o
}

// A Ranking turns a job's rank in one of usher's orders into a share of the cap:
//
//	share = 1 ÷ (1 + e^−(lead + steepness × (rank − mean) ÷ spread))
//
// The mean and the spread are those of the ranks of the jobs that have lately had to wait. So the scale follows the site's
// jobs and the predictor, and yet one arrival seldom changes another job's factor, as a place in the queue would.
// Slurm has one priority for reservations and for gaps, so only the order's Reservation counts.
//
// The live cycles and the simulations use it in the same way. It is not safe for concurrent use.
type Ranking struct {
	order       order.Order
	historyJobs int // that the order's due time was measured on

	recent  []*cluster.Request
	latest  cluster.Millis // the last arrival among them
	fresh   int            // how many are new since the scale was fitted
	isStale bool
	scale   scale
}

// A scale is what a Ranking fits to the recent jobs.
type scale struct {
	mean, spread float64
	due          cluster.Millis
}

const (
	// With these, a job of the mean rank gets 88% of the cap, and one that is a spread below it 27%. Most of the cap thus goes
	// to putting long jobs last, and fair share still orders the brief ones.
	lead, steepness = 2, 3
	// The scale is fitted to so many jobs, and again when a tenth of them are new.
	recentJobs = 300
	// A 99% wait takes a hundred wide jobs to measure, and comes out far too short from fewer: those that wait longest have yet
	// to start. Wide jobs would then fall due early, and hold up the brief ones. So under enoughJobs, the wait is taken
	// to be at least guessedLifetimes typical lifetimes, which is the most seen in three supercomputers' logs and fades as the
	// history grows, and the due time is stretched by a margin.
	enoughJobs, guessedLifetimes, margin = 1000, 15, 1.3
)

// NewRanking returns one that gives no job a factor until it has followed a queue.
func NewRanking(o order.Order, historyJobs int) *Ranking {
	return &Ranking{order: o, historyJobs: historyJobs, latest: -cluster.Forever}
}

// Adopt changes the order. The next Follow fits the scale again.
func (r *Ranking) Adopt(o order.Order, historyJobs int) {
	r.order, r.historyJobs, r.isStale = o, historyJobs, true
}

// Follow takes in the jobs that wait, each with its arrival, and fits the scale again if enough has changed.
func (r *Ranking) Follow(waiting iter.Seq2[*cluster.Request, cluster.Millis], capacity cluster.Vector, traitsOf func(*cluster.Request) order.Traits) {
	known := r.latest
	for request, arrival := range waiting {
		if arrival > known || r.scale.spread == 0 {
			r.recent, r.fresh, r.latest = append(r.recent, request), r.fresh+1, max(r.latest, arrival)
		}
	}
	r.recent = r.recent[max(len(r.recent)-recentJobs, 0):]
	if len(r.recent) == 0 || !r.isStale && r.fresh <= len(r.recent)/10 {
		return
	}
	r.fresh, r.isStale = 0, false
	if fitted := r.fit(capacity, traitsOf); fitted.differs(r.scale) {
		r.scale = fitted
	}
}

func (r *Ranking) fit(capacity cluster.Vector, traitsOf func(*cluster.Request) order.Traits) scale {
	var typical order.Typical
	ranks := make([]float64, len(r.recent))
	for i, request := range r.recent {
		traits, width := traitsOf(request), widthOf(request, capacity)
		typical.Add(width, cluster.Millis(float64(traits.Work())/min(width, 1)))
		ranks[i] = r.order.Rank(&order.Facts{Traits: traits, Due: cluster.Hour}) // any due time does for a job that has just come
	}
	mean, variance := stat.PopMeanVariance(ranks, nil)
	due := r.order.DueMillis
	if r.historyJobs < enoughJobs {
		guessedTail := lifetime.Stretched(typical.Lifetime(), guessedLifetimes*(1-float64(r.historyJobs)/enoughJobs))
		due = lifetime.Stretched(max(due, r.order.DueFor(0, guessedTail)), margin)
	}
	// The floor on the spread keeps slight differences slight.
	return scale{mean: mean, spread: math.Sqrt(max(variance, 1)), due: max(due, order.SlowdownBound)}
}

// differs reports whether the change is worth new factors for all the jobs that wait.
func (s scale) differs(old scale) bool {
	const tolerance = 0.1
	return math.Abs(s.mean-old.mean)+math.Abs(s.spread-old.spread) > tolerance*old.spread ||
		math.Abs(float64(s.due-old.due)) > tolerance*float64(old.due)
}

// widthOf returns a request's share of the cluster, which is above 0.
func widthOf(r *cluster.Request, capacity cluster.Vector) float64 {
	const narrowest = 1e-9
	return max(r.ClusterShare(capacity), narrowest)
}

// Share returns the share of the cap, from 0 to 1, for a job that has waited so long. It never falls as the wait grows,
// and in the end it is 1. From then on no job passes that one by usher's doing.
func (r *Ranking) Share(t order.Traits, waited cluster.Millis) float64 {
	if r.scale.spread == 0 {
		return 0
	}
	rank := r.order.Rank(&order.Facts{Traits: t, Waited: max(waited, 0), Due: r.scale.due})
	return 1 / (1 + math.Exp(-lead-steepness*(rank-r.scale.mean)/r.scale.spread))
}

// Describe puts the ranking into words.
func (r *Ranking) Describe() string {
	if r.scale.spread == 0 {
		return ""
	}
	favoured := "brief"
	if r.order.Reservation.Width > 0 {
		favoured += " or small"
	}
	return fmt.Sprintf("Jobs that are expected to be %s get the larger factors. A job that takes %.3g%% of the cluster or more "+
		"overtakes them after a wait of about %s. A smaller one does so later.", favoured, 100*r.order.WideShare, r.scale.due.InWords())
}
