// Package lp solves the linear program over pooled capacity, which bounds the revenue of every
// policy and gives each resource a price:
//
//	maximise    Σ_i share_i × offered_i × revenue_i [1/h]
//	subject to  Σ_i share_i × offered_i × demand_ij ≤ capacity_j,  0 ≤ share_i ≤ 1
package lp

import (
	"slices"

	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/admission/workload"
)

// Class is a kind of request. Its numbers are finite and not negative.
type Class struct {
	Offered        float64   // how many would run at once, on average, were none refused
	RevenuePerHour float64   // of one
	Demand         []float64 // of one, for each resource
}

// Solution is the best admission of the classes.
type Solution struct {
	RevenuePerHour float64
	// Share is the admitted share of each class. Those that earn nothing get what room is left.
	Share []float64
	// Prices holds what one more unit of each resource would earn in an hour: 0 where some is left.
	Prices []float64
}

// Bound solves the program for a scenario, with a class for each type.
// A type that no node could hold is left out, with a share of 0.
func Bound(s *workload.Scenario) Solution {
	classes := make([]Class, len(s.Types))
	var unfit []int
	for i := range s.Types {
		t, r := &s.Types[i], &s.Types[i].Request
		classes[i] = Class{t.Offered(), r.RevenuePerHour(), inUnits(r.Demand, r.Count)}
		if !slices.ContainsFunc(s.Cluster.Pools, func(p cluster.Pool) bool { return p.Count > 0 && p.Accepts(r) }) {
			classes[i].Offered, unfit = 0, append(unfit, i)
		}
	}
	solution := Solve(inUnits(s.Cluster.Capacity(), 1), classes)
	for _, i := range unfit {
		solution.Share[i] = 0
	}
	return solution
}

func inUnits(v cluster.Vector, copies int) []float64 {
	units := make([]float64, len(v))
	for j, amount := range v {
		units[j] = amount.Float() * float64(copies)
	}
	return units
}

// Solve returns the optimum, to about nine digits. Its shares always fit the capacity.
func Solve(capacity []float64, classes []Class) Solution {
	solution := Solution{Share: make([]float64, len(classes)), Prices: make([]float64, len(capacity))}
	// Each class is scaled so that one unit of it fills the resource that it needs most.
	s, column := newSimplex(len(capacity), len(classes)), make([]float64, len(capacity))
	var solved []int
	for i, class := range classes {
		switch size := largestShare(class.Demand, capacity); {
		case size == 0:
			solution.Share[i] = 1
		case class.Offered*class.RevenuePerHour > 0 && holdable(class.Demand, capacity):
			for j, amount := range class.Demand {
				if column[j] = 0; amount > 0 {
					column[j] = amount / capacity[j] / size
				}
			}
			s.addColumn(column, class.RevenuePerHour/size, class.Offered*size)
			solved = append(solved, i)
		}
	}
	values, duals := s.solve()
	for k, i := range solved {
		solution.Share[i] = 1
		if limit := classes[i].Offered * largestShare(classes[i].Demand, capacity); values[k] < limit {
			solution.Share[i] = values[k] / limit
		}
	}
	for j, dual := range duals {
		if dual > 0 && capacity[j] > 0 {
			solution.Prices[j] = dual / capacity[j]
		}
	}
	solution.settle(capacity, classes)
	return solution
}

// settle deals with the classes that the simplex did not see, and sums the revenue.
func (s *Solution) settle(capacity []float64, classes []Class) {
	for i, class := range classes {
		if holdable(class.Demand, capacity) {
			continue
		}
		s.Share[i] = 0
		for j, amount := range class.Demand {
			if amount > 0 && capacity[j] == 0 && class.Offered > 0 {
				s.Prices[j] = max(s.Prices[j], class.RevenuePerHour/amount)
			}
		}
	}
	left := slices.Clone(capacity)
	take := func(class Class, share float64) {
		s.RevenuePerHour += share * class.Offered * class.RevenuePerHour
		for j, amount := range class.Demand {
			left[j] -= share * class.Offered * amount
		}
	}
	for i, class := range classes {
		take(class, s.Share[i])
	}
	// What earns nothing gets the room that is left over.
	for i, class := range classes {
		if class.Offered*class.RevenuePerHour > 0 || !holdable(class.Demand, capacity) {
			continue
		}
		s.Share[i] = 1
		for j, amount := range class.Demand {
			if amount > 0 && left[j] <= feasibleWithin*capacity[j] {
				s.Share[i] = 0
			} else if wanted := class.Offered * amount; wanted > max(left[j], 0) {
				s.Share[i] = min(s.Share[i], left[j]/wanted)
			}
		}
		take(class, s.Share[i])
	}
}

func holdable(demand, capacity []float64) bool {
	for j, amount := range demand {
		if amount > 0 && capacity[j] == 0 {
			return false
		}
	}
	return true
}

func largestShare(demand, capacity []float64) float64 {
	share := 0.0
	for j, amount := range demand {
		if capacity[j] > 0 {
			share = max(share, amount/capacity[j])
		}
	}
	return share
}
