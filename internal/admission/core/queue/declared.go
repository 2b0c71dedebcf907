package queue

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lifetime"
)

// A declaration is stretched until so large a share of those like it have held: nearly all to plan
// by it and to fill a gap, and half to rank by it.
const nearlyAll, half = 0.9, 0.5

// stretch returns the factor on r's declared lifetime, which is the same for all of a group.
// The baselines take declarations at their word.
func (q *Queue) stretch(now cluster.Millis, r *cluster.Request, share float64) float64 {
	if q.rules.Baseline {
		return 1
	}
	return q.Predictor.Stretch(now, r, share)
}

// declaredLifetime returns what r declares, or else what the discipline assumes, which may be 0.
func (q *Queue) declaredLifetime(r *cluster.Request) cluster.Millis {
	if r.DeclaredLifetime == 0 && q.rules.RanksByDeclared {
		return cluster.Hour
	}
	return r.DeclaredLifetime
}

// believedLifetime returns the time within which r can be relied on to end, or 0 if it declares none.
func (q *Queue) believedLifetime(now cluster.Millis, r *cluster.Request) cluster.Millis {
	if q.plansByPrediction() {
		o := q.outlookOf(now, r)
		return o.within(o.planned, r)
	}
	return lifetime.Stretched(q.declaredLifetime(r), q.stretch(now, r, nearlyAll))
}

// gapLifetime returns how long r counts as running, when it would pass a reservation of its own tier.
func (q *Queue) gapLifetime(now cluster.Millis, r *cluster.Request) cluster.Millis {
	if q.declaredLifetime(r) == 0 {
		return undeclared
	}
	return min(q.believedLifetime(now, r), undeclared)
}

// limitOf returns how long r counts as running where no guess will do: before maintenance, or a higher tier.
func (q *Queue) limitOf(now cluster.Millis, r *cluster.Request) cluster.Millis {
	if r.DeclaredLifetime == 0 {
		return undeclared
	}
	return min(lifetime.Stretched(r.DeclaredLifetime, q.stretch(now, r, nearlyAll)), undeclared)
}
