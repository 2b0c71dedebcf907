package tuning

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lifetime"
	"github.com/usher/usher/internal/admission/core/order"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/numeric"
)

// Config says what is tuned.
type Config struct {
	// Discipline serves the queue by the order that is being tuned, which it reads from Queue.Order.
	Discipline queue.Discipline
	// Usual is how the cluster is served without usher, which the tail is held to. It is queue.EASY if nil.
	Usual     queue.Discipline
	Placement place.Rule
	Seed      numeric.Seed
}

// Tuner watches a cluster, and says when to tune its order. Its methods are quick, and for one goroutine.
type Tuner struct {
	Config
	history  history
	arrivals int  // since the last round began
	queued   bool // whether anyone has had to wait since then
	rounds   int
	credit   int // the work that rounds may still do
}

// Work is counted in simulated requests, with more for those that are costly to simulate. Each arrival pays for some,
// so that tuning takes a bounded share of the time however long the history is.
const (
	firstCredit, creditPerArrival = 1_000_000, 10
	// A round is due after a sixth as many arrivals as there have been, within these bounds.
	fewestArrivals, mostArrivals = 100, 5000
	windowJobs                   = 5000 // the latest, which a round replays; more where it is late
	// More roll-outs than this would only learn the same requests by heart.
	arrivalsPerPair, mostPairs = 150, 10
)

// New returns a tuner that has seen nothing.
func New(c Config) *Tuner {
	c.Usual = cmp.Or(c.Usual, queue.EASY)
	return &Tuner{Config: c, credit: firstCredit, history: history{waiting: map[int64]int{}, running: map[place.AllocationID]int{}}}
}

// Notify implements scheduler.Listener.
func (t *Tuner) Notify(e *scheduler.Event) {
	before := t.history.seen()
	t.history.follow(e)
	t.count(t.history.seen()-before, e.Kind == scheduler.Queued)
}

// Recall sets the jobs from before all that it has been told of, oldest first.
func (t *Tuner) Recall(jobs []Job) {
	t.history.precede(jobs)
	t.count(len(jobs), true)
}

func (t *Tuner) count(arrivals int, queued bool) {
	t.arrivals, t.queued = t.arrivals+arrivals, t.queued || queued
	t.credit = min(t.credit+creditPerArrival*arrivals, firstCredit)
}

// IsDue reports whether a round is called for.
func (t *Tuner) IsDue() bool {
	return t.queued && t.credit > 0 && t.arrivals >= min(max(len(t.history.records)/6, fewestArrivals), mostArrivals)
}

// Begin returns a round that starts from an order, on those nodes. The predictor may be nil.
func (t *Tuner) Begin(now cluster.Millis, from order.Order, spec *cluster.Spec, p *lifetime.Predictor) *Round {
	t.rounds++
	window := min(max(t.arrivals, windowJobs), 4*windowJobs)
	h := &t.history
	r := &Round{Config: t.Config, from: from, spec: spec, credit: t.credit, fresh: t.arrivals, first: h.first, outcomes: make([]outcome, len(h.records))}
	r.Seed, t.arrivals, t.queued = t.Seed.Child(t.rounds), 0, false

	// Jobs that were found running, or waited across a restart, are recorded out of their order of arrival.
	arrivals := make([]cluster.Millis, 0, window)
	for i := len(h.records) - 1; i >= 0 && len(arrivals) < window; i-- {
		if h.records[i].Arrival > -cluster.Forever {
			arrivals = append(arrivals, h.records[i].Arrival)
		}
	}
	slices.Sort(arrivals)
	r.opensAt = now
	if len(arrivals) > 0 {
		r.opensAt = arrivals[len(arrivals)/1000]
	}
	capacity, draws := spec.Capacity(), t.Seed.Named("lifetimes")
	for i := range h.records {
		job := &h.records[i]
		r.outcomes[i] = job.outcome
		lasts := job.lifetimeAt(now, h.first+i, p, draws)
		r.typical.Add(job.Request.ClusterShare(capacity), lasts)
		if job.End > r.opensAt || job.Arrival >= r.opensAt {
			r.jobs = append(r.jobs, replayed{job.Job, lasts, i})
		}
	}
	return r
}

// Finish takes in what a round has found.
func (t *Tuner) Finish(result *Result) {
	t.credit -= result.work
	for i, o := range result.outcomes {
		if at := result.first + i - t.history.first; at >= 0 && at < len(t.history.records) {
			t.history.records[at].outcome = o
		}
	}
}
