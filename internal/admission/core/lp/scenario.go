package lp

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
)

// Bound solves the program for a scenario, with a class for each type, under its promises and
// its headroom. A type that the cluster could never hold is left out, with a share of 0.
func Bound(s *workload.Scenario) Solution { return bound(s, false) }

// NetBound is Bound for revenue less penalties, which is then its RevenuePerHour.
func NetBound(s *workload.Scenario) Solution { return bound(s, true) }

func bound(s *workload.Scenario, net bool) Solution {
	classes, unfit := make([]Class, len(s.Types)), make([]bool, len(s.Types))
	capacity := s.Cluster.Capacity()
	for j, kept := range Headroom(s.Cluster, s.Terms.HeadroomNodes) {
		capacity[j] -= kept
	}
	allRejectedPerHour := 0.0
	for i := range s.Types {
		t, r := &s.Types[i], &s.Types[i].Request
		classes[i] = Class{t.Offered(), r.RevenuePerHour(), inUnits(r.Demand, r.Count)}
		if net && t.Offered() > 0 {
			// Each that is admitted saves its penalty, which is as good as paying that much more.
			penalty := s.Terms.Penalty(r)
			classes[i].RevenuePerHour += penalty / t.Lifetime.Mean.Hours()
			allRejectedPerHour += penalty * t.ArrivalsPerHour
		}
		if !couldHold(s.Cluster, capacity, r) {
			classes[i].Offered, unfit[i] = 0, true
		}
	}
	floors, possible := withoutUnfit(Floors(s.Terms.Promises, len(s.Types), func(i int) (*cluster.Request, float64) {
		return &s.Types[i].Request, s.Types[i].ArrivalsPerHour
	}), unfit)
	solution := SolveAbove(inUnits(capacity, 1), classes, floors)
	solution.Infeasible = solution.Infeasible || !possible
	solution.RevenuePerHour -= allRejectedPerHour
	for i := range unfit {
		if unfit[i] {
			solution.Share[i] = 0
		}
	}
	return solution
}

// couldHold reports whether some node takes a copy of r, and the pooled capacity all of them.
func couldHold(spec *cluster.Spec, capacity cluster.Vector, r *cluster.Request) bool {
	for j, amount := range r.Demand {
		if amount > capacity[j]/cluster.Amount(max(r.Count, 1)) {
			return false
		}
	}
	return slices.ContainsFunc(spec.Pools, func(p cluster.Pool) bool { return p.Count > 0 && p.Accepts(r) })
}

// Floors turns promises into floors under some classes, of which class gives a request and the
// arrival rate. What holds in every window holds in the long run, so the window does not matter.
func Floors(promises []workload.Promise, classes int, class func(i int) (*cluster.Request, float64)) []Floor {
	var floors []Floor
	floorOf := map[workload.Party]int{}
	for _, p := range promises {
		if _, known := floorOf[p.Party]; !known {
			floorOf[p.Party], floors = len(floors), append(floors, Floor{})
		}
		f := &floors[floorOf[p.Party]]
		f.Share = max(f.Share, 1-p.MaxRejectedShare)
	}
	totals := make([]float64, len(floors))
	for i := range classes {
		r, perHour := class(i)
		for party := range workload.PartiesOf(r) {
			if k, promised := floorOf[party]; promised && perHour > 0 {
				floors[k].Classes, floors[k].Parts = append(floors[k].Classes, i), append(floors[k].Parts, perHour)
				totals[k] += perHour
			}
		}
	}
	for k, f := range floors {
		for i := range f.Parts {
			f.Parts[i] /= totals[k]
		}
	}
	return slices.DeleteFunc(floors, func(f Floor) bool { return f.Classes == nil })
}

// withoutUnfit puts each floor on those of its classes that fit, and reports whether they suffice.
func withoutUnfit(floors []Floor, unfit []bool) (_ []Floor, possible bool) {
	var fitting []Floor
	for _, f := range floors {
		var rest Floor
		part := 0.0
		for k, i := range f.Classes {
			if !unfit[i] {
				rest.Classes, rest.Parts, part = append(rest.Classes, i), append(rest.Parts, f.Parts[k]), part+f.Parts[k]
			}
		}
		if part == 0 || part < f.Share-metWithin {
			return nil, false
		}
		for k := range rest.Parts {
			rest.Parts[k] /= part
		}
		rest.Share = min(f.Share/part, 1)
		fitting = append(fitting, rest)
	}
	return fitting, true
}

// Headroom returns the most of each resource that the loss of that many nodes could take away.
func Headroom(spec *cluster.Spec, nodes int) cluster.Vector {
	lost := make(cluster.Vector, len(spec.Resources))
	if nodes == 0 {
		return lost
	}
	pools := slices.Clone(spec.Pools)
	for j := range lost {
		slices.SortFunc(pools, func(a, b cluster.Pool) int { return cmp.Compare(b.Capacity[j], a.Capacity[j]) })
		left := nodes
		for _, pool := range pools {
			lost[j] += pool.Capacity[j] * cluster.Amount(min(pool.Count, left))
			left -= min(pool.Count, left)
		}
	}
	return lost
}

func inUnits(v cluster.Vector, copies int) []float64 {
	units := make([]float64, len(v))
	for j, amount := range v {
		units[j] = amount.Float() * float64(copies)
	}
	return units
}
