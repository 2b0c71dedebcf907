package policyfile

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
)

func TestForResourcesCarriesEveryShapeOver(t *testing.T) {
	f, err := Load(filepath.Join("testdata", "v2", "reserve-middle.json")) // for cpu, memory and disk
	if err != nil {
		t.Fatal(err)
	}
	var want []cluster.Vector
	for _, shape := range f.Rule.(*policy.Reserve).Shapes() {
		want = append(want, cluster.Vector{shape.Demand[1], 0, shape.Demand[0], shape.Demand[2]})
	}
	carried := f.ForResources([]string{"memory", "gpu", "cpu", "disk"})
	if err := carried.Rule.Check(carried.Subject()); err != nil {
		t.Error(err)
	}
	if got := carried.Rule.New().Needs().Gauges; len(got) != 2 || !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("it keeps slots for %v, want %v", got, want)
	}
	if err := f.Rule.Check(f.Subject()); err != nil {
		t.Errorf("the original was changed: %v", err)
	}
}
