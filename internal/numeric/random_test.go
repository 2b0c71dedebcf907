package numeric_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/usher/usher/internal/numeric"
)

func TestNearbySeedsShareNoChildren(t *testing.T) {
	seen := map[numeric.Seed]bool{}
	for seed := range numeric.Seed(100) {
		for _, parent := range []numeric.Seed{seed, seed.Named("training"), seed.Named("evaluation")} {
			for i := range 100 {
				seen[parent.Child(i)] = true
			}
		}
	}
	if len(seen) != 30_000 {
		t.Errorf("30000 children have only %d seeds", len(seen))
	}
}

func TestSiblingsDrawIndependently(t *testing.T) {
	first := make([]float64, 40_000)
	for i := range first {
		first[i] = numeric.Seed(1).Child(i).Random().Float64()
	}
	if mean, correlation := stat.Mean(first, nil), stat.Correlation(first[1:], first[:len(first)-1], nil); math.Abs(mean-0.5) > 0.006 || math.Abs(correlation) > 0.02 {
		t.Errorf("first draws have mean %v, and correlation %v between neighbours", mean, correlation)
	}
	if again := numeric.Seed(1).Child(7).Random().Float64(); again != first[7] {
		t.Errorf("one seed drew %v and then %v", first[7], again)
	}
}
