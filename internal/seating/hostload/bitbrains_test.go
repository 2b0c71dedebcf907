package hostload

import (
	"os"
	"testing"
)

func TestReadsEveryBitbrainsFile(t *testing.T) {
	const dir = "../../../../shared/data/bitbrains"
	if _, err := os.Stat(dir); err != nil {
		t.Skip("the Bitbrains trace is not beside the checkout")
	}
	all, err := ReadAllSeries(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, series := range all {
		if series.StepSec != 300 || series.Seconds() > 32*86400 {
			t.Errorf("%s: %d steps of %g s, want up to a month at 300 s", series.Name, len(series.Points), series.StepSec)
		}
	}
}
