package dispatcher

import (
	"reflect"
	"testing"

	"github.com/usher/usher/internal/fault"
)

func TestRequirementsAsPeopleTypeThem(t *testing.T) {
	want := Requirements{MemoryBytes: 8 << 30, GPUs: 1, System: "linux/arm64", Labels: []string{"fast"}}
	for _, lists := range [][]string{
		{"memory=8Gi,gpu,system=linux/arm64,fast"},
		{"Mem = 8", "GPUs=1", "os=Linux, arch=aarch64", "@fast"},
		{"memory=8192 MiB", "gpu", "system=Linux aarch64", "label=fast"},
	} {
		if got, err := ParseRequirements(lists); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", lists, got, err)
		}
	}
	for _, text := range []string{"memory", "memory=1,5G", "memory=-1", "memory=lots", "gpu=x", "memroy=1G", "system=", "=x", "memory>8G"} {
		if got, err := ParseRequirements([]string{text}); !fault.IsInput(err) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func FuzzParseRequirements(f *testing.F) {
	f.Add("memory=1e3,gpu=2,,x")
	f.Fuzz(func(t *testing.T, text string) {
		if r, err := ParseRequirements([]string{text}); err == nil && (r.MemoryBytes < 0 || r.GPUs < 0) || err != nil && !fault.IsInput(err) {
			t.Fatalf("got %+v, %v", r, err)
		}
	})
}
