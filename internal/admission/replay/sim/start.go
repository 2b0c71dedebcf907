package sim

import (
	"math/rand/v2"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/numeric"
)

// A quickStart is a scenario's stream with a prelude that brings an empty cluster near its
// steady state in few events. How many of each type run depends mostly on its offered load,
// and little on its lifetimes (for one pooled resource, not at all: Erlang's insensitivity).
// So the prelude offers the same load in exponential lifetimes with the long means cut short,
// which forget the empty start quickly. What runs when it ends is given the time to go of a
// request found running at a random instant, heavy tail and all.
type quickStart struct {
	types         []workload.Type
	prelude, main *workload.Poisson // the prelude is nil once over
	preludeEnd    cluster.Millis
	random        *rand.Rand
}

func newQuickStart(types []workload.Type, longestMean, preludeEnd cluster.Millis, seed numeric.Seed) workload.Stream {
	return workload.Declaring(&quickStart{
		types: types, preludeEnd: preludeEnd, random: seed.Child(0).Random(),
		prelude: workload.NewPoisson(hurried(types, longestMean), seed.Child(1)), main: workload.NewPoissonFrom(types, preludeEnd, seed.Child(2)),
	}, types, seed.Child(3))
}

// hurried returns types that offer the same load in exponential lifetimes of at most that mean.
func hurried(types []workload.Type, longestMean cluster.Millis) []workload.Type {
	types = slices.Clone(types)
	for i := range types {
		t, mean := &types[i], min(types[i].Lifetime.Mean, longestMean)
		if mean < t.Lifetime.Mean {
			// Its true lifetimes would smooth out more of the cycle than these.
			t.ByHour, t.ByWeekday = nil, nil
		}
		if t.ArrivalsPerHour > 0 {
			t.ArrivalsPerHour, t.Lifetime = t.Offered()/mean.Hours(), workload.Lifetime{Distribution: workload.Exponential, Mean: mean}
		}
	}
	return types
}

// Next implements workload.Stream.
func (q *quickStart) Next() workload.Arrival {
	if q.prelude != nil {
		if a := q.prelude.Next(); a.At < q.preludeEnd {
			t := &q.types[a.Request.Type.Index]
			if a.Request = &t.Request; a.At+a.Lifetime > q.preludeEnd {
				a.Lifetime = q.preludeEnd - a.At + cluster.Millis(q.random.Float64()*float64(t.Lifetime.DrawRunning(q.random)))
			}
			return a
		}
		q.prelude = nil
	}
	a := q.main.Next()
	a.At = min(a.At+q.preludeEnd, cluster.Forever)
	return a
}
