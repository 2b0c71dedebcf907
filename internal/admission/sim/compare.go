package sim

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/admission/lp"
	"github.com/usher/usher/internal/admission/policy"
	"github.com/usher/usher/internal/admission/workload"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/parallel"
)

// DefaultMaxEvents is the cap on each policy's events where Options sets none.
const DefaultMaxEvents = 250_000_000

// Options steers Compare. Its zero value gives the defaults.
type Options struct {
	// Seed is the user's. Compare draws only from the children of Seed.Named("evaluation").
	Seed numeric.Seed
	// Accuracy is the half-width wanted of each policy's revenue per node-hour. The default
	// is 0.25% of the upper bound, rounded down to one digit, and so suits any currency.
	Accuracy float64
	// MaxEvents caps the events of each policy.
	MaxEvents int64
	// Progress, if set, is called often and from several goroutines.
	Progress func(Progress)
}

// Progress is how far a comparison has come.
type Progress struct {
	Events int64 // of all policies
	// HalfWidth is the widest so far, and +Inf until the first batch ends.
	HalfWidth, Accuracy float64
}

// Check returns an error for a scenario that has no demand to simulate.
func Check(s *workload.Scenario) error {
	if len(s.Types) == 0 {
		return fault.Usage("the scenario has no types, so nothing would arrive",
			"add types as in the file that `usher init` writes, or replay a trace with `usher backtest`")
	}
	if eventsPerHour(s.Types) == 0 {
		return fault.Usage("no type has an arrival rate, so nothing would arrive",
			"give the types arrivals_per_hour and mean_lifetime, or replay a trace with `usher backtest`")
	}
	return nil
}

// Compare measures the steady state of one or more policies, in independent replications, until
// each revenue is as accurate as wanted or the cap on events is near. In each replication all
// policies meet the same requests. The result does not depend on the number of cores.
func Compare(ctx context.Context, s *workload.Scenario, policies []policy.Factory, opts Options) (*Comparison, error) {
	if err := Check(s); err != nil {
		return nil, err
	}
	c := &Comparison{Scenario: s, Bound: lp.Bound(s), Policies: make([]Outcome, len(policies))}
	c.UpperBound = c.Bound.RevenuePerHour / float64(s.Cluster.Nodes())
	c.Accuracy = cmp.Or(opts.Accuracy, defaultAccuracy(c.UpperBound))
	maxEvents := float64(cmp.Or(opts.MaxEvents, DefaultMaxEvents))
	// The start may bias the revenue by a quarter of the accuracy at most. Rejections and
	// utilisation should be right too, however rough the revenue may be.
	tolerance := 0.001
	if c.UpperBound > 0 {
		tolerance = min(max(c.Accuracy/c.UpperBound/4, 1e-6), tolerance)
	}
	var err error
	if c.Plan, err = newPlan(s, tolerance, maxEvents); err != nil {
		return nil, err
	}

	var events atomic.Int64
	affordable := int(min(maxEvents/max(c.Plan.events, 1), mostReplications))
	for batch := c.firstBatch(); batch > 0; batch = c.nextBatch(affordable) {
		halfWidth, results := c.HalfWidth(), make([]replication, min(batch, affordable)*len(policies))
		parallel.For(len(results), func(k int) {
			seed := opts.Seed.Named("evaluation").Child(c.Replications + k/len(policies))
			results[k] = c.replicate(ctx, policies[k%len(policies)], seed, func(more int64) {
				if total := events.Add(more); opts.Progress != nil {
					opts.Progress(Progress{total, halfWidth, c.Accuracy})
				}
			})
		})
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		c.add(results)
	}
	return c, nil
}

// mostReplications bounds the work where replications hold next to no events.
const mostReplications = 1_000_000

func defaultAccuracy(upperBound float64) float64 {
	digits := fmt.Sprintf("%.9e", upperBound/400)
	accuracy, _ := strconv.ParseFloat(digits[:1]+digits[len("0.123456789"):], 64)
	return accuracy
}

// firstBatch is as large as is cheap, since a few replications can agree by chance.
func (c *Comparison) firstBatch() int {
	const cheapEvents = 16_000_000
	return int(min(max(cheapEvents/c.Plan.events, fewestReplications), 16)) &^ 1
}

// nextBatch aims at the accuracy, but at most doubles the replications, as the aim is rough.
func (c *Comparison) nextBatch(affordable int) int {
	if c.Accurate() {
		return 0
	}
	done, ratio := float64(c.Replications), c.HalfWidth()/c.Accuracy
	batch := min(done*(ratio*ratio-1), done)
	return min(fewestReplications*int(math.Ceil(batch/fewestReplications)), affordable-c.Replications)
}

type replication struct {
	tally  Tally
	events int64
}

// replicate runs one policy on one seed, in slices short enough to notice cancellation.
func (c *Comparison) replicate(ctx context.Context, factory policy.Factory, seed numeric.Seed, handled func(events int64)) replication {
	if ctx.Err() != nil {
		return replication{}
	}
	p, s := &c.Plan, c.Scenario
	tally := Tally{From: p.Prelude + p.WarmUp, To: p.Prelude + p.WarmUp + p.Span, ByType: make([]TypeTally, len(s.Types))}
	run := NewRun(s.Cluster, factory(), newQuickStart(s.Types, p.preludeMean, p.Prelude, seed))
	widest := slices.MaxFunc(s.Types, func(a, b workload.Type) int { return a.Request.Count - b.Request.Count })
	const copiesPerSlice = 100_000
	count := cluster.Millis(p.events*float64(widest.Request.Count)/copiesPerSlice) + 1
	for now := cluster.Millis(0); now < tally.To && ctx.Err() == nil; {
		length := p.WarmUp + p.Span
		if now < p.Prelude {
			length = p.Prelude
		}
		before := run.Events
		now = min(now+length/count+1, tally.To)
		run.Until(now, &tally)
		handled(run.Events - before)
	}
	return replication{tally, run.Events}
}
