package main

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"math"
	"os"
	"path/filepath"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/auto"
	"github.com/usher/usher/internal/admission/learn/forecast"
	"github.com/usher/usher/internal/admission/learn/train/setup"
	"github.com/usher/usher/internal/numeric"
)

// trainingSeed is never one that is measured on.
var trainingSeed = numeric.Seed(0).Named("rivals")

// A timetable switches between rules at set times.
type timetable []slot

type slot struct {
	from    cluster.Millis
	factory policy.Factory
}

// A coach trains policies for steady demand, as `usher train` does, and keeps them in a folder.
type coach struct {
	budget float64
	dir    string
}

func (c coach) train(s *workload.Scenario) policy.Factory {
	hash := fnv.New64a()
	for i := range s.Types {
		_, _ = fmt.Fprintf(hash, "%.6g ", s.Types[i].ArrivalsPerHour)
	}
	path := filepath.Join(c.dir, fmt.Sprintf("%d-%g-%x.json", s.Cluster.Nodes(), c.budget, hash.Sum64()))
	var rule *policy.Reserve
	if text, err := os.ReadFile(path); err == nil {
		kit.Check(json.Unmarshal(text, &rule))
	} else {
		rule = auto.Train(context.Background(), s, setup.Options{Seed: trainingSeed, Budget: c.budget})
		text, err := json.Marshal(rule)
		kit.Check(err)
		kit.Check(os.WriteFile(path, text, 0o600))
	}
	if rule == nil {
		return policy.AdmitAll{}.New
	}
	return rule.New
}

// A phase is steady demand, and the policy trained for it.
type phase struct {
	name    string
	demand  *workload.Scenario
	factory policy.Factory
}

func (c coach) phases(s scenario) []phase {
	phases := []phase{
		{name: "first rates", demand: s.steady(s.first, s.first+cluster.Hour)},
		{name: "mean rates", demand: s.steady(warmUp, end)},
		{name: "peak", demand: s.steady(s.peak, s.peak+cluster.Hour)},
	}
	for i := range phases {
		phases[i].factory = c.train(phases[i].demand)
	}
	return phases
}

// byPhase uses, in each hour, the policy trained for the load nearest to the true one from
// then until lead later: its mean, or its peak.
func byPhase(s scenario, phases []phase, lead cluster.Millis, forPeak bool) timetable {
	var table timetable
	for at := cluster.Millis(0); at < end; at += cluster.Hour {
		load, _ := s.steady(at, at+lead).LoadFactor()
		for ahead := at; forPeak && ahead < at+lead; ahead += cluster.Hour {
			then, _ := s.steady(ahead, ahead+cluster.Hour).LoadFactor()
			load = max(load, then)
		}
		nearest, least := 0, math.Inf(1)
		for i, p := range phases {
			if trained, _ := p.demand.LoadFactor(); math.Abs(trained-load) < least {
				nearest, least = i, math.Abs(trained-load)
			}
		}
		table = append(table, slot{at, phases[nearest].factory})
	}
	return table
}

// A seer is the loop's own tuner, told the true rates and lifetimes. It writes down what it decides by.
type seer struct {
	*auto.Rehearsal
	truth   *forecast.Truth
	budget  int
	nextAt  cluster.Millis
	written timetable
}

func (s *seer) Retune(ctx context.Context, now cluster.Millis, at *scheduler.Scheduler) (why string, err error) {
	switch {
	case now >= s.nextAt:
		s.nextAt += 2 * cluster.Day
		why, err = "it was told", s.Foretell(ctx, now, at, s.truth, s.budget)
	case len(s.written) > 1:
		why, err = s.Rehearsal.Retune(ctx, now, at)
	}
	if why != "" {
		s.written = append(s.written, slot{now, s.Live().New})
	}
	return why, err
}

// foretold returns the rules that a seer follows on a trace of its own.
func foretold(s scenario, budget int) timetable {
	told := &seer{
		Rehearsal: auto.NewLearner(nil, place.MostUtilised, trainingSeed).Rehearse(0), truth: &forecast.Truth{Types: s.Types, Rates: s},
		budget: budget, nextAt: cluster.Day, written: timetable{{0, policy.AdmitAll{}.New}},
	}
	s.revenue(s.trace(trainingSeed), told)
	return told.written
}
