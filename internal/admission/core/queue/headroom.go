package queue

import "github.com/usher/usher/internal/admission/core/cluster"

// usable returns what is free of a resource in the whole cluster, less the headroom.
func (q *Queue) usable(j int) cluster.Amount {
	free := q.Fleet.TotalCapacity()[j] - q.Fleet.TotalUsed()[j]
	if len(q.Headroom) > 0 {
		free -= q.Headroom[j]
	}
	return free
}

// fitsInSum reports whether the cluster as a whole has room for r, which must not be too large for it.
func (q *Queue) fitsInSum(r *cluster.Request) bool {
	for j, amount := range r.Demand {
		if amount > 0 && amount*cluster.Amount(r.Count) > q.usable(j) {
			return false
		}
	}
	return true
}

// BarredByHeadroom reports whether r would use the headroom even of an empty cluster.
func (q *Queue) BarredByHeadroom(r *cluster.Request) bool {
	for j, kept := range q.Headroom {
		if kept > 0 && r.Demand[j]*cluster.Amount(r.Count) > max(q.Fleet.TotalCapacity()[j]-kept, 0) {
			return true
		}
	}
	return false
}

// leavesAQuarter reports whether that much of each resource that r needs would stay free, beyond the headroom.
func (q *Queue) leavesAQuarter(r *cluster.Request) bool {
	for j, amount := range r.Demand {
		if amount > 0 && q.usable(j)-amount*cluster.Amount(r.Count) < q.Fleet.TotalCapacity()[j]/4 {
			return false
		}
	}
	return true
}
