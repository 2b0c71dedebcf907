package model

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/usher/usher/internal/admission/adapter/slurm/commands"
	"github.com/usher/usher/internal/admission/adapter/slurm/factors"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/order"
	"github.com/usher/usher/internal/admission/formats/scontrol"
	"github.com/usher/usher/internal/admission/learn/tuning"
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
	_, p := studyOf(site, history, 10_000).Predict(t.Context(), Prior())
	if ratio := p.Alone.MeanSec / p.Recorded.MeanSec; p.Jobs != len(history) || ratio < 0.98 || ratio > 1.02 {
		t.Errorf("the model of Slurm alone is far from what happened: %+v", p)
	}
	if p.SlowdownChange > -0.25 || p.WithUsher.WideP99Sec > 1.5*p.Alone.WideP99Sec {
		t.Errorf("putting the brief ones first gives %+v", p)
	}
	if _, p := studyOf(site, history, 0).Predict(t.Context(), Prior()); p.SlowdownChange != 0 {
		t.Errorf("with no cap to use, the change is %v", p.SlowdownChange)
	}
}

func TestTuningMovesOnEvidenceOnly(t *testing.T) {
	site, history := busySite(t, 1500)
	blind := Prior()
	blind.Reservation.Brevity, blind.Reservation.Length = 0.03, 0
	study := studyOf(site, history, 10_000)
	tuned := study.Tune(t.Context(), blind)
	slowdown := func(o order.Order) float64 {
		o.DueMillis = tuned.DueMillis
		return study.replay(t.Context(), study.jobs, study.steered(), o).MeanSlowdown
	}
	if before, after := slowdown(blind), slowdown(tuned); after > 0.9*before {
		t.Errorf("tuning to %+v took the slowdown from %.2f to %.2f", tuned, before, after)
	}
	short := studyOf(site, history[:200], 10_000).Tune(t.Context(), Prior())
	short.DueMillis, short.WideShare = 0, Prior().WideShare
	if short.Rollouts == 0 || tuning.Differ(short, Prior()) {
		t.Errorf("200 jobs took the order to %+v", short)
	}
}

// rankingOf has followed one job of each time limit on a cluster of 100 processors. It returns their traits too.
func rankingOf(o order.Order, historyJobs int, cpus cluster.Amount, limits ...cluster.Millis) (*Ranking, []order.Traits) {
	ranking := NewRanking(o, historyJobs)
	return ranking, follow(ranking, 0, cpus, limits...)
}

func follow(ranking *Ranking, arrival cluster.Millis, cpus cluster.Amount, limits ...cluster.Millis) (traits []order.Traits) {
	capacity, waiting := cluster.Vector{100 * cluster.Unit}, map[*cluster.Request]cluster.Millis{}
	byLimit := func(r *cluster.Request) order.Traits { return traitsOf(nil, 0, r, capacity) }
	for _, limit := range limits {
		r := &cluster.Request{Demand: cluster.Vector{cpus * cluster.Unit}, Count: 1, DeclaredLifetime: limit}
		waiting[r], traits = arrival, append(traits, byLimit(r))
	}
	ranking.Follow(maps.All(waiting), capacity, byLimit)
	return traits
}

func TestEveryJobComesToTheWholeCap(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 50 {
		o := Prior()
		o.Reservation.Length, o.Reservation.Width, o.DueFactor = 1.4*random.Float64(), 2*random.Float64()-0.5, 0.5+random.Float64()
		ranking, traits := rankingOf(o, 100, cluster.Amount(1+random.IntN(100)), cluster.Minute, cluster.Hour, 7*cluster.Day)
		job, last := traits[random.IntN(len(traits))], int64(0)
		for waited := cluster.Second; waited < 100*ranking.scale.due; waited += waited / 4 {
			factor := factors.Level(ranking.Share(job, waited), 100)
			if factor < last {
				t.Fatalf("under %+v a factor falls from %d to %d", o, last, factor)
			}
			last = factor
		}
		if last != 100 {
			t.Fatalf("under %+v a job's factor stays at %d", o, last)
		}
	}
}

func TestTheScaleFollowsTheJobsButNotOneArrival(t *testing.T) {
	ranking, traits := rankingOf(Prior(), 0, 1, slices.Repeat([]cluster.Millis{cluster.Minute, 10 * cluster.Minute}, 50)...)
	was := ranking.Share(traits[1], 0)
	follow(ranking, 1, 1, cluster.Day)
	if now := ranking.Share(traits[1], 0); now != was || was > 0.5 {
		t.Errorf("one arrival took the longer job's share from %.2f to %.2f", was, now)
	}
	follow(ranking, 2, 1, slices.Repeat([]cluster.Millis{10 * cluster.Minute, cluster.Day}, recentJobs)...)
	if now := ranking.Share(traits[1], 0); now < 0.95 {
		t.Errorf("among far longer jobs, its share is %.2f", now)
	}
}

func TestAShortHistorysTailIsNotTrusted(t *testing.T) {
	o := Prior()
	o.DueMillis = 4 * cluster.Hour
	short, _ := rankingOf(o, 30, 10, cluster.Hour)
	long, _ := rankingOf(o, 1000, 10, cluster.Hour)
	if short.scale.due < 12*cluster.Hour || long.scale.due > 6*cluster.Hour {
		t.Errorf("wide jobs fall due after %d ms on 30 jobs, and %d ms on 1,000", short.scale.due, long.scale.due)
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
		traits := m.Traits(history[39].End, NewTranslator(site).Request(&j), site.Spec(nil).Capacity())
		return traits.Work() // it takes the whole cluster
	}
	if brief, long := mean("brief"), mean("long"); 2*brief > long {
		t.Errorf("it expects %d ms of a brief job, and %d ms of a long one", brief, long)
	}
}
