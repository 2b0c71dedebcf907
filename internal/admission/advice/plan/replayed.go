package plan

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/auto"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/numeric"
)

// periods is how many parts of a trace the bootstrap draws from.
const periods = 48

// replayed is a trace's demand. Its policies are learned along the trace, as in a backtest.
type replayed struct {
	Options
	trace           *workload.Trace // the model's
	whole, from, to cluster.Millis
	patient         bool
	// shortestBlock is the periods that a request found running has left to run, on average.
	shortestBlock int
}

func newReplayed(m *market, problem Problem, options Options) *replayed {
	// Learning costs far more for each row than a replay does.
	const eventsPerRow, fewestRows = 2.5, 20_000
	rows, mostRows := problem.Trace.Rows, max(runEvents(options.Budget, len(m.shapes))/eventsPerRow, fewestRows)
	m.shrink(float64(len(rows)) * problem.Load / mostRows)
	factor := problem.Load / m.scale
	first := min(max(len(rows)-int(overrun*mostRows/factor), 0), len(rows)-2)
	d := &replayed{Options: options, whole: spanOf(problem.Trace)}
	d.from, d.to = problem.Trace.Period()
	if first > 0 {
		d.from = max(min(rows[first].Arrival, d.to-periods), d.from)
	}
	d.trace = resampled(problem.Trace, d.from, factor, options.Seed.Named("resampling"))

	var revenue, timesHoursLeft float64
	for i := range d.trace.Rows {
		row := &d.trace.Rows[i]
		hours := cluster.Overlap(row.Arrival, row.Arrival+row.Lifetime, d.from, d.to).Hours()
		earned := hours * row.Request.RevenuePerHour()
		revenue, timesHoursLeft = revenue+earned, timesHoursLeft+earned*hours/2
		d.patient = d.patient || row.Request.Patience > 0
	}
	if revenue > 0 {
		d.shortestBlock = int(math.Ceil(periods * timesHoursLeft / revenue / (d.to - d.from).Hours()))
	}
	return d
}

// resampled returns the rows that have not ended by from, each factor times on average. Further copies
// move by whole days, if the trace has a few, so that they keep the daily cycle but not the same instant.
func resampled(trace *workload.Trace, from cluster.Millis, factor float64, seed numeric.Seed) *workload.Trace {
	random, span := seed.Random(), trace.Rows[len(trace.Rows)-1].Arrival-from+1
	unit := cluster.Day
	if span < 3*cluster.Day {
		unit = max(span/periods, 1)
	}
	shifts := make([]cluster.Millis, int(factor)+1)
	for i := 1; i < len(shifts); i++ {
		shifts[i] = unit * cluster.Millis(1+random.Int64N(max(int64(span/unit)-1, 1)))
	}
	sample := *trace
	sample.Rows = nil
	for _, row := range trace.Rows {
		if row.Arrival+row.Lifetime < from {
			continue
		}
		for _, shift := range shifts[:min(int(factor+random.Float64()), len(shifts))] {
			moved := row
			if row.Arrival >= from && !row.AlreadyRunning {
				moved.Arrival = from + (row.Arrival-from+shift)%span
			}
			sample.Rows = append(sample.Rows, moved)
		}
	}
	slices.SortStableFunc(sample.Rows, func(a, b workload.Row) int { return cmp.Compare(a.Arrival, b.Arrival) })
	return &sample
}

func (d *replayed) used() *TraceUsed { return &TraceUsed{(d.to - d.from).Hours(), d.whole.Hours()} }

// lessons follows what auto may spend in a backtest.
func (d *replayed) lessons() int {
	const budgetShare, eventsAtFirst, eventsPerRow = 0.5, 16e6, 120
	return min(max(int(budgetShare*d.Budget/(eventsAtFirst+eventsPerRow*float64(len(d.trace.Rows)))), 2), 4)
}

// A recorder notes the versions of a learner's policy.
type recorder struct {
	*auto.Rehearsal
	course course
}

func (r *recorder) Retune(ctx context.Context, now cluster.Millis, s *scheduler.Scheduler) (why string, err error) {
	if why, err = r.Rehearsal.Retune(ctx, now, s); why != "" {
		r.course.later = append(r.course.later, version{now, r.Live()})
	}
	return why, err
}

func (d *replayed) learn(ctx context.Context, s *workload.Scenario) ([]*course, error) {
	if len(d.trace.Rows) == 0 {
		return nil, nil
	}
	r := &recorder{Rehearsal: auto.NewLearner(backtest.AssumedTypes(s, d.trace.Dated), d.Placement, d.Seed).Rehearse(auto.DefaultDelay)}
	r.course.first = r.Live()
	if _, err := backtest.Run(ctx, d.trace, s.Cluster, backtest.Options{Learner: r, Terms: s.Terms, Types: s.Types}); err != nil {
		return nil, err
	}
	return []*course{&r.course}, nil
}

func (d *replayed) waits() bool { return d.patient }

func (*replayed) runs(bool) int { return 1 }

func (d *replayed) run(ctx context.Context, s *workload.Scenario, c *course, fresh bool, _ int) *outcome {
	drive := &drive{
		scenario: s, course: c, calendar: terms.Calendar(d.trace.Dated), patient: d.patient,
		trace: d.trace,
		begin: d.from, from: d.from, to: d.to, periods: 1,
	}
	if fresh {
		drive.periods = periods
	}
	return drive.run(ctx)
}

func (d *replayed) estimate(series []float64, factor float64) Estimate {
	const mostBlocks, rowsPerBlock = 8, 5
	ones := slices.Repeat([]float64{1}, len(series))
	block := max(numeric.BlockLength(series, ones), d.shortestBlock, periods/mostBlocks)
	if periods/block < backtest.MinBlocks || len(d.trace.Rows) < rowsPerBlock*mostBlocks {
		return Estimate{Mean: factor * mean(series)}
	}
	return estimateOf(numeric.BlockBootstrap(series, ones, block, d.Seed.Named("bootstrap")).Scaled(factor))
}
