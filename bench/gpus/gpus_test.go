package main

import (
	"math"
	"os"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/testrun"
)

func loadOrSkip(t *testing.T, pods string) *experiment {
	t.Helper()
	const folder = "../../../shared/data/alibaba-gpu-2023"
	if _, err := os.Stat(folder); err != nil {
		t.Skipf("the public data is absent: %v", err)
	}
	x, err := load(folder, pods)
	if err != nil {
		t.Fatal(err)
	}
	return x
}

func TestUsherAllocatesTwoPointsMoreThanThePublishedBestFit(t *testing.T) {
	testrun.Long(t)
	const published, seed, samples = 93.08, 2, 4
	x := loadOrSkip(t, "default")
	control := stat.Mean(x.allocated(x.publishedBestFit, seed, samples), nil)
	usher := stat.Mean(x.allocated(placingBy(place.Suited(x.spec)), seed, samples), nil)
	if len(x.pods) != 8152 || math.Abs(control-published) > 0.5 || usher < control+2 {
		t.Errorf("of %d pods, the control allocates %.2f%% and usher %.2f%%", len(x.pods), control, usher)
	}
}

func TestATraceNamesGPUModels(t *testing.T) {
	x, choosy := loadOrSkip(t, "gpuspec33"), 0
	for i := range x.pods {
		if selector := x.pods[i].Request.Selector; selector.String() == "model=V100M16|V100M32" {
			if choosy++; !selector.Matches(map[string]string{"model": "V100M32"}) || selector.Matches(map[string]string{"model": "T4"}) {
				t.Fatalf("%s accepts the wrong models", x.pods[i].ID)
			}
		}
	}
	if choosy == 0 {
		t.Error("no pod names the two V100s")
	}
}
