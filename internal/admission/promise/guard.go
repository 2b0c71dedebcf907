package promise

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/admission/cluster"
)

// A guard is what an account knows of the room to keep for its party.
type guard struct {
	// shape is the largest request to have been shut out lately, and nil while no room is kept.
	shape     *cluster.Request
	copyNodes float64 // the size of one of its copies
	shutOuts  int     // since the shape was chosen
	meanGap   float64 // between the party's requests, in milliseconds
	fadedAt   cluster.Millis
}

// mostGuarded bounds the work of a decision. Beyond it, room is kept for those who need most.
const mostGuarded = 32

// steer moves the room that is kept so that the party is shut out as often as it can afford:
// up by a step for each request that is, and down by a part of a step for every request.
// That part is the promised share where the allowance is at half its margin, and less below.
func (k *Keeper) steer(a *account, r *cluster.Request, shutOut bool) {
	const stepPerSize, leastAffordable = 0.5, 0.002
	if !shutOut && a.KeptNodes == 0 {
		return
	}
	ease := max(2*a.allowance()/a.margin(), 0.25)
	change := -min(max(a.MaxRejectedShare*ease, leastAffordable), 1)
	if shutOut && ease < 2 {
		change++
	}
	a.KeptNodes = min(max(a.KeptNodes+stepPerSize*change*k.size(r), 0), k.mostKept(r))
	if a.KeptNodes > 0 && (shutOut || a.shape == nil) {
		k.guardFor(a, r)
	}
}

// mostKept bounds the room that stands empty for a promise that cannot be kept.
func (k *Keeper) mostKept(r *cluster.Request) float64 {
	const share, requests = 0.25, 4
	return max(share*k.nodes, min(requests*max(k.size(r), 1), k.nodes))
}

func (k *Keeper) guardFor(a *account, r *cluster.Request) {
	const shutOutsPerShape = 256 // each new shape costs a scan of the nodes
	copyNodes := r.Demand.LargestShare(k.largestNode)
	if copyNodes == 0 || a.shape == nil && !k.enlist(a) {
		return
	}
	if a.shutOuts++; a.shape == nil || copyNodes > a.copyNodes || a.shutOuts > shutOutsPerShape {
		if a.shape == nil || a.shape.Selector != r.Selector || !slices.Equal(a.shape.Demand, r.Demand) {
			shape := *r
			a.shape = &shape
		}
		a.copyNodes, a.shutOuts = copyNodes, 0
	}
}

// enlist adds a to those guarded, if need be in place of one that needs far less.
func (k *Keeper) enlist(a *account) bool {
	if len(k.guarded) < mostGuarded {
		k.guarded = append(k.guarded, a)
		return true
	}
	least := slices.MinFunc(k.guarded, func(x, y *account) int { return cmp.Compare(x.KeptNodes, y.KeptNodes) })
	if 2*least.KeptNodes >= a.KeptNodes {
		return false
	}
	least.shape, k.guarded[slices.Index(k.guarded, least)] = nil, a
	return true
}

func (a *account) noteGap(gap cluster.Millis) {
	if a.Requests > 1 || a.record.Requests > 0 {
		a.meanGap += (float64(max(gap, 0)) - a.meanGap) / 16
	}
}

// fade halves the room kept for a party that has stopped coming, for each day of silence or ten
// of its usual gaps. It reports whether the account is no longer worth guarding.
func (a *account) fade(now cluster.Millis) (over bool) {
	if float64(now-max(a.Latest, a.fadedAt)) > max(float64(cluster.Day), 10*a.meanGap) {
		a.KeptNodes, a.fadedAt = a.KeptNodes/2, now
		if a.KeptNodes < a.copyNodes/4 {
			a.KeptNodes, a.shape = 0, nil
		}
	}
	return a.shape == nil
}
