package tuning

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/order"
	"github.com/usher/usher/internal/parallel"
)

// Round is one step of the tuning. It has its own copy of all that it needs, so it may run on any goroutine.
type Round struct {
	Config
	// Pace, if set, runs each short piece of the work, and may rest after it.
	Pace func(piece func())

	from    order.Order
	spec    *cluster.Spec
	credit  int
	fresh   int            // arrivals since the round before
	opensAt cluster.Millis // the window
	jobs    []replayed
	typical order.Typical

	outcomes []outcome // of the whole history
	first    int       // the number of outcomes[0]
}

// Result is what a Round found.
type Result struct {
	// Order is the one to serve by from now on, and Why says what the simulation showed.
	Order order.Order
	Why   string

	outcomes    []outcome
	first, work int
}

// Run tunes on that many goroutines, which do not change the result. That is of no use if ctx has ended.
func (r *Round) Run(ctx context.Context, workers int) *Result {
	if r.Pace == nil {
		r.Pace = func(piece func()) { piece() }
	}
	slices.SortStableFunc(r.jobs, func(a, b replayed) int {
		return cmp.Or(cmp.Compare(a.entersAt(r.opensAt), b.entersAt(r.opensAt)), cmp.Compare(a.Arrival, b.Arrival))
	})
	result := &Result{Order: r.from, Why: "nobody waited in simulation, so the order stays", outcomes: r.outcomes, first: r.first}
	usual := r.play(ctx, r.Usual, r.from)
	capacity := r.spec.Capacity()
	r.record(func(o *outcome, i int) {
		o.share, o.usualWait = float32(r.jobs[i].Request.ClusterShare(capacity)), usual.waits[i]
	})
	result.work = usual.work
	if !slices.ContainsFunc(usual.waits, func(wait float32) bool { return wait > 0 }) {
		r.record(func(o *outcome, _ int) { o.ownWait, o.ownSlowdown = 0, 1 })
		return result
	}

	goal := newGoal(r.outcomes)
	fit := func(o order.Order) order.Order {
		o.WideShare, o.DueMillis = goal.wideShare, o.DueFor(r.typical.Lifetime(), goal.usualTail)
		return o
	}
	own := r.play(ctx, r.Discipline, fit(r.from))
	r.record(func(o *outcome, i int) {
		o.ownWait, o.ownSlowdown = own.waits[i], float32(account.BoundedSlowdown(cluster.Millis(own.waits[i]), r.jobs[i].lifetime))
	})
	goal.weigh(r.outcomes)

	// At most a quarter of the credit goes at once, so that some is left for when there is more history.
	steps := drawSteps(max(min(r.credit/4/(2*own.work+1), r.fresh/arrivalsPerPair, mostPairs), 1), r.Seed)
	trials := make([]rollout, 2*len(steps))
	parallel.On(workers, len(trials), func(i int) {
		trials[i] = r.play(ctx, r.Discipline, fit(moved(r.from, steps[i/2], float64(1-i%2*2))))
	})
	result.work += own.work
	costs := make([]float64, len(trials))
	for i, trial := range trials {
		costs[i], result.work = r.cost(goal, trial), result.work+trial.work
	}
	result.Order = fit(descend(r.from, steps, costs, len(r.jobs)))
	result.Why = fmt.Sprintf("in a replay of the last %d requests, the mean slowdown was %.1f, against %.1f under %s, and the order moved towards the best of %d near it",
		len(r.jobs), r.slowdown(own), r.slowdown(usual), r.Usual, len(trials))
	return result
}

// record changes the outcome of each job that starts in the window.
func (r *Round) record(change func(o *outcome, job int)) {
	for i := range r.jobs {
		if !r.jobs[i].isResident(r.opensAt) {
			change(&r.outcomes[r.jobs[i].record], i)
		}
	}
}

func (r *Round) slowdown(out rollout) (mean float64) {
	for i, wait := range out.waits {
		mean += account.BoundedSlowdown(cluster.Millis(wait), r.jobs[i].lifetime) / float64(len(out.waits))
	}
	return mean
}
