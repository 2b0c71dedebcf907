package lp_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	gonumlp "gonum.org/v1/gonum/optimize/convex/lp"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lp"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/numeric"
)

func ExampleSolve() {
	solution := lp.Solve([]float64{10, 100}, []lp.Class{
		{Offered: 4, RevenuePerHour: 6, Demand: []float64{2, 1}},
		{Offered: 8, RevenuePerHour: 1, Demand: []float64{1, 1}},
	})
	fmt.Printf("%.1f %.2f %.1f\n", solution.RevenuePerHour, solution.Share, solution.Prices)
	// Output: 26.0 [1.00 0.25] [1.0 0.0]
}

// The kinds of program, each hard in its own way.
var kinds = map[string]func(*rand.Rand) float64{
	"smooth": func(r *rand.Rand) float64 { return 0.1 + r.Float64() },
	"tied":   func(r *rand.Rand) float64 { return float64(r.IntN(3)) },
	"sparse": func(r *rand.Rand) float64 { return max(r.Float64()-0.6, 0) },
	"wide":   func(r *rand.Rand) float64 { return math.Pow(10, 6*r.Float64()-3) },
}

func program(random *rand.Rand, draw func(*rand.Rand) float64, resources, count int) ([]float64, []lp.Class) {
	capacity, classes := make([]float64, resources), make([]lp.Class, count)
	paysForUse := random.IntN(3) == 0
	for i := range classes {
		classes[i] = lp.Class{Offered: draw(random), RevenuePerHour: draw(random), Demand: make([]float64, resources)}
		for j := range capacity {
			classes[i].Demand[j] = draw(random)
			capacity[j] += classes[i].Offered * classes[i].Demand[j]
		}
		if paysForUse {
			classes[i].RevenuePerHour = floats.Max(classes[i].Demand)
		}
	}
	tightness := random.Float64()
	for j := range capacity {
		capacity[j] *= tightness * (1 + float64(random.IntN(3))/10) * float64(min(random.IntN(100), 1))
	}
	return capacity, classes
}

// Shares that fit, and prices whose bound they reach, prove each other optimal.
func TestStrongDuality(t *testing.T) {
	for name, draw := range kinds {
		for seed := range numeric.Seed(600) {
			random := seed.Random()
			resources, count := 1+random.IntN(5), random.IntN(40)
			if seed%100 == 0 {
				resources, count = 32, 2000
			}
			capacity, classes := program(random, draw, resources, count)
			solution := lp.Solve(capacity, classes)
			used, revenue, bound := make([]float64, resources), 0.0, floats.Dot(capacity, solution.Prices)
			for i, class := range classes {
				if share := solution.Share[i]; !(share >= 0 && share <= 1) {
					t.Fatalf("%s, seed %d: share %v", name, seed, share)
				}
				floats.AddScaled(used, solution.Share[i]*class.Offered, class.Demand)
				revenue += solution.Share[i] * class.Offered * class.RevenuePerHour
				bound += class.Offered * max(class.RevenuePerHour-floats.Dot(class.Demand, solution.Prices), 0)
			}
			for j, price := range solution.Prices {
				if used[j] > capacity[j]*(1+1e-9) || price < 0 || price > 0 && used[j] < capacity[j]*(1-1e-6) {
					t.Fatalf("%s, seed %d: %v of %v used at price %v", name, seed, used[j], capacity[j], price)
				}
			}
			if !near(revenue, bound) || !near(revenue, solution.RevenuePerHour) {
				t.Fatalf("%s, seed %d: shares earn %v, said to be %v; prices bound it at %v", name, seed, revenue, solution.RevenuePerHour, bound)
			}
		}
	}
}

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-7*max(a, b)+1e-12 }

func TestAgreesWithGonum(t *testing.T) {
	const resources, count = 3, 8
	for seed := range numeric.Seed(100) {
		capacity, classes := program(seed.Random(), kinds["smooth"], resources, count)
		a := mat.NewDense(resources+count, 2*count+resources, nil)
		cost, limits := make([]float64, 2*count+resources), make([]float64, resources+count)
		copy(limits, capacity)
		for i, class := range classes {
			cost[i], limits[resources+i] = -class.RevenuePerHour, class.Offered
			a.Set(resources+i, i, 1)
			for j, amount := range class.Demand {
				a.Set(j, i, amount)
			}
		}
		for row := range limits {
			a.Set(row, count+row, 1)
		}
		want, _, err := gonumlp.Simplex(cost, a, limits, 1e-9, nil)
		if got := lp.Solve(capacity, classes).RevenuePerHour; err != nil || math.Abs(got+want) > 1e-7 {
			t.Errorf("seed %d: got %v, gonum %v (%v)", seed, got, -want, err)
		}
	}
}

func TestBoundOfTheReferenceCloud(t *testing.T) {
	scenario, err := config.Load("reference")
	if err != nil {
		t.Fatal(err)
	}
	for load, want := range map[float64]float64{1: 4.435, 1.2: 4.778, 1.4: 5.108} {
		if got := lp.Bound(scenario.WithLoad(load)).RevenuePerHour / 8; math.Abs(got-want) > 0.001 {
			t.Errorf("load %v: bound %v, want %v", load, got, want)
		}
	}
	scenario.Types[0].Request.Demand[0] = 100 * cluster.Unit
	if share := lp.Bound(scenario.WithLoad(0.01)).Share; share[0] != 0 || share[1] != 1 {
		t.Errorf("shares are %v, though only the first type fits no node", share)
	}
}

func BenchmarkSolve(b *testing.B) {
	for _, size := range [][2]int{{3, 10}, {3, 3000}, {32, 3000}} {
		b.Run(fmt.Sprintf("resources=%d/classes=%d", size[0], size[1]), func(b *testing.B) {
			capacity, classes := program(numeric.Seed(2).Random(), kinds["smooth"], size[0], size[1])
			for b.Loop() {
				lp.Solve(capacity, classes)
			}
		})
	}
}
