package model

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lifetime"
	"github.com/usher/usher/internal/admission/core/order"
)

// Boost is the numbers that are tuned. It turns a job's rank in one of usher's orders into a share of the cap:
//
//	share = 1 ÷ (1 + e^−(Lead + 3 × (rank − the mean rank of the site's jobs) ÷ their standard deviation))
//
// Slurm has one priority for its reservations and its gaps, so the order's Reservation alone counts. The scale is fixed,
// and not a place in the queue, so that one job's arrival changes no other's factor.
type Boost struct {
	order.Order
	Lead float64
}

// Prior is the Boost that tuning starts from. It differs from that of usher's own queue, since Slurm has its own term for
// age, and reserves nodes for every job that waits.
var Prior = Boost{Order: order.Order{Reservation: order.Exponents{Brevity: 0.9, Length: 0.9, Width: 0.3}, DueFactor: 1.3}, Lead: 2}

// Traits is what a job is ranked by, besides its wait.
type Traits struct {
	order.Traits
	width float64 // its share of the cluster
	mean  cluster.Millis
}

func traitsOf(r *cluster.Request, capacity cluster.Vector, predicted *lifetime.Distribution) Traits {
	const narrowest = 1e-9
	width := max(r.ClusterShare(capacity), narrowest)
	return Traits{order.TraitsOf(width, predicted), width, predicted.Mean()}
}

// Ranking is a Boost that has been fitted to a site's jobs. Its zero value gives no job a factor.
type Ranking struct {
	boost        Boost
	mean, spread float64
}

// Fit returns the ranking for some jobs, of which there must be one at least. usualTail is the 99% wait of the widest tenth under
// Slurm alone, or 0 where that is not known.
func (b Boost) Fit(jobs []Traits, typical, usualTail cluster.Millis) Ranking {
	// A 99% wait takes a hundred wide jobs to measure, and comes out far too short from fewer: those that wait longest have yet to
	// start. Wide jobs would then fall due early, and hold up the brief ones. So a guess stands in, and fades as the history grows.
	const enoughJobs, guessedLifetimes = 1000, 15
	unseen := max(1-float64(len(jobs))/enoughJobs, 0)
	usualTail = max(usualTail, lifetime.Stretched(typical, guessedLifetimes*unseen))
	values := make([]float64, len(jobs))
	for i := range jobs {
		values[i] = jobs[i].width
	}
	slices.Sort(values)
	// A little more than the widest tenth counts as wide, since where that tenth begins drifts.
	b.WideShare, b.DueMillis = values[len(values)*88/100], b.DueFor(typical, usualTail)
	for i := range jobs {
		values[i] = b.Rank(&order.Facts{Traits: jobs[i].Traits, Waited: b.DueMillis / 10, Due: b.DueMillis})
	}
	mean, variance := stat.PopMeanVariance(values, nil)
	return Ranking{boost: b, mean: mean, spread: math.Sqrt(max(variance, 1))} // so that slight differences stay slight
}

// FirstRanking returns the ranking for a site that has not been studied yet, from the jobs that wait.
func FirstRanking(waiting []Traits) Ranking {
	var typical order.Typical
	for _, t := range waiting {
		typical.Add(t.width, t.mean)
	}
	return Prior.Fit(waiting, typical.Lifetime(), 0)
}

// Share returns the share of the cap, from 0 to 1, for a job that has waited so long. It never falls as the wait grows,
// and in the end it is 1. From then on no job passes that one by usher's doing.
func (r *Ranking) Share(t Traits, waited cluster.Millis) float64 {
	if r.spread == 0 {
		return 0
	}
	const steepness = 3
	rank := r.boost.Rank(&order.Facts{Traits: t.Traits, Waited: max(waited, 0), Due: r.boost.DueMillis})
	return 1 / (1 + math.Exp(-r.boost.Lead-steepness*(rank-r.mean)/r.spread))
}

// Describe puts the ranking into words.
func (r *Ranking) Describe() string {
	if r.spread == 0 {
		return ""
	}
	favoured := "brief"
	if width := r.boost.Reservation.Width; width > 0 {
		favoured += " or small"
	}
	return fmt.Sprintf("Jobs that are expected to be %s get the larger factors. One that takes %.2g%% of the cluster or more overtakes them "+
		"once it has waited about %s, and a smaller one after ten times that.", favoured, 100*r.boost.WideShare, r.boost.DueMillis.InWords())
}
