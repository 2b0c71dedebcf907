package terms

import (
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// looseShare is the least share that earns allowance fast enough to learn from rejections alone.
const looseShare = 0.1

func (a *account) isStrict() bool { return a.MaxRejectedShare < looseShare }

// Caution is what the account of a strict promise learns from the requests that get in,
// since it cannot afford to learn from those that do not.
type Caution struct {
	// Burst is how far the party's requests have run ahead of the cluster's turnover, which is
	// the room that they would have needed in a full cluster. All three are in largest nodes.
	Burst      float64 `json:"burst_nodes,omitempty"`
	WorstBurst float64 `json:"worst_burst_nodes,omitempty"`
	Turnover   float64 `json:"turnover_nodes,omitempty"` // the keeper's, at the latest request
	// NearMiss is whether the cluster has ever run out of places for the party, asked for or not.
	NearMiss bool `json:"near_miss,omitempty"`
	// SpareNodes is the least room to keep after a near miss.
	SpareNodes float64 `json:"spare_nodes,omitempty"`
}

// foresee sizes the spare room by the party's bursts. The chance that a burst outruns the room falls
// geometrically with it, so the room grows with the logarithm of the chance that the party can afford.
func (k *Keeper) foresee(a *account, r *cluster.Request) {
	const burstsPerDecade = 3 // more costs revenue and keeps hardly more promises
	a.Burst = max(a.Burst-max(k.totals.Turnover-a.Turnover, 0), 0) + k.size(r)
	a.WorstBurst, a.Turnover = max(a.WorstBurst*(1-a.affordable()), a.Burst), k.totals.Turnover
	bursts := burstsPerDecade * max(math.Log10(looseShare/a.affordable()), 0)
	a.SpareNodes = min(bursts*a.WorstBurst, max(mostKeptShare*k.nodes, min(a.WorstBurst, k.nodes/2)))
}

// noteTurnover counts a request that has got in or ended. Either shows room that would have
// refilled what is kept, except to the parties that took it.
func (k *Keeper) noteTurnover(r *cluster.Request, takers ...*party) {
	if !k.anyStrict {
		return
	}
	k.totals.Turnover += k.size(r)
	for _, p := range takers {
		for _, a := range p.accounts {
			a.Turnover = k.totals.Turnover
		}
	}
}

// roomNodes returns the room that others must leave, in largest nodes.
func (b *Balance) roomNodes() float64 {
	if b.NearMiss {
		return max(b.KeptNodes, b.SpareNodes)
	}
	return b.KeptNodes
}

// noteNearMisses marks each strict promise whose party would find no place, were it to come now.
func (k *Keeper) noteNearMisses(fleet *place.Fleet) {
	for _, a := range k.guarded {
		if a.SpareNodes > 0 && !a.NearMiss && k.slots.of(fleet, a).total < a.shape.Count {
			a.NearMiss = true
			k.touch(a.party)
		}
	}
}
