package model

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/usher/usher/internal/admission/adapter/slurm/commands"
	"github.com/usher/usher/internal/admission/adapter/slurm/factors"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/scontrol"
	"github.com/usher/usher/internal/admission/live/view"
)

// busySite has one node, on which jobs called brief and long take turns, with the same time limit, in order of arrival.
func busySite(t *testing.T, jobs int) (site *Site, history []commands.Job) {
	t.Helper()
	site = siteWith(t, "")
	site.Nodes = []scontrol.Node{{Name: "n", CPUs: 1, Partitions: "p", Open: true}}
	random, now, freeAt := rand.New(rand.NewPCG(1, 2)), 1000*cluster.Day, cluster.Millis(0)
	for i := range jobs {
		name, runTime := "brief", cluster.Minute
		if random.IntN(2) == 0 {
			name, runTime = "long", cluster.Hour
		}
		now += cluster.Millis(random.ExpFloat64() * float64(36*cluster.Minute))
		start := max(now, freeAt)
		freeAt = start + runTime
		history = append(history, commands.Job{
			ID: strconv.Itoa(i), Phase: commands.Ended, Name: name, NodeList: "n", Submit: now, Eligible: now, Start: start, End: freeAt,
			Ask: commands.Ask{Account: "lab", User: "ann", Partitions: "p", Nodes: 1, CPUs: 1, Limit: 2 * cluster.Hour},
		})
	}
	return site, history
}

func studyOf(site *Site, history []commands.Job, limit int64) *Study {
	return NewStudy(site, history, Settings{Cap: limit, Interval: 15 * cluster.Second, Seed: 1})
}

func TestThePredictionComparesSlurmWithAndWithoutTheFactors(t *testing.T) {
	site, history := busySite(t, 250)
	if studyOf(site, history[:LeastStudied-1], 1000) != nil {
		t.Error("a handful of jobs make a study")
	}
	_, p := studyOf(site, history, 10_000).Predict(t.Context(), Prior)
	if ratio := p.Alone.MeanSec / p.Recorded.MeanSec; p.Jobs != len(history) || ratio < 0.98 || ratio > 1.02 {
		t.Errorf("the model of Slurm alone is far from what happened: %+v", p)
	}
	if p.SlowdownChange > -0.25 || p.WithUsher.WideP99Sec > 1.5*p.Alone.WideP99Sec {
		t.Errorf("putting the brief ones first gives %+v", p)
	}
	if _, p := studyOf(site, history, 0).Predict(t.Context(), Prior); p.SlowdownChange != 0 {
		t.Errorf("with no cap to use, the change is %v", p.SlowdownChange)
	}
}

func TestTuningMendsABoostThatIgnoresLifetimes(t *testing.T) {
	site, history := busySite(t, 250)
	study, blind := studyOf(site, history, 10_000), Prior
	blind.Reservation.Brevity, blind.Reservation.Length = 0, 0
	tuned, moved := study.Tune(t.Context(), blind)
	_, before := study.Predict(t.Context(), blind)
	_, after := study.Predict(t.Context(), tuned)
	if !moved || after.SlowdownChange > before.SlowdownChange-0.2 {
		t.Errorf("tuning to %+v took the change from %.2f to %.2f", tuned, before.SlowdownChange, after.SlowdownChange)
	}
}

func TestEveryJobComesToTheWholeCap(t *testing.T) {
	site, history := busySite(t, 100)
	study, random := studyOf(site, history, 100), rand.New(rand.NewPCG(3, 4))
	boost := Prior
	for range 50 {
		steps[random.IntN(len(steps))](&boost, float64(2*random.IntN(2)-1))
		ranking := study.fit(boost, view.SlurmWaits{WideP99Sec: 3600})
		traits, last := study.traits[study.jobs[random.IntN(len(study.jobs))].request], int64(0)
		for waited := cluster.Second; waited < 100*ranking.boost.DueMillis; waited += waited / 4 {
			factor := factors.Level(ranking.Share(traits, waited), 100)
			if factor < last {
				t.Fatalf("under %+v a factor falls from %d to %d", boost, last, factor)
			}
			last = factor
		}
		if last != 100 {
			t.Fatalf("under %+v a job's factor stays at %d", boost, last)
		}
	}
}

func TestAShortHistorysTailIsNotTrusted(t *testing.T) {
	due := func(jobs int) cluster.Millis {
		site, history := busySite(t, jobs)
		return studyOf(site, history, 100).fit(Prior, view.SlurmWaits{WideP99Sec: 5 * 3600}).boost.DueMillis
	}
	if short, long := due(30), due(1000); short < 12*cluster.Hour || long > 6*cluster.Hour {
		t.Errorf("with a tail of 5 hours, wide jobs fall due after %d ms on 30 jobs, and %d ms on 1,000", short, long)
	}
}

func TestStandsAsideOnlyOnEvidenceOfHarm(t *testing.T) {
	for _, c := range []struct {
		jobs      int
		change    float64
		was, want bool
	}{{50, 0.5, false, false}, {5000, 0.1, false, true}, {5000, 0.01, false, false}, {5000, -0.01, true, true}, {5000, -0.1, true, false}} {
		if StandsAside(&view.SlurmPrediction{Jobs: c.jobs, SlowdownChange: c.change}, c.was) != c.want {
			t.Errorf("%+v", c)
		}
	}
}

func TestARunCountsOnceHoweverItIsSeen(t *testing.T) {
	site, history := busySite(t, 40)
	var m Memory
	observe := func(jobs ...commands.Job) {
		var requests []*cluster.Request
		for i := range jobs {
			requests = append(requests, NewTranslator(site).Request(&jobs[i]))
		}
		m.Observe(history[39].End, jobs, requests)
	}
	running := history[39]
	running.Phase, running.End = commands.Running, 0
	observe(history[38], running)
	m.Recall(site, history)
	observe(history[37:]...)
	observe(history[37:]...)
	if m.Ended() != 40 || m.Learned != 40 || len(m.running) != 0 {
		t.Errorf("it holds %d ends, has learned %d, and has %d running", m.Ended(), m.Learned, len(m.running))
	}
	mean := func(name string) cluster.Millis {
		j := history[0]
		j.Name = name
		return m.Traits(history[39].End, NewTranslator(site).Request(&j), site.Spec(nil).Capacity()).mean
	}
	if brief, long := mean("brief"), mean("long"); 2*brief > long {
		t.Errorf("it expects %d ms of a brief job, and %d ms of a long one", brief, long)
	}
}
