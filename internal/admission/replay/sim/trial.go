package sim

import (
	"context"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay"
	"github.com/usher/usher/internal/numeric"
)

// Trial lays out the runs that training compares policies on. It settles for a rougher start
// than Compare does, as training needs many runs and only their differences.
type Trial struct {
	Scenario *workload.Scenario
	// Memory is how long the cluster takes to forget a state; see workload.Scenario.Stay.
	Memory cluster.Millis
	// Span is the time measured, which begins at Settled.
	Span cluster.Millis
}

const (
	preludeMemories = 2
	settledMemories = 6
)

// NewTrial returns the trial that costs about that many events a run, or the least that can do.
func NewTrial(s *workload.Scenario, events float64) Trial {
	t := Trial{Scenario: s, Memory: max(min(s.Stay(), longestPhase/settledMemories), 2)}
	t.Span = workload.WholeCycles(s.Types, max(phase(events/costPerHour(s.Types))-t.Settled(), t.Settled()))
	return t
}

// Settled is when a run is near its steady state.
func (t Trial) Settled() cluster.Millis { return settledMemories * t.Memory }

// Events returns what one run costs, were nothing rejected.
func (t Trial) Events() float64 {
	return (t.Settled() + t.Span).Hours() * costPerHour(t.Scenario.Types)
}

// Stream returns the requests of one run, which depend on the seed alone.
func (t Trial) Stream(seed numeric.Seed) workload.Stream {
	return newQuickStart(t.Scenario.Types, t.Memory/2, preludeMemories*t.Memory, seed)
}

// Start returns a run at time 0 that tallies the span, and the keeper that holds p to the terms.
func (t Trial) Start(p policy.Policy, seed numeric.Seed) (*replay.Run, *terms.Keeper) {
	keeper := terms.New(t.Scenario, terms.Undated)
	keeper.RecordFrom(t.Settled())
	run := replay.New(scheduler.Config{Cluster: t.Scenario.Cluster, Policy: p, Terms: keeper}, t.Stream(seed))
	run.Tally.From, run.Tally.To = t.Settled(), t.Settled()+t.Span
	return run, keeper
}

// Revenue returns what p earns per node-hour in one run, less penalties. It means nothing once ctx is done.
func (t Trial) Revenue(ctx context.Context, p policy.Policy, seed numeric.Seed) float64 {
	tally, penalties := t.Tally(ctx, p, seed)
	return t.PerNodeHour(tally.Revenue(tally.To) - penalties)
}

// PerNodeHour divides a sum for one run by its node-hours.
func (t Trial) PerNodeHour(sum float64) float64 {
	return sum / t.Span.Hours() / float64(t.Scenario.Cluster.Nodes())
}

// Tally returns what happens under p in one run, and what its rejections and evictions cost. It means nothing once ctx is done.
func (t Trial) Tally(ctx context.Context, p policy.Policy, seed numeric.Seed) (tally *account.Tally, penalties float64) {
	const eventsPerSlice = 200_000
	run, keeper := t.Start(p, seed)
	end := run.Tally.To
	step := end/cluster.Millis(t.Events()/eventsPerSlice+1) + 1
	for now := cluster.Millis(0); now < end && ctx.Err() == nil; now += step {
		run.Until(min(now+step, end))
	}
	return &run.Tally, keeper.Penalties()
}
