// Package lp solves the linear program over pooled capacity, which bounds the revenue of every
// policy and gives each resource a price:
//
//	maximise    Σ_i share_i × offered_i × revenue_i [1/h]
//	subject to  Σ_i share_i × offered_i × demand_ij ≤ capacity_j,  0 ≤ share_i ≤ 1
//
// Promises add floors under the admitted shares.
package lp

import (
	"slices"

	"gonum.org/v1/gonum/floats"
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
	// Infeasible is true where no admission meets the floors. The rest then ignores them.
	Infeasible bool
	// CutShort is true where the search ran out of steps. RevenuePerHour is then still an upper bound, but
	// a loose one. The shares fit, but may earn less and break a floor, and infeasibility is not judged.
	CutShort bool
}

// Solve returns the optimum, to about nine digits. Its shares always fit the capacity.
func Solve(capacity []float64, classes []Class) Solution {
	return solve(capacity, classes, nil, maxStepsPerRow)
}

// solve gives each floor a row. Where they cannot be met, its solution breaks one.
func solve(capacity []float64, classes []Class, floors []Floor, stepsPerRow int) Solution {
	solution := Solution{Share: make([]float64, len(classes)), Prices: make([]float64, len(capacity))}
	// Each class is scaled so that one unit of it fills the resource that it needs most.
	rows := len(capacity) + len(floors)
	s, column := newSimplex(rows, len(classes)), make([]float64, rows)
	entries := floorRows(capacity, classes, floors, s.bounds[len(capacity):])
	var solved []int
	for i, class := range classes {
		switch size := largestShare(class.Demand, capacity); {
		case size == 0:
			solution.Share[i] = 1
		case (class.Offered*class.RevenuePerHour > 0 || entries[i] != nil) && holdable(class.Demand, capacity):
			clear(column)
			for j, amount := range class.Demand {
				if amount > 0 {
					column[j] = amount / capacity[j] / size
				}
			}
			for _, e := range entries[i] {
				column[len(capacity)+e.floor] = e.value
			}
			s.addColumn(column, class.RevenuePerHour/size, class.Offered*size)
			solved = append(solved, i)
		}
	}
	values, duals, cutShort := s.solve(stepsPerRow)
	for k, i := range solved {
		solution.Share[i] = 1
		if limit := classes[i].Offered * largestShare(classes[i].Demand, capacity); values[k] < limit {
			solution.Share[i] = values[k] / limit
		}
	}
	for j, dual := range duals[:len(capacity)] {
		if dual > 0 && capacity[j] > 0 {
			solution.Prices[j] = dual / capacity[j]
		}
	}
	solution.settle(capacity, classes)
	if cutShort {
		solution.CutShort, solution.RevenuePerHour = true, boundAt(solution.Prices, capacity, classes)
	}
	return solution
}

// boundAt returns what the capacity is worth at any prices, plus what the classes pay beyond them.
// By weak duality no admission earns more.
func boundAt(prices, capacity []float64, classes []Class) float64 {
	bound := floats.Dot(prices, capacity)
	for _, class := range classes {
		bound += class.Offered * max(class.RevenuePerHour-floats.Dot(prices, class.Demand), 0)
	}
	return bound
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
		more := 1 - s.Share[i]
		for j, amount := range class.Demand {
			if amount > 0 && left[j] <= feasibleWithin*capacity[j] {
				more = 0
			} else if wanted := class.Offered * amount; wanted > max(left[j], 0) {
				more = min(more, left[j]/wanted)
			}
		}
		s.Share[i] += more
		take(class, more)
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
