package model

import (
	"context"

	"github.com/usher/usher/internal/admission/adapter/slurm/factors"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/order"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/learn/tuning"
	"github.com/usher/usher/internal/admission/live/view"
)

// steered returns the site's scheduler with usher's factors added. They follow the order of the queue that it serves.
// It may serve one queue after another, but not two at once.
func (s *Study) steered() *queue.Slurm {
	var (
		served      *queue.Queue
		ranking     *Ranking
		followedAt  cluster.Millis
		established bool
	)
	slurm, capacity := s.scheduler, s.spec.Capacity()
	slurm.SiteFactorPeriod, slurm.SiteFactorDelay = s.Interval, s.Interval
	slurm.SiteFactor = func(now cluster.Millis, e *queue.Entry, q *queue.Queue) float64 {
		if q != served || q.Predictor.IsEstablished() != established {
			if q != served {
				ranking = NewRanking(*q.Order(), s.ended)
			}
			ranking.Adopt(*q.Order(), s.ended)
			served, followedAt, established = q, -cluster.Forever, q.Predictor.IsEstablished()
		}
		if now != followedAt {
			followedAt = now
			waiting := func(yield func(*cluster.Request, cluster.Millis) bool) {
				q.Entries(func(e *queue.Entry) bool { return yield(e.Request, e.Arrival) })
			}
			ranking.Follow(waiting, capacity, func(r *cluster.Request) order.Traits { return traitsOf(q.Predictor, now, r, capacity) })
		}
		return float64(factors.Level(ranking.Share(q.Facts(now, e).Traits, now-e.Arrival), s.Cap))
	}
	return &slurm
}

// Tune runs one round of roll-outs under the site's scheduler with usher's factors, and returns the order that it leads to.
// The widest jobs' waits are held to those under the site's scheduler alone. A short history hardly moves the order.
func (s *Study) Tune(ctx context.Context, from order.Order) order.Order {
	jobs, now := make([]tuning.Job, len(s.jobs)), cluster.Millis(0)
	for i, j := range s.jobs {
		start := j.arrival + j.wait
		jobs[i] = tuning.Job{Request: j.request, Arrival: j.arrival, Start: start, End: start + max(j.lifetime, 1)}
		now = max(now, jobs[i].End)
	}
	tuner := tuning.New(tuning.Config{Discipline: s.steered(), Usual: &s.scheduler, Seed: s.Seed.Named("tuning").Child(from.Rollouts)})
	tuner.Recall(jobs)
	return tuner.Begin(now, from, s.spec, nil).Run(ctx, 1).Order
}

// StandsAside reports whether usher should set no factors, since by the prediction they do harm. That happens where fair
// share already puts first those who run brief jobs. Where the prediction is about level, it stays as it was.
func StandsAside(p *view.SlurmPrediction, was bool) bool {
	// A smaller change, or one on fewer jobs, may well be noise.
	const leastChange, leastJobs = 0.03, 200
	if was {
		return p.SlowdownChange > -leastChange
	}
	return p.Jobs >= leastJobs && p.SlowdownChange > leastChange
}
