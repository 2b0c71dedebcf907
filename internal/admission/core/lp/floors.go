package lp

import "slices"

// Floor is the least that must be admitted of some classes together:
//
//	Σ_k Parts_k × share of Classes_k ≥ Share
type Floor struct {
	Classes []int
	// Parts has each class's part of the requests that the floor counts. They add up to 1.
	Parts []float64
	Share float64
}

const (
	metWithin = 1e-7
	// mostFloorRows keeps the dense simplex quick. Leaving floors out only loosens the bound.
	mostFloorRows = 64
)

func (f *Floor) metBy(shares []float64) bool {
	admitted := 0.0
	for k, i := range f.Classes {
		admitted += f.Parts[k] * shares[i]
	}
	return admitted >= f.Share-metWithin
}

// SolveAbove is Solve with floors under the shares.
func SolveAbove(capacity []float64, classes []Class, floors []Floor) Solution {
	if solution, feasible := solveAbove(capacity, classes, floors, maxStepsPerRow); feasible {
		return solution
	}
	solution := Solve(capacity, classes)
	solution.Infeasible = true
	return solution
}

// solveAbove sets aside the room for the floors under one class, and solves for the rest.
// Each other floor gets a row, but only once a solution has broken it.
func solveAbove(capacity []float64, classes []Class, floors []Floor, stepsPerRow int) (solution Solution, feasible bool) {
	least := make([]float64, len(classes))
	for _, f := range floors {
		if len(f.Classes) == 1 {
			least[f.Classes[0]] = max(least[f.Classes[0]], f.Share)
		}
	}
	left, rest, assuredPerHour := slices.Clone(capacity), slices.Clone(classes), 0.0
	for i, class := range classes {
		rest[i].Offered *= 1 - least[i]
		assuredPerHour += least[i] * class.Offered * class.RevenuePerHour
		for j, amount := range class.Demand {
			left[j] -= least[i] * class.Offered * amount
		}
	}
	for j := range left {
		if left[j] < -metWithin*capacity[j] {
			return solution, false
		}
		left[j] = max(left[j], 0)
	}
	var rows []Floor
	for hasRow := make([]bool, len(floors)); ; {
		solution = solve(left, rest, rows, stepsPerRow)
		solution.RevenuePerHour += assuredPerHour
		for i := range least {
			solution.Share[i] = least[i] + (1-least[i])*solution.Share[i]
		}
		if solution.CutShort {
			return solution, true
		}
		before := len(rows)
		for k := range floors {
			if floors[k].metBy(solution.Share) {
				continue
			}
			if hasRow[k] {
				return solution, false
			}
			if len(rows) < mostFloorRows {
				hasRow[k], rows = true, append(rows, floors[k].beyond(least))
			}
		}
		if len(rows) == before {
			return solution, true
		}
	}
}

// beyond returns the floor on what is left of each class once its least share is admitted.
func (f *Floor) beyond(least []float64) Floor {
	rest := Floor{f.Classes, slices.Clone(f.Parts), f.Share}
	for k, i := range f.Classes {
		rest.Share -= f.Parts[k] * least[i]
		rest.Parts[k] *= 1 - least[i]
	}
	return rest
}

type floorEntry struct {
	floor int
	value float64
}

// floorRows writes the floors as rows of the simplex: their bounds, and the entries of each class.
func floorRows(capacity []float64, classes []Class, floors []Floor, bounds []float64) map[int][]floorEntry {
	entries := map[int][]floorEntry{}
	for row, f := range floors {
		values, largest, wanted := make([]float64, len(f.Classes)), 0.0, f.Share
		for k, i := range f.Classes {
			switch whole := classes[i].Offered * largestShare(classes[i].Demand, capacity); {
			case !holdable(classes[i].Demand, capacity):
			case whole == 0:
				wanted -= f.Parts[k]
			default:
				values[k] = f.Parts[k] / whole
				largest = max(largest, values[k])
			}
		}
		if bounds[row] = 0; largest == 0 {
			continue
		}
		bounds[row] = -wanted / largest
		for k, i := range f.Classes {
			if values[k] > 0 {
				entries[i] = append(entries[i], floorEntry{row, -values[k] / largest})
			}
		}
	}
	return entries
}
