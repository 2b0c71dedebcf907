package lp_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
	oracle "gonum.org/v1/gonum/optimize/convex/lp"

	"github.com/usher/usher/internal/admission/core/lp"
	"github.com/usher/usher/internal/admission/formats/config"
)

func programWithFloors(random *rand.Rand) (capacity []float64, classes []lp.Class, floors []lp.Floor) {
	for range 1 + random.IntN(3) {
		capacity = append(capacity, 5+40*random.Float64())
	}
	for range 2 + random.IntN(6) {
		class := lp.Class{Offered: 1 + 9*random.Float64(), RevenuePerHour: float64(random.IntN(5))}
		for range capacity {
			class.Demand = append(class.Demand, float64(random.IntN(4)))
		}
		classes = append(classes, class)
	}
	for range 1 + random.IntN(4) {
		f, total := lp.Floor{Classes: random.Perm(len(classes))[:1+random.IntN(len(classes))], Share: random.Float64()}, 0.0
		for k := range f.Classes {
			f.Parts = append(f.Parts, 0.1+random.Float64())
			total += f.Parts[k]
		}
		for k := range f.Parts {
			f.Parts[k] /= total
		}
		floors = append(floors, f)
	}
	return capacity, classes, floors
}

func optimumWithFloors(capacity []float64, classes []lp.Class, floors []lp.Floor) (float64, error) {
	rows := len(capacity) + len(classes) + len(floors)
	a, b, cost := mat.NewDense(rows, len(classes)+rows, nil), append([]float64(nil), capacity...), make([]float64, len(classes)+rows)
	for i, class := range classes {
		for j, amount := range class.Demand {
			a.Set(j, i, class.Offered*amount)
		}
		a.Set(len(b), i, 1)
		b, cost[i] = append(b, 1), -class.Offered*class.RevenuePerHour
	}
	for _, f := range floors {
		for k, i := range f.Classes {
			a.Set(len(b), i, -f.Parts[k])
		}
		b = append(b, -f.Share)
	}
	for row := range rows {
		a.Set(row, len(classes)+row, 1)
	}
	least, _, err := oracle.Simplex(cost, a, b, 1e-10, nil)
	return -least, err
}

func TestFloorsAgreeWithGonum(t *testing.T) {
	compared := map[bool]int{}
	for seed := range uint64(2000) {
		capacity, classes, floors := programWithFloors(rand.New(rand.NewPCG(seed, 1)))
		got := lp.SolveAbove(capacity, classes, floors)
		want, err := optimumWithFloors(capacity, classes, floors)
		if err != nil && !errors.Is(err, oracle.ErrInfeasible) {
			continue
		}
		if compared[got.Infeasible]++; got.Infeasible != (err != nil) || err == nil && math.Abs(got.RevenuePerHour-want) > 1e-6*(1+want) {
			t.Errorf("seed %d: %+v, and gonum has %g, %v", seed, got, want, err)
		}
	}
	if compared[true] < 200 || compared[false] < 200 {
		t.Errorf("compared too few of one kind: %v", compared)
	}
}

func TestBoundsUnderTerms(t *testing.T) {
	s, err := config.Parse("test.yaml", []byte(`nodes: [{name: n, count: 3, capacity: {cpu: 5}}]
headroom_nodes: 1
types:
  - {name: dear, arrivals_per_hour: 10, mean_lifetime: 1h, demand: {cpu: 1}, price_per_hour: 3}
  - {name: promised, arrivals_per_hour: 10, mean_lifetime: 1h, demand: {cpu: 1}, price_per_hour: 1, max_rejected_share: 80%}
  - {name: fined, arrivals_per_hour: 5, mean_lifetime: 2h, demand: {cpu: 1}, price_per_hour: 1, rejection_penalty: 6}`))
	if err != nil {
		t.Fatal(err)
	}
	// Of ten cores two are promised. The rest earn 24 from the dear, or 8 from the fined and save 24 of their 30.
	if gross, net := lp.Bound(s).RevenuePerHour, lp.NetBound(s).RevenuePerHour; math.Abs(gross-26) > 1e-6 || math.Abs(net-4) > 1e-6 {
		t.Errorf("the bounds are %g and, less penalties, %g", gross, net)
	}
}
