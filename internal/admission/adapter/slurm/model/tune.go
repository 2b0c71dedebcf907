package model

import (
	"context"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/view"
)

const (
	// Tuning aims to keep the widest tenth's 99% wait within so many times that under Slurm alone. It is less than
	// the 1.3 that is meant to hold, since the future will differ from the history.
	tailLimit = 1.1
	// A change must be so large a share of Slurm's own slowdown, or it may well be noise.
	leastChange = 0.03
	// Fewer jobs than this say less than the prior does.
	leastTelling = 200
)

// steps are the ways in which tuning changes a boost. Each goes by a size of 1 or −1, and keeps within bounds.
var steps = []func(b *Boost, size float64){
	func(b *Boost, size float64) { b.DueFactor = min(max(b.DueFactor+0.3*size, 0.4), 4) },
	func(b *Boost, size float64) { b.Reservation.Width = min(max(b.Reservation.Width+0.6*size, -1.2), 3) },
	func(b *Boost, size float64) { b.Reservation.Length = min(max(b.Reservation.Length+0.9*size, 0), 2.7) },
	func(b *Boost, size float64) { b.Reservation.Wait = min(max(b.Reservation.Wait+0.4*size, 0), 2) },
	func(b *Boost, size float64) { b.Lead = min(max(b.Lead+2*size, -6), 6) },
}

// Tune tries a step up and a step down in each of a boost's numbers, and keeps those that lower the mean bounded slowdown
// without lengthening the tail. It reports whether it kept any, and so whether another round is worth while.
func (s *Study) Tune(ctx context.Context, boost Boost) (_ Boost, moved bool) {
	if len(s.jobs) < leastTelling {
		return boost, false
	}
	// Each account's jobs move together, round the span of the history. So its bursts and its hours stay, and meet other work.
	from, span := s.jobs[0].arrival, s.jobs[len(s.jobs)-1].arrival-s.jobs[0].arrival+1
	type key struct {
		version int
		account string
	}
	random, shifts := s.Seed.Named("tuning").Random(), map[key]cluster.Millis{}
	versions := s.versions(func(version int, j *pastJob) cluster.Millis {
		k := key{version, j.request.Customer.Text}
		if shifts[k] == 0 {
			shifts[k] = 1 + cluster.Millis(random.Int64N(int64(cluster.Hour)))
		}
		return from + (j.arrival-from+shifts[k])%span
	})
	alone := s.meanWaits(ctx, versions, nil)
	if alone.MeanSlowdown < 1+leastChange {
		return boost, false
	}
	cost := func(b Boost) float64 {
		ranking := s.fit(b, alone)
		with := s.meanWaits(ctx, versions, &ranking)
		return with.MeanSlowdown/alone.MeanSlowdown + max(with.WideP99Sec/max(alone.WideP99Sec, 1)-tailLimit, 0)
	}
	least := cost(boost)
	for _, step := range steps {
		for _, size := range []float64{1, -1} {
			tried := boost
			step(&tried, size)
			if tried == boost {
				continue
			}
			if c := cost(tried); c < least-leastChange {
				boost, least, moved = tried, c, true
				break
			}
		}
	}
	return boost, moved
}

// StandsAside reports whether usher should set no factors, since by the prediction they do harm. That happens where fair
// share already puts first those who run brief jobs. Where the prediction is about level, it stays as it was.
func StandsAside(p *view.SlurmPrediction, was bool) bool {
	if was {
		return p.SlowdownChange > -leastChange
	}
	return p.Jobs >= leastTelling && p.SlowdownChange > leastChange
}
