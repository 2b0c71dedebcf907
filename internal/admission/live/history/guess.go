package history

import (
	"math/rand/v2"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/admission/learn/forecast"
	"github.com/usher/usher/internal/admission/live/ledger"
)

// Guesser estimates the lifetime of a request that never ran, or was evicted. One with an expiry is given a share of that
// time, drawn from the shares that others ran for; cutting its type's lifetime at the expiry would count that limit twice.
type Guesser struct {
	shares [256]float64 // of their time to expiry, that the latest such requests ran
	seen   int
}

// Note learns from a request that has ended.
func (g *Guesser) Note(ended *ledger.Request) {
	if ended.ExpiresAfter > 0 {
		g.shares[g.seen%len(g.shares)] = float64(ended.End-ended.Start) / float64(ended.ExpiresAfter)
		g.seen++
	}
}

// Lifetime draws one, given that it is at least ranFor.
func (g *Guesser) Lifetime(r *cluster.Request, expiresAfter, ranFor cluster.Millis, lifetimes *forecast.Lifetimes, random *rand.Rand) cluster.Millis {
	switch {
	case expiresAfter == 0:
		return min(lifetimes.Draw(r, ranFor, random), units.MaxTime)
	case g.seen == 0:
		return expiresAfter
	}
	var longEnough []cluster.Millis
	for _, share := range g.shares[:min(g.seen, len(g.shares))] {
		if lifetime := cluster.Millis(float64(expiresAfter) * share); lifetime >= ranFor {
			longEnough = append(longEnough, lifetime)
		}
	}
	if longEnough == nil {
		return expiresAfter
	}
	return longEnough[random.IntN(len(longEnough))]
}
