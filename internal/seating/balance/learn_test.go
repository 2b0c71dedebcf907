package balance

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"

	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/seating/loadindex"
)

func TestG(t *testing.T) {
	for speedUp, want := range map[float64]float64{0: -1.7183, 1.0 / 3: -0.6487, 1: 0, 3: 0.3935, math.Inf(1): 0.6321} {
		if got := G(speedUp); math.Abs(got-want) > 1e-4 {
			t.Errorf("G(%g) = %g, want %g", speedUp, got, want)
		}
	}
}

func TestPolicyGradientMatchesFiniteDifferences(t *testing.T) {
	b := New(1)
	b.Report(0, "a", steady(2, 1, loadindex.Sample{loadindex.DiskBusy: 0.3}))
	b.Report(1, "b", steady(2, 1.2, loadindex.Sample{loadindex.RunQueue: 0.6}))
	b.Report(2, "c", idle(2, 0.97))
	b.NoteSendCost("c", 0.1)
	b.Choose(2, Job{Origin: "a"}, []string{"a", "b", "c"})
	p := b.policy("a")
	for i := range p {
		p[i] += 0.3 * math.Sin(float64(i))
	}
	for picked := range b.options {
		want := fd.Gradient(nil, func(weights []float64) float64 {
			return math.Log(policy(weights).probabilities(b.options)[picked])
		}, p, &fd.Settings{Formula: fd.Central})
		before := p.probabilities(b.options)
		got := p.gradient(b.options, before, picked)
		if !floats.EqualApprox(got, want, 1e-5) {
			t.Errorf("option %d: gradient %v, want %v", picked, got, want)
		}
		for _, credit := range []float64{0.005, -0.005} {
			moved := slices.Clone(p)
			moved.reinforce(got, credit)
			if after := moved.probabilities(b.options); (after[picked]-before[picked])*credit <= 0 {
				t.Errorf("credit %g moved option %d from %v to %v", credit, picked, before, after)
			}
		}
	}
}

// A job runs on host a from 20 s to 40 s, and every job is expected to take 10 s.
//
//	decision   host  runs     eligibility   share
//	before     a     0–15     no overlap    0
//	earlier    a     10–30    e⁻¹ = 0.3679  0.1863
//	own        a     20–40    e⁰  = 1       0.5065
//	elsewhere  b     22–      other host    0
//	later      a     25–      e⁻½ = 0.6065  0.3072
func TestCreditSharesMatchAWorkedExample(t *testing.T) {
	b := New(1)
	start := func(atSec float64, host string) ID {
		id := b.Choose(atSec, Job{}, []string{host}).ID
		b.inFlight[id].typicalSec = 10
		return id
	}
	failed := Outcome{Failed: true}
	before, earlier := start(0, "a"), start(10, "a")
	b.Finished(15, before, failed)
	own, _, later := start(20, "a"), start(22, "b"), start(25, "a")
	b.Finished(30, earlier, failed)

	critic, got := &b.hosts["a"].critic, []float64{}
	b.inFlight[own].endSec = 40
	for _, c := range critic.share(b.inFlight[own]) {
		got = append(got, c.decision.startSec, c.share)
	}
	if want := []float64{10, 0.1863, 20, 0.5065, 25, 0.3072}; !floats.EqualApprox(got, want, 1e-4) {
		t.Errorf("starts and shares %v, want %v", got, want)
	}
	b.Finished(40, own, failed)
	if len(critic.decisions) != 3 {
		t.Errorf("%d decisions kept, want the 3 that overlap the running job", len(critic.decisions))
	}
	b.Finished(50, later, failed)
	if len(critic.decisions) != 0 {
		t.Errorf("%d decisions kept with no job running", len(critic.decisions))
	}
}

func TestFeedbackReachesAnotherOriginsPolicy(t *testing.T) {
	b := New(1)
	b.Options.Distributed = true
	b.Report(0, "a", idle(1, 1))
	b.Report(0, "b", idle(1, 1))
	b.Finished(10, b.Choose(0, Job{Origin: "x"}, two).ID, Outcome{Seconds: 10, CPUSeconds: 10})
	b.Report(10, "a", idle(1, 1))
	b.Report(10, "b", idle(1, 1))
	intruder := b.Choose(10, Job{Origin: "a"}, two)
	at := slices.Index(two, intruder.Host)
	victim := b.Choose(10, Job{Origin: "x"}, two[at:at+1])
	b.Finished(30, victim.ID, Outcome{Seconds: 20, CPUSeconds: 10})
	b.Restart()
	b.Report(0, "a", idle(1, 1))
	b.Report(0, "b", idle(1, 1))
	b.index = loadindex.NewModel(1)
	if now, was := peek(b, 0, Job{Origin: "a"}, two).Candidates[at].Probability, intruder.Candidates[at].Probability; now > was-0.005 {
		t.Errorf("the choice that slowed another origin's job went from probability %.3f to %.3f", was, now)
	}
}

func TestFailedAndAbandonedJobsTeachNothing(t *testing.T) {
	b := New(1)
	first, second := b.Choose(0, Job{}, two).ID, b.Choose(0, Job{}, two).ID
	before := b.Save()
	b.Finished(1, first, Outcome{Seconds: 1, Failed: true})
	b.Abandoned(second)
	b.Finished(1, second, Outcome{Seconds: 1})
	if !bytes.Equal(before, b.Save()) || len(b.inFlight) > 0 {
		t.Error("the model changed, or a job is still in flight")
	}
}

// Jobs sent to the faster host first spend 4 s on their files, which neither its index nor the
// measured cost of sending shows. Only the feedback does.
func TestSwitchingOffThePolicysLearningIsWorseWhereACostIsHidden(t *testing.T) {
	total := func(seed numeric.Seed, options Options) (totalSec float64) {
		b, random := New(seed), seed.Named("jobs").Random()
		b.Options = options
		for job := range 400 {
			nowSec := 1000 * float64(job)
			speeds, queues := []float64{1, 1.3}, []float64{random.Float64(), random.Float64()}
			for i, host := range two {
				b.Report(nowSec, host, steady(1, speeds[i], loadindex.Sample{loadindex.RunQueue: queues[i]}))
			}
			choice := b.Choose(nowSec, Job{Origin: "a"}, two)
			at := slices.Index(two, choice.Host)
			cpuSec := (5 + 10*random.Float64()) / speeds[at]
			seconds := cpuSec * (1 + queues[at])
			tookSec := seconds + 4*float64(at)
			totalSec += tookSec
			b.Finished(nowSec+tookSec, choice.ID, Outcome{Seconds: seconds, CPUSeconds: cpuSec})
		}
		return totalSec
	}
	var losses []float64
	for seed := range numeric.Seed(8) {
		losses = append(losses, total(seed, Options{FreezePolicy: true})/total(seed, Options{})-1)
	}
	if loss := numeric.MeanInterval(losses); loss.Low < 0.01 {
		t.Errorf("the frozen policy is slower by %+v, want over 1%%", loss)
	} else {
		t.Logf("slower by %+v", loss)
	}
}
