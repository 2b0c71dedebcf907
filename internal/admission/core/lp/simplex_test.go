package lp

import "testing"

func TestASearchThatIsCutShortSaysSoAndStillBounds(t *testing.T) {
	capacity := []float64{10, 100}
	classes := []Class{
		{Offered: 4, RevenuePerHour: 6, Demand: []float64{2, 1}},
		{Offered: 8, RevenuePerHour: 1, Demand: []float64{1, 1}},
	}
	floors := []Floor{{Classes: []int{0, 1}, Parts: []float64{0.5, 0.5}, Share: 0.6}}
	best := SolveAbove(capacity, classes, floors)
	if best.CutShort || best.Infeasible {
		t.Fatalf("with all its steps: %+v", best)
	}
	short, feasible := solveAbove(capacity, classes, floors, 0)
	if !short.CutShort || !feasible || short.RevenuePerHour < best.RevenuePerHour {
		t.Errorf("with none: %+v, feasible %v; the optimum is %v", short, feasible, best.RevenuePerHour)
	}
}
