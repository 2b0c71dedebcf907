package queue

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
)

// HeadroomKeeper is a policy that keeps some of the whole cluster free. The line may overrule
// a policy's other refusals, but never this one.
type HeadroomKeeper interface {
	KeptFree(fleet *place.Fleet, resource int) cluster.Amount
}

// askHeadroom brings the headroom up to date. It is empty where none is kept.
func (f *finder) askHeadroom(p policy.Policy) {
	f.headroom = f.headroom[:0]
	keeper, keeps := p.(HeadroomKeeper)
	if !keeps {
		return
	}
	var some cluster.Amount
	for j := range f.fleet.TotalCapacity() {
		f.headroom = append(f.headroom, keeper.KeptFree(f.fleet, j))
		some |= f.headroom[j]
	}
	if some == 0 {
		f.headroom = f.headroom[:0]
	}
}

// usable returns what is free of a resource in the whole cluster, less the headroom.
func (f *finder) usable(j int) cluster.Amount {
	free := f.fleet.TotalCapacity()[j] - f.fleet.TotalUsed()[j]
	if len(f.headroom) > 0 {
		free -= f.headroom[j]
	}
	return free
}

// fitsInSum reports whether the cluster as a whole has room for r, which must not be too large for it.
func (f *finder) fitsInSum(r *cluster.Request) bool {
	for j, amount := range r.Demand {
		if amount > 0 && amount*cluster.Amount(r.Count) > f.usable(j) {
			return false
		}
	}
	return true
}

// eatsHeadroom reports whether some resource that r needs is short of its headroom already.
func (f *finder) eatsHeadroom(r *cluster.Request) bool {
	for j := range f.headroom {
		if r.Demand[j] > 0 && f.usable(j) < 0 {
			return true
		}
	}
	return false
}

// barredByHeadroom reports whether r would use the headroom even of an empty cluster.
func (f *finder) barredByHeadroom(r *cluster.Request) bool {
	for j, kept := range f.headroom {
		if kept > 0 && r.Demand[j]*cluster.Amount(r.Count) > max(f.fleet.TotalCapacity()[j]-kept, 0) {
			return true
		}
	}
	return false
}

// leavesAQuarter reports whether that much of each resource that r needs would stay free, beyond the headroom.
func (f *finder) leavesAQuarter(r *cluster.Request) bool {
	for j, amount := range r.Demand {
		if amount > 0 && f.usable(j)-amount*cluster.Amount(r.Count) < f.fleet.TotalCapacity()[j]/4 {
			return false
		}
	}
	return true
}
