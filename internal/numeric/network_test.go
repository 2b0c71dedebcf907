package numeric

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
)

func TestNetworkGradientMatchesFiniteDifferences(t *testing.T) {
	n, random := Network{Inputs: 3, Hidden: 4, Outputs: 2}, Seed(1).Random()
	weights, input, slope := make([]float64, n.Size()), []float64{0.5, -1, 2}, []float64{1.5, -0.7}
	for i := range weights {
		weights[i] = random.NormFloat64()
	}
	want := fd.Gradient(nil, func(weights []float64) float64 {
		output := make([]float64, n.Outputs)
		n.Forward(weights, input, output)
		return floats.Dot(output, slope)
	}, weights, &fd.Settings{Formula: fd.Central})
	got := make([]float64, n.Size())
	n.Backward(weights, input, slope, got)
	if !floats.EqualApprox(got, want, 1e-6) {
		t.Errorf("gradient %v, want %v", got, want)
	}
}

func TestNetworkStartsSilent(t *testing.T) {
	n, output := Network{Inputs: 2, Hidden: 3, Outputs: 1}, []float64{9}
	n.Forward(n.Start(1), []float64{1, -2}, output)
	if output[0] != 0 {
		t.Errorf("output %g, want 0", output[0])
	}
}

func TestNaNIsWithinNoRange(t *testing.T) {
	if Clamp(math.NaN(), 1, 2) != 1 || Within(1, 2, 1.5, math.NaN()) || !Within(1, 2, 1, 2) {
		t.Error("NaN must clamp to the low end and be refused, and the ends accepted")
	}
}
