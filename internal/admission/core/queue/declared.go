package queue

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/trust"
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
	return q.Trust.Stretch(now, r, share)
}

// believedLifetime returns the time within which r can be relied on to end, or 0 if it declares none.
func (q *Queue) believedLifetime(now cluster.Millis, r *cluster.Request) cluster.Millis {
	return trust.Stretched(r.DeclaredLifetime, q.stretch(now, r, nearlyAll))
}

// endsBeforeReservation reports whether r, if it starts now, will be gone when the holder starts.
func (q *Queue) endsBeforeReservation(now cluster.Millis, r *cluster.Request) bool {
	lifetime := undeclared
	if r.DeclaredLifetime > 0 {
		lifetime = min(q.believedLifetime(now, r), undeclared)
	}
	return lifetime <= q.reservation.startAt-now
}
