package numeric_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/usher/usher/internal/numeric"
)

func TestJackknifeOfAMeanIsStudentsInterval(t *testing.T) {
	got := numeric.Jackknife([][]float64{{0, 2}, {3, 5}, {1, 3}, {9, 9}}, func(values []float64) float64 { return stat.Mean(values, nil) })
	want := numeric.MeanInterval([]float64{1, 4, 2, 9})
	if math.Abs(got.Low-want.Low)+math.Abs(got.High-want.High) > 1e-9 {
		t.Errorf("got %v, want %v", got, want)
	}
}
