package loadgen_test

import (
	"context"
	"errors"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/seating/hostload"
	"github.com/usher/usher/internal/seating/loadgen"
)

func TestMadeLoadHasItsMeanAndIsNotMarkov(t *testing.T) {
	recipe := loadgen.Recipe{Mean: loadgen.UsualMean, StepSec: 1, Steps: 100_000}
	series := loadgen.Make(recipe, 1)
	for r := range hostload.Resources {
		values := series.Values(r)
		if mean := stat.Mean(values, nil); math.Abs(mean/recipe.Mean[r]-1) > 0.1 {
			t.Errorf("%v has mean %v, want %v", r, mean, recipe.Mean[r])
		}
		if partials := numeric.PartialAutocorrelations(values, 3); slices.Min(partials) < 0.05 {
			t.Errorf("%v has partial autocorrelations %v", r, partials)
		}
	}
	recipe.Steps = 10
	if !slices.Equal(loadgen.Make(recipe, 1).Points, series.Points[:10]) || slices.Equal(loadgen.Make(recipe, 2).Points, series.Points[:10]) {
		t.Error("the seed does not name the series")
	}
}

func steady(point hostload.Point, dir string, duration time.Duration) loadgen.Replay {
	return loadgen.Replay{Series: &hostload.Series{StepSec: 1, Points: []hostload.Point{point}}, Speed: 1, Duration: duration, Dir: dir}
}

func TestReplayLoadsEachResourceWithinItsCap(t *testing.T) {
	recorded := make(chan *hostload.Series)
	go func() {
		series, err := loadgen.Record(t.Context(), 500*time.Millisecond, 3, func(int) {})
		if err != nil {
			t.Error(err)
		}
		recorded <- series
	}()
	dir := t.TempDir()
	made, err := steady(hostload.Point{0.1, 1, 2e6, 1e12}, dir, time.Second).Run(t.Context())
	series := <-recorded
	if err != nil || series == nil {
		t.Fatal(err)
	}
	if made.CPUSeconds <= 0 || made.PeakMemoryBytes <= 0 || !slices.Equal(made.Capped, []string{"memory", "network"}) ||
		made.DiskBytes <= 0 || float64(made.DiskBytes) > 2e6*made.Seconds ||
		made.NetworkBytes <= 0 || float64(made.NetworkBytes) > loadgen.MaxNetworkBytesPerSec*made.Seconds {
		t.Errorf("made %+v", made)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left %v", left)
	}
	// Only Linux's sampler reads the links often enough to see so short a load.
	if _, err := os.Stat("/proc/net/dev"); err == nil && slices.Max(series.Values(hostload.Network)) < float64(made.NetworkBytes)/100 {
		t.Errorf("the kernel saw only %v", series.Points)
	}
}

func TestReplayStopsWhenToldOrWhenItFails(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(100*time.Millisecond, cancel)
	if _, err := steady(hostload.Point{0.1, 0, 1e6, 1e6}, t.TempDir(), time.Hour).Run(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if _, err := steady(hostload.Point{0.1, 0, 1e6, 0}, t.TempDir()+"/absent", time.Hour).Run(t.Context()); !fault.IsInput(err) {
		t.Errorf("got %v", err)
	}
}
