package numeric_test

import (
	"math"
	"testing"

	"github.com/usher/usher/internal/numeric"
)

func TestPartialAutocorrelationsOfASecondOrderProcess(t *testing.T) {
	const first, second, n = 0.5, 0.3, 50_000
	random, series := numeric.Seed(1).Random(), make([]float64, n)
	for i := 2; i < n; i++ {
		series[i] = 7 + first*series[i-1] + second*series[i-2] + random.NormFloat64()
	}
	got := numeric.PartialAutocorrelations(series[100:], 10)
	want := [10]float64{first / (1 - second), second}
	for i := range want {
		if math.Abs(got[i]-want[i]) > 2*numeric.AutocorrelationBand(n) {
			t.Errorf("lag %d: got %.4f, want %.4f", i+1, got[i], want[i])
		}
	}
}

func TestNoiseLeavesTheBandOneTimeInTwenty(t *testing.T) {
	random, series, outside := numeric.Seed(2).Random(), make([]float64, 500), 0
	for range 200 {
		for i := range series {
			series[i] = random.NormFloat64()
		}
		for _, partial := range numeric.PartialAutocorrelations(series, 10) {
			if math.Abs(partial) > numeric.AutocorrelationBand(len(series)) {
				outside++
			}
		}
	}
	if outside < 60 || outside > 130 {
		t.Errorf("%d of 2,000 are outside the band, want about 91", outside)
	}
}

func TestFlatOrShortSeriesHaveNoAutocorrelation(t *testing.T) {
	for _, series := range [][]float64{nil, {1, 2}, {0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1}} {
		if got := numeric.PartialAutocorrelations(series, 15); got != nil {
			t.Errorf("%v gave %v", series, got)
		}
	}
}
