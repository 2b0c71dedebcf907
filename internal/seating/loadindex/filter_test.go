package loadindex

import (
	"encoding/json"
	"math"
	"testing"
)

func TestFilterFollowsAStepAlikeAtAnyRate(t *testing.T) {
	for _, hertz := range []int{10, 25, 100} {
		var f Filter
		f.Push(1000, Sample{})
		for i := 1; i <= 2*hertz; i++ {
			f.Push(1000+float64(i)/float64(hertz), Sample{DiskBusy: 1})
		}
		for tap, got := range f.Window() {
			if want := 1 - math.Exp(-2/tapSec[tap]); math.Abs(got[DiskBusy]-want) > 1e-9 {
				t.Errorf("%d Hz, tap %d: %g after 2 s, want %g", hertz, tap, got[DiskBusy], want)
			}
		}
	}
}

func TestPrefillOutlastsTheFirstSample(t *testing.T) {
	f := &Filter{}
	f.Prefill(Sample{RunQueue: 2}, Sample{RunQueue: 5})
	f.Push(1e9, Sample{})
	if w := f.Window(); w.Now()[RunQueue] != 2 || w[Taps-1][RunQueue] != 5 {
		t.Errorf("window %v, want 2 now and 5 in the past", w)
	}
}

func TestWildSamplesLeaveAWindowThatEncodes(t *testing.T) {
	var f Filter
	for i, x := range []float64{math.NaN(), math.Inf(1), -3, 0.5} {
		f.Push(float64(i%3), Sample{x})
	}
	data, err := json.Marshal(f.Window())
	var back Window
	if err != nil || json.Unmarshal(data, &back) != nil || back != f.Window() {
		t.Errorf("window %v came back as %v: %v", f.Window(), back, err)
	}
}
