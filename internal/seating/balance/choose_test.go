package balance

import (
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/seating/loadindex"
	"github.com/usher/usher/internal/testrun"
)

var two = []string{"a", "b"}

func steady(cores, speed float64, load loadindex.Sample) Report {
	return Report{Cores: cores, MemoryBytes: 8 << 30, Speed: speed, Window: loadindex.Window{load, load, load, load}}
}

func idle(cores, speed float64) Report { return steady(cores, speed, loadindex.Sample{}) }

// peek returns a choice that leaves no job in flight.
func peek(b *Balancer, nowSec float64, job Job, hosts []string) Choice {
	choice := b.Choose(nowSec, job, hosts)
	b.Abandoned(choice.ID)
	return choice
}

func TestProbabilitiesSumToOneAndTheModelLoadsWhateverHappens(t *testing.T) {
	number := rapid.OneOf(rapid.Float64Range(0, 4), rapid.SampledFrom([]float64{0, -1, 1e-300, 1e300, math.NaN(), math.Inf(1)}))
	name := rapid.SampledFrom([]string{"a", "b", "c"})
	testrun.Property(t, func(t *rapid.T) {
		b, nowSec, last := New(1), 0.0, 0
		b.Options.Distributed = rapid.Bool().Draw(t, "distributed")
		id := func(t *rapid.T) ID { return ID(last - rapid.IntRange(0, 3).Draw(t, "back")) }
		t.Repeat(map[string]func(*rapid.T){
			"wait": func(t *rapid.T) { nowSec += rapid.Float64Range(-1, 100).Draw(t, "seconds") },
			"report": func(t *rapid.T) {
				load := loadindex.Sample(rapid.SliceOfN(number, int(loadindex.Signals), int(loadindex.Signals)).Draw(t, "load"))
				b.Report(nowSec, name.Draw(t, "host"), steady(number.Draw(t, "cores"), number.Draw(t, "speed"), load))
			},
			"send":    func(t *rapid.T) { b.NoteSendCost(name.Draw(t, "host"), number.Draw(t, "cost")) },
			"abandon": func(t *rapid.T) { b.Abandoned(id(t)) },
			"finish": func(t *rapid.T) {
				b.Finished(nowSec, id(t), Outcome{Seconds: number.Draw(t, "seconds"), CPUSeconds: number.Draw(t, "cpu"), DiskBytes: rapid.Int64().Draw(t, "disk"), PeakMemoryBytes: rapid.Int64().Draw(t, "memory")})
			},
			"choose": func(t *rapid.T) {
				choice, sum := b.Choose(nowSec, Job{Origin: name.Draw(t, "origin"), Batch: rapid.Bool().Draw(t, "batch")}, two), 0.0
				last = int(choice.ID)
				for _, c := range choice.Candidates {
					sum += c.Probability
					if c.Probability < 0 || c.Host == choice.Host && c.Probability == 0 {
						t.Fatalf("%+v", choice)
					}
				}
				if !numeric.Within(1-1e-9, 1+1e-9, sum) {
					t.Fatalf("probabilities sum to %g: %+v", sum, choice)
				}
			},
		})
		if _, err := Load(b.Save(), 1); err != nil {
			t.Fatal(err)
		}
	})
}

func TestOriginsThatChooseAtOnceDoNotPile(t *testing.T) {
	hosts := strings.Split("abcdefgh", "")
	b := New(1)
	b.Options.Distributed = true
	for i := range 1600 { // the broadcasts tell of 8 jobs a second
		nowSec := float64(i) / 8
		b.Finished(nowSec, b.Choose(nowSec, Job{Origin: hosts[i%8]}, hosts).ID, Outcome{Failed: true})
	}
	for _, host := range hosts {
		b.Report(200, host, idle(1, 1))
	}
	b.Report(200, "a", idle(1, 1.3))
	counts := map[string]int{}
	for _, origin := range hosts {
		choice := b.Choose(201, Job{Origin: origin}, hosts)
		counts[choice.Host]++
		for _, c := range choice.Candidates {
			if c.InFlight > 0 || c.Probability > 0.25 || c.Probability > choice.Candidates[0].Probability {
				t.Errorf("%s sees another origin's job, or herds, or slights the fastest host: %+v", origin, c)
			}
		}
	}
	if len(counts) < 4 {
		t.Errorf("8 jobs went to %v", counts)
	}
}

