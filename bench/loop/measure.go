package main

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/auto"
	"github.com/usher/usher/internal/admission/replay"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/numeric"
)

// A till adds up what a learner's admissions pay after the warm-up.
type till struct {
	backtest.Learner
	rows    []workload.Row // yet to arrive
	revenue float64
}

func (t *till) Notify(e *scheduler.Event) {
	if e.Kind == scheduler.Started {
		t.revenue += e.Request.RevenuePerHour() * cluster.Overlap(e.At, e.At+t.rows[0].Lifetime, warmUp, end).Hours()
	}
	if e.AtArrival {
		t.rows = t.rows[1:]
	}
	t.Learner.Notify(e)
}

// revenue backtests a learner.
func (s scenario) revenue(trace *workload.Trace, learner backtest.Learner) float64 {
	counted := &till{Learner: learner, rows: trace.Rows}
	_, err := backtest.Run(context.Background(), trace, s.Cluster, backtest.Options{Learner: counted})
	kit.Check(err)
	return counted.revenue
}

// A series has one policy's revenue on each trace.
type series []float64

func (s scenario) follow(traces []*workload.Trace, table timetable) (revenues series) {
	for _, trace := range traces {
		arrivals := make(workload.Recorded, len(trace.Rows))
		for i := range trace.Rows {
			row := &trace.Rows[i]
			arrivals[i] = workload.Arrival{At: row.Arrival, Lifetime: row.Lifetime, Request: &row.Request}
		}
		run := replay.New(scheduler.Config{Cluster: s.Cluster, Policy: table[0].factory()}, &arrivals)
		run.Tally.From, run.Tally.To = warmUp, end
		for _, next := range table[1:] {
			run.Until(next.from)
			run.SetPolicy(next.from, next.factory(), terms.Enforced)
		}
		run.Until(end)
		revenues = append(revenues, run.Tally.Revenue(end))
	}
	return revenues
}

// loop runs the loop as `usher backtest` does, with nothing known of the demand but the events.
func (s scenario) loop(traces []*workload.Trace, events []workload.Event) (revenues series) {
	for i, trace := range traces {
		learner := auto.NewLearner(nil, place.MostUtilised, numeric.Seed(1).Child(i))
		learner.SetEvents(events)
		revenues = append(revenues, s.revenue(trace, learner.Rehearse(auto.DefaultDelay)))
	}
	return revenues
}

func (s scenario) traces(seed numeric.Seed, count int) (traces []*workload.Trace) {
	for i := range count {
		traces = append(traces, s.trace(seed.Child(i)))
	}
	return traces
}

func (a series) mean() float64 { return stat.Mean(a, nil) }

func (a series) minus(b series) series { return floats.SubTo(make(series, len(a)), a, b) }

// percentOf gives the mean of a over that of b, with its 95% interval.
func (a series) percentOf(b series, format string) string {
	ratio, n := a.mean()/b.mean(), float64(len(a))
	residuals := floats.AddScaledTo(make(series, len(a)), a, -ratio, b)
	margin := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * stat.StdDev(residuals, nil) / math.Sqrt(n) / math.Abs(b.mean())
	return fmt.Sprintf(format, 100*ratio, 100*margin)
}
