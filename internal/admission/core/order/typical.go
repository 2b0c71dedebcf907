package order

import (
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Typical is the lifetime of what one finds running on a cluster: the geometric mean of the lifetimes,
// each weighed by the room and the time that it took. Its zero value is ready.
type Typical struct {
	work, logLifetimes float64
}

// Add counts a request that took that share of the cluster.
func (t *Typical) Add(share float64, lifetime cluster.Millis) {
	const kept = 1 - 1.0/50_000 // of the past, at each request
	work := share * float64(lifetime)
	t.work, t.logLifetimes = kept*t.work+work, kept*t.logLifetimes+work*log(float64(lifetime+1))
}

// Lifetime returns an hour until a request has been counted.
func (t *Typical) Lifetime() cluster.Millis {
	if t.work == 0 {
		return cluster.Hour
	}
	return cluster.Millis(math.Exp(t.logLifetimes / t.work))
}
