package auto

import (
	"context"

	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/parallel"
)

// A crew is the goroutines that a training may use.
type crew struct {
	size int
	pace func(piece func())
}

func (c crew) each(n int, work func(i int)) {
	parallel.On(c.size, n, func(i int) {
		if c.pace == nil {
			work(i)
		} else {
			c.pace(func() { work(i) })
		}
	})
}

// heats are futures on which plans compete.
type heats struct {
	events int // of one plan on all the futures
	play   func(plan) results
}

// heats draws as many futures as the budget allows, and adds what replaying them costs to spent.
func (s *stage) heats(ctx context.Context, budget int, workers crew, seed numeric.Seed, spent *int) heats {
	first := s.draw(loads[0], seed.Child(0).Random())
	futures := make([]*future, min(max(budget/(trialsPerTuning*first.events()), minFutures), maxFutures))
	futures[0] = first
	workers.each(len(futures)-1, func(i int) {
		futures[i+1] = s.draw(loads[(i+1)%len(loads)], seed.Child(i+1).Random())
	})
	events := 0
	for _, f := range futures {
		events += f.events()
	}
	return heats{events, func(p plan) results {
		*spent += events
		r := newResults(len(futures))
		workers.each(len(futures), func(i int) {
			if ctx.Err() == nil {
				r.revenues[i], r.evictions[i] = futures[i].play(p)
			}
		})
		return r
	}}
}
