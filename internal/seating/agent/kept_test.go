package agent

import (
	"strings"
	"testing"

	"github.com/usher/usher/internal/seating/wire"
)

func TestAKeptJobOfVersion1Opens(t *testing.T) {
	j, err := loadKept("testdata/kept-v1")
	if err != nil {
		t.Fatal(err)
	}
	if s := j.current(); !s.Started || !s.Complete || s.IsLost || s.Code != 3 || s.Seconds <= 0 {
		t.Errorf("the status is %+v", s)
	}
	for i, want := range [wire.Outputs]string{"output\n", "errors\n", "built\n"} {
		var got strings.Builder
		if err := j.outputs[i].Play(&got, 0, nil, func(int64) {}); err != nil || !strings.Contains(got.String(), want) {
			t.Errorf("%s: %q, %v", tapeNames[i], &got, err)
		}
	}
}
