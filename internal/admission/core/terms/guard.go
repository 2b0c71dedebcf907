package terms

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// A guard is what an account knows of the room to keep for its party.
type guard struct {
	// shape is the largest request that room has lately been kept for, and nil while none is.
	shape     *cluster.Request
	copyNodes float64 // the size of one of its copies
}

// mostGuarded bounds the work of a decision. Beyond it, room is kept for those who need most.
const mostGuarded = 32

// steer moves the room that is kept so that the party is shut out as often as it can afford:
// up by a step for each request that is, and down by a part of a step for every request.
func (k *Keeper) steer(a *account, r *cluster.Request, shutOut bool) {
	const stepPerSize = 0.5
	if a.isStrict() {
		k.foresee(a, r)
	}
	if !shutOut && a.KeptNodes == 0 && a.SpareNodes == 0 {
		return
	}
	change := -a.affordable()
	if shutOut && a.allowance() < a.margin() {
		change++
	}
	a.KeptNodes = min(max(a.KeptNodes+stepPerSize*change*k.size(r), 0), k.mostKept(r))
	if a.SpareNodes > 0 || a.KeptNodes > 0 && (shutOut || a.shape == nil) {
		k.guardFor(a, r)
	}
}

// affordable returns how often the party can afford to be shut out: the promised share
// where the allowance is at half its margin, and less below.
func (a *account) affordable() float64 {
	const least = 0.002
	return min(max(a.MaxRejectedShare*max(2*a.allowance()/a.margin(), 0.25), least), 1)
}

const mostKeptShare = 0.25

// mostKept bounds the room that stands empty for a promise that cannot be kept.
func (k *Keeper) mostKept(r *cluster.Request) float64 {
	const requests = 4
	return max(mostKeptShare*k.nodes, min(requests*max(k.size(r), 1), k.nodes))
}

func (k *Keeper) guardFor(a *account, r *cluster.Request) {
	const mostShapeAge = 256 // each new shape costs a scan of the nodes
	r = k.largestSet(r)
	copyNodes := r.Demand.LargestShare(k.largestNode)
	if copyNodes == 0 || a.shape == nil && !k.enlist(a) {
		return
	}
	if a.SpareNodes > 0 && a.shape != nil && a.isFor(r) {
		a.ShapeAge = 0
	}
	if a.ShapeAge++; a.shape == nil || copyNodes > a.copyNodes || a.ShapeAge > mostShapeAge {
		if a.shape == nil || !a.isFor(r) {
			shape := *r
			a.shape = &shape
		}
		a.copyNodes, a.ShapeAge = copyNodes, 0
	}
}

// largestSet returns the set whose copies are the hardest to find room for. The mean copy may be a shape that no node has.
func (k *Keeper) largestSet(r *cluster.Request) *cluster.Request {
	largest := 0
	for i, set := range r.Sets {
		if set.Demand.LargestShare(k.largestNode) > r.Sets[largest].Demand.LargestShare(k.largestNode) {
			largest = i
		}
	}
	return r.Set(largest)
}

func (g *guard) isFor(r *cluster.Request) bool {
	return slices.Equal(g.shape.Demand, r.Demand) && (g.shape.Selector == r.Selector || g.shape.Selector.String() == r.Selector.String())
}

// enlist adds a to those guarded, if need be in place of one that needs far less.
func (k *Keeper) enlist(a *account) bool {
	if len(k.guarded) < mostGuarded {
		k.guarded = append(k.guarded, a)
		return true
	}
	least := slices.MinFunc(k.guarded, func(x, y *account) int { return cmp.Compare(x.roomNodes(), y.roomNodes()) })
	if 2*least.roomNodes() >= a.roomNodes() {
		return false
	}
	least.shape, k.guarded[slices.Index(k.guarded, least)] = nil, a
	k.touch(least.party)
	return true
}

func (a *account) noteGap(gap cluster.Millis) {
	if a.Requests > 1 || a.record.Requests > 0 {
		a.MeanGap += (float64(max(gap, 0)) - a.MeanGap) / 16
	}
}

// fade halves the room kept for a party that has stopped coming, for each day of silence or ten
// of its usual gaps. It reports whether the account is no longer worth guarding.
func (k *Keeper) fade(a *account, now cluster.Millis) (over bool) {
	if float64(now-max(a.Latest, a.FadedAt)) > max(float64(cluster.Day), 10*a.MeanGap) {
		a.KeptNodes, a.SpareNodes, a.FadedAt = a.KeptNodes/2, a.SpareNodes/2, now
		k.touch(a.party)
		if max(a.KeptNodes, a.SpareNodes) < a.copyNodes/4 {
			a.KeptNodes, a.SpareNodes, a.shape = 0, 0, nil
		}
	}
	return a.shape == nil
}
