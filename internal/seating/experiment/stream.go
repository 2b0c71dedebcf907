package experiment

import (
	"context"
	"sync"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/usher/usher/internal/numeric"
)

// Job is one job of a stream for real hosts.
type Job struct {
	At     time.Duration // of its submission
	Origin int
	CPUSec float64
}

// NewStream draws jobs that arrive at each host as a Poisson stream, and offer it that many cores
// of work. Their sizes are log-normal.
func NewStream(jobs int, offeredCores []float64, meanCPUSec float64, seed numeric.Seed) []Job {
	const spread = 0.5
	random, stream, atSec := seed.Random(), make([]Job, jobs), 0.0
	origins := distuv.NewCategorical(offeredCores, random)
	sizes := distuv.LogNormal{Mu: -spread * spread / 2, Sigma: spread, Src: random}
	for i := range stream {
		stream[i] = Job{time.Duration(atSec * float64(time.Second)), int(origins.Rand()), meanCPUSec * sizes.Rand()}
		atSec += random.ExpFloat64() * meanCPUSec / floats.Sum(offeredCores)
	}
	return stream
}

// Play runs each job at its time, whether or not the earlier ones have ended, and returns the seconds
// from that time to its end. The first failure stops the rest.
func Play(ctx context.Context, stream []Job, run func(ctx context.Context, i int) error) ([]float64, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	seconds, start := make([]float64, len(stream)), time.Now()
	var running sync.WaitGroup
	for i, job := range stream {
		if sleep(ctx, job.At-time.Since(start)) != nil {
			break
		}
		running.Go(func() {
			if err := run(ctx, i); err != nil {
				fail(err)
			}
			seconds[i] = (time.Since(start) - job.At).Seconds()
		})
	}
	running.Wait()
	return seconds, context.Cause(ctx)
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
	return ctx.Err()
}
