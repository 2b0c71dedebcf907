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

// seasoned returns a balancer at 100 s, whose "compile" has run once on the idle host a, for the 10 s up to endedSec.
// Host b has two other tasks.
func seasoned(endedSec float64) (*Balancer, Job) {
	b, job := New(1), Job{Origin: "a", Command: "compile"}
	b.Report(endedSec-10, "a", idle(1, 1))
	b.Finished(endedSec, b.Choose(endedSec-10, job, two[:1]).ID, Outcome{Seconds: 10, CPUSeconds: 10})
	b.Report(100, "a", idle(1, 1))
	b.Report(100, "b", steady(1, 1, loadindex.Sample{loadindex.RunQueue: 2, loadindex.CPUBusy: 1}))
	return b, job
}

func TestAJobThatLeavesTheLineTakesTheFreeCore(t *testing.T) {
	b, job := seasoned(10)
	b.Choose(100, job, two[:1])
	if b.ShouldWait(100, job, two, 5) {
		t.Fatal("five in line should not all wait for one core")
	}
	if choice := b.Choose(100, job, two); choice.Host != "b" || choice.Candidates[0].ExpectedSec >= choice.Candidates[1].ExpectedSec {
		t.Errorf("want b, though sharing a would be quicker for this job alone: %+v", choice)
	}
}

func TestJobsWaitLessForAHostThatIsInDemand(t *testing.T) {
	for endedSec, want := range map[float64]bool{10: true, 100: false} {
		b, job := seasoned(endedSec)
		b.Choose(100, job, two[:1])
		if got := b.ShouldWait(100, job, two, 1); got != want {
			t.Errorf("with the last job ended at %g s, ShouldWait = %v", endedSec, got)
		}
	}
}

func TestAnotherOriginsJobStopsCountingWhenItsEndIsHeard(t *testing.T) {
	b := New(1)
	b.Options.Distributed = true
	b.Report(0, "a", idle(1, 1))
	alone, id := b.Index(0, "a"), b.Choose(0, Job{Origin: "x"}, two[:1]).ID
	b.Report(500, "a", steady(1, 1, loadindex.Sample{loadindex.RunQueue: 0.8, loadindex.CPUBusy: 0.8}))
	before := b.Index(500, "a")
	b.Finished(501, id, Outcome{Failed: true})
	if after := b.Index(501, "a"); before < 1.5*alone || after > 1.01*alone {
		t.Errorf("the index went from %.2f to %.2f, and is %.2f on the idle host", before, after, alone)
	}
}

func TestAStallInACommandsFirstRunsIsForgotten(t *testing.T) {
	// After one run that does not wait, a command is known to need a core. One that always waits is not.
	for laterSec, want := range map[float64]bool{10: true, 100: false} {
		b, job := New(1), Job{Origin: "a", Command: "compile"}
		for i, seconds := range []float64{100, 100, laterSec} {
			nowSec := 1000 * float64(i)
			b.Report(nowSec, "a", idle(1, 1))
			b.Finished(nowSec+seconds, b.Choose(nowSec, job, two[:1]).ID, Outcome{Seconds: seconds, CPUSeconds: 10})
		}
		if profile := b.index.Profile(job.Command); b.takesTurns(job, &profile) != want {
			t.Errorf("after a run of %g s, the profile is %+v", laterSec, profile)
		}
	}
}