func TestABurstTakesEveryCoreBeforeAnyTwice(t *testing.T) {
	for seed := range numeric.Seed(50) {
		for fastSpeed, job := range map[float64]Job{1: {}, 4: {Batch: true}} {
			b, counts := New(seed), map[string]int{}
			b.Report(-10, "c", idle(1, 1))
			b.Finished(0, b.Choose(-10, job, []string{"c"}).ID, Outcome{Seconds: 10, CPUSeconds: 10})
			b.Report(0, "a", idle(16, fastSpeed))
			b.Report(0, "b", idle(4, 1))
			for range 20 {
				counts[b.Choose(0, job, two).Host]++
			}
			if counts["a"] != 16 {
				t.Fatalf("seed %d, %+v: 20 jobs on 16 + 4 cores went %v", seed, job, counts)
			}
		}
	}
}

func TestOwnJobsCountOnceHoweverTheReportLags(t *testing.T) {
	b := New(1)
	b.Report(0, "a", idle(1, 1))
	id := b.Choose(0, Job{}, two[:1]).ID
	unseen, typical := b.Index(0, "a"), loadindex.Typical()
	b.Report(600, "a", steady(1, 1, b.hosts["a"].Shown(typical.Usage())))
	seen := b.Index(600, "a")
	b.Finished(600, id, Outcome{Failed: true})
	if ended := b.Index(600, "a"); unseen < 1.6 || math.Abs(seen-unseen) > 0.01 || math.Abs(ended-1) > 0.01 {
		t.Errorf("index %.2f before the report shows the job, %.2f once it does, %.2f when it has ended", unseen, seen, ended)
	}
}

func TestEachCommandGoesWhereWhatItNeedsIsFree(t *testing.T) {
	for command, test := range map[string]struct {
		outcome Outcome
		a, b    Report
		want    string
	}{
		"compute":  {Outcome{Seconds: 10, CPUSeconds: 10}, steady(2, 1, loadindex.Sample{loadindex.RunQueue: 2}), steady(2, 1, loadindex.Sample{loadindex.DiskBusy: 1}), "b"},
		"copy":     {Outcome{Seconds: 10, CPUSeconds: 0.5, DiskBytes: 1e9}, steady(2, 1, loadindex.Sample{loadindex.RunQueue: 2}), steady(2, 1, loadindex.Sample{loadindex.DiskBusy: 1}), "a"},
		"serial":   {Outcome{Seconds: 10, CPUSeconds: 10}, idle(2, 1.5), idle(8, 1), "a"},
		"threaded": {Outcome{Seconds: 10, CPUSeconds: 80}, idle(2, 1.5), idle(8, 1), "b"},
		"large":    {Outcome{Seconds: 10, CPUSeconds: 10, PeakMemoryBytes: 6 << 30}, steady(2, 1.5, loadindex.Sample{loadindex.MemoryUsed: 0.7}), idle(2, 1), "b"},
	} {
		b, job := New(1), Job{Command: command}
		b.Report(0, "c", idle(8, 1))
		b.Finished(10, b.Choose(0, job, []string{"c"}).ID, test.outcome)
		b.Report(10, "a", test.a)
		b.Report(10, "b", test.b)
		if choice := b.Choose(10, job, two); choice.Host != test.want {
			t.Errorf("after one run, %s went to %s: %+v", command, choice.Host, choice.Candidates)
		}
	}
}

func TestAShortJobStaysAtHomeWhereSendingIsDear(t *testing.T) {
	b, job := New(1), Job{Origin: "a", Command: "short"}
	b.Report(0, "a", idle(1, 1))
	b.Report(0, "b", idle(1, 2))
	b.NoteSendCost("b", 1)
	if why := peek(b, 0, job, two).Why(); !strings.HasPrefix(why, "b should finish it 30% sooner") {
		t.Errorf("unknown command: %s", why)
	}
	b.Finished(0.2, b.Choose(0, job, two[:1]).ID, Outcome{Seconds: 0.2, CPUSeconds: 0.2})
	if why := peek(b, 1, job, two).Why(); !strings.HasPrefix(why, "a is cheaper to send to than b") {
		t.Errorf("short command: %s", why)
	}
	if choice := b.Choose(1, job, nil); choice.ID != 0 || choice.Why() != "no host was available" {
		t.Errorf("no candidates: %+v", choice)
	}
}
