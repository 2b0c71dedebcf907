package rollout

import (
	"math"
	"testing"

	"github.com/usher/usher/internal/numeric"
)

// Step 3 of Algorithm 3.
func TestCrossEntropyFindsThePeakAndStaysPutOnAPlain(t *testing.T) {
	for i, peak := range []float64{0.4, -0.9, 3} {
		got := crossEntropy(numeric.Seed(i).Random(), func(x float64) float64 { return -math.Abs(x - peak) })
		if want := min(peak, 1); math.Abs(got-want) > 0.005 {
			t.Errorf("it found %v, want %v", got, want)
		}
	}
	if got := crossEntropy(numeric.Seed(1).Random(), func(float64) float64 { return 7 }); got != 0 {
		t.Errorf("it moved to %v for no gain", got)
	}
}
