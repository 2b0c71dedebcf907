package balance

import (
	"testing"

	"github.com/usher/usher/internal/seating/loadindex"
)

func TestWaitingForACore(t *testing.T) {
	compile, nap := Job{Origin: "a", Command: "compile"}, Job{Origin: "a", Command: "nap"}
	batch := compile
	batch.Batch = true
	for _, test := range []struct {
		name       string
		job        Job
		tasksOnB   float64
		ranSec     float64 // of the 10 s that the job on host a usually takes
		waiting    int
		shouldWait bool
	}{
		{"a fast host is soon free", compile, 3, 5, 1, true},
		{"an equal host is free now", compile, 0, 9, 1, false},
		{"the line is long", compile, 3, 5, 5, false},
		{"the running job is overdue", compile, 3, 40, 1, false},
		{"the command needs no core", nap, 3, 5, 1, false},
		{"the command is new", Job{Origin: "a", Command: "new"}, 3, 5, 1, false},
		{"it is part of a batch", batch, 3, 5, 1, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			b, nowSec := New(1), 0.0
			for range waitAfterRuns {
				for i, job := range []Job{compile, nap} {
					b.Report(nowSec, "a", idle(1, 1))
					id := b.Choose(nowSec, job, two[:1]).ID
					nowSec += 10
					b.Finished(nowSec, id, Outcome{Seconds: 10, CPUSeconds: float64(10 - 10*i)})
				}
			}
			b.Choose(nowSec, compile, two[:1])
			nowSec += test.ranSec
			b.Report(nowSec, "b", steady(1, 1, loadindex.Sample{loadindex.RunQueue: test.tasksOnB, loadindex.CPUBusy: min(test.tasksOnB, 1)}))
			if got := b.ShouldWait(nowSec, test.job, two, test.waiting); got != test.shouldWait {
				t.Errorf("ShouldWait = %v", got)
			}
		})
	}
}
