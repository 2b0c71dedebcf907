package main

import (
	"errors"
	"io/fs"
	"os"
	"testing"

	"github.com/usher/usher/internal/samples/slurmsite"
	"github.com/usher/usher/internal/testrun"
)

func TestSlowdownIsBelowEASYWhereJobsRunForHours(t *testing.T) {
	testrun.Long(t)
	all, err := replayGenerated(t.Context(), slurmsite.Usual, firstSeed, 4)
	if err != nil {
		t.Fatal(err)
	}
	if ratio := geometricMean(all.slowdown).Mean; ratio > 0.85 {
		t.Errorf("the mean bounded slowdown is %.2f times EASY's", ratio)
	}
}

func TestOnARealLogSlowdownIsHalvedWithoutHurtingTheWide(t *testing.T) {
	testrun.Long(t)
	const data = "../../../shared/data"
	kth := logs[0]
	if _, err := os.Stat(kth.path(data)); errors.Is(err, fs.ErrNotExist) {
		t.Skip("the log is not in ../shared/data")
	}
	trace, spec, err := kth.read(t.Context(), data)
	if err != nil {
		t.Fatal(err)
	}
	r, err := learned.replay(t.Context(), trace, spec)
	if err != nil {
		t.Fatal(err)
	}
	own, easy := r.Waits, r.AdmitAll.Waits
	if r.Admitted != r.Requests {
		t.Errorf("of %d jobs only %d ran", r.Requests, r.Admitted)
	}
	if own.MeanSlowdown > 46 || own.MeanSec > 0.85*easy.MeanSec {
		t.Errorf("the mean bounded slowdown is %.1f, and the mean wait %.2f times EASY's", own.MeanSlowdown, own.MeanSec/easy.MeanSec)
	}
	if own.Widest.P99Sec > 1.3*easy.Widest.P99Sec {
		t.Errorf("99%% of the widest tenth start within %.0f s, and under EASY %.0f s", own.Widest.P99Sec, easy.Widest.P99Sec)
	}
}
