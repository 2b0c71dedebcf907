package auto

import (
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
)

// Heed makes the learner tune for the terms of the keeper that holds its rules to them.
// The types that it starts from should be those of terms.MarkedUp.
func (l *Learner) Heed(k *terms.Keeper) { l.keeper = k }

// priced returns r with its penalty as part of its price, as its rules will see it.
func (l *Learner) priced(r *cluster.Request) *cluster.Request {
	if l.keeper == nil {
		return r
	}
	return l.keeper.MarkedUp(r)
}

// heeded are the terms that a training heeds. The penalties of rejections are not among them, being in the prices already.
type heeded struct {
	promises      []workload.Promise
	headroomNodes int
	eviction      workload.EvictionTerms
}

func (l *Learner) terms() heeded {
	if l.keeper == nil {
		return heeded{}
	}
	return heeded{l.keeper.Terms().Promises, l.keeper.Terms().HeadroomNodes, l.keeper.Terms().Eviction}
}

// scaled returns the terms for a miniature with that share of the nodes.
func (t heeded) scaled(share float64) heeded {
	t.headroomNodes = scaledHeadroom(t.headroomNodes, share)
	return t
}

// merged returns the terms for a future in which each evictable arrival stands for so many.
func (t heeded) merged(arrivals float64) heeded {
	t.eviction.Promises = slices.Clone(t.eviction.Promises)
	for i := range t.eviction.Promises {
		t.eviction.Promises[i].MaxEvictedShare *= arrivals
	}
	return t
}

func scaledHeadroom(nodes int, share float64) int { return int(math.Round(float64(nodes) * share)) }

// keeper returns one for a future. It leaves out the promises by the calendar: what those allow
// depends on the counts so far in the window, which a miniature with merged arrivals cannot carry on.
func (t heeded) keeper(spec *cluster.Spec) *terms.Keeper {
	longRun := slices.DeleteFunc(slices.Clone(t.promises), func(p workload.Promise) bool { return p.Window != workload.LongRun })
	held := workload.Terms{Promises: longRun, HeadroomNodes: min(t.headroomNodes, spec.Nodes()-1), Eviction: t.eviction}
	return terms.New(&workload.Scenario{Cluster: spec, Terms: held}, terms.Undated)
}
