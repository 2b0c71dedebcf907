package sim

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lp"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/parallel"
)

const (
	// DefaultMaxEvents is the cap on each policy's events where Options sets none.
	DefaultMaxEvents = 250_000_000
	// DefaultMaxWaitingEvents takes its place where requests wait, as each event then costs more.
	DefaultMaxWaitingEvents = DefaultMaxEvents / 8
	maxLoadFactor           = 1_000_000
)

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

// Check returns the error that Compare would, without simulating.
func Check(s *workload.Scenario, opts Options) error {
	_, err := newComparison(s, opts)
	return err
}

func newComparison(s *workload.Scenario, opts Options) (*Comparison, error) {
	if len(s.Types) == 0 {
		return nil, fault.Usage("the scenario has no types, so nothing would arrive",
			"add types as in the file that usher init writes, or replay a trace with usher backtest")
	}
	if workload.EventsPerHour(s.Types) == 0 {
		return nil, fault.Usage("no type has an arrival rate, so nothing would arrive",
			"give the types arrivals_per_hour and mean_lifetime, or replay a trace with usher backtest")
	}
	if load, _ := s.LoadFactor(); !(load <= maxLoadFactor) || math.IsInf(workload.EventsPerHour(s.Types), 0) {
		return nil, fault.Usage(fmt.Sprintf("the demand is over %d times the capacity", maxLoadFactor),
			"check the units of the rates, lifetimes and demands")
	}
	c := &Comparison{Scenario: s, Bound: lp.Bound(s)}
	c.UpperBound = c.Bound.RevenuePerHour / float64(s.Cluster.Nodes())
	c.Accuracy = cmp.Or(opts.Accuracy, defaultAccuracy(c.UpperBound))
	// The start may bias the revenue by a quarter of the accuracy at most. Rejections and
	// utilisation should be right too, however rough the revenue may be.
	tolerance := 0.001
	if c.UpperBound > 0 {
		tolerance = min(max(c.Accuracy/c.UpperBound/4, 1e-6), tolerance)
	}
	var err error
	c.Plan, err = newPlan(s, tolerance, float64(cmp.Or(opts.MaxEvents, DefaultMaxEvents)))
	return c, err
}

// Compare measures the steady state of one or more policies, in independent replications, until
// each revenue is as accurate as wanted or the cap on events is near. In each replication all
// policies meet the same requests. The result does not depend on the number of cores.
func Compare(ctx context.Context, s *workload.Scenario, policies []Entrant, opts Options) (*Comparison, error) {
	c, err := newComparison(s, opts)
	if err != nil {
		return nil, err
	}
	c.Policies = make([]Outcome, len(policies))
	for i, p := range policies {
		c.Policies[i].Discipline = cmp.Or(p.Discipline, queue.Revenue)
	}
	var events atomic.Int64
	for batch := c.firstBatch(); batch > 0; batch = c.nextBatch() {
		halfWidth, results := c.HalfWidth(), make([]replication, batch*len(policies))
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

func defaultAccuracy(upperBound float64) float64 {
	if upperBound == 0 {
		return 0
	}
	exponent := int(math.Floor(math.Log10(upperBound / 400)))
	return math.Floor(upperBound/400*math.Pow10(-exponent)+1e-9) / math.Pow10(-exponent)
}

// firstBatch is as large as is cheap, since a few replications can agree by chance.
func (c *Comparison) firstBatch() int {
	const cheapEvents = 16_000_000
	fours := int(min(max(cheapEvents/c.Plan.events/fewestReplications, 1), 4))
	return min(fours*fewestReplications, c.Plan.affordable)
}

// nextBatch aims at the accuracy, but at most doubles the replications, as the aim is rough.
func (c *Comparison) nextBatch() int {
	if c.Accurate() {
		return 0
	}
	done, ratio := float64(c.Replications), c.HalfWidth()/c.Accuracy
	batch := min(done*(ratio*ratio-1), done)
	return min(fewestReplications*int(math.Ceil(batch/fewestReplications)), c.Plan.affordable-c.Replications)
}

type replication struct {
	tally       account.Tally
	waits       *account.Waits // nil unless a type has patience
	keeper      *terms.Keeper
	events      int64
	leftWaiting int
}

// replicate runs one policy on one seed, in slices short enough to notice cancellation.
func (c *Comparison) replicate(ctx context.Context, entrant Entrant, seed numeric.Seed, handled func(events int64)) replication {
	if ctx.Err() != nil {
		return replication{}
	}
	s, p := cmp.Or(entrant.View, c.Scenario), &c.Plan
	config := scheduler.Config{Cluster: s.Cluster, Policy: entrant.Policy(), Terms: terms.New(s, terms.Undated), Enforcement: entrant.Enforcement}
	if HasPatience(s.Types) {
		config.Discipline = cmp.Or(entrant.Discipline, queue.Revenue)
	}
	run := replay.New(config, newQuickStart(s.Types, p.preludeMean, p.Prelude, seed))
	tally := &run.Tally
	*tally = account.Tally{From: p.Prelude + p.WarmUp, To: p.Prelude + p.WarmUp + p.Span, ByType: make([]account.Row, len(s.Types))}
	config.Terms.RecordFrom(tally.From)
	if config.Discipline != nil {
		run.Waits = account.NewWaits(s.Cluster.Capacity())
	}

	copiesPerEvent := 0.0
	for i := range s.Types {
		copiesPerEvent += 2 * s.Types[i].ArrivalsPerHour * float64(s.Types[i].Request.Count)
	}
	copiesPerEvent /= workload.EventsPerHour(s.Types)
	const copiesPerSlice = 100_000
	slices := cluster.Millis(p.events*copiesPerEvent/copiesPerSlice) + 1
	for now := cluster.Millis(0); now < tally.To && ctx.Err() == nil; {
		length := p.WarmUp + p.Span
		if now < p.Prelude {
			length = p.Prelude
		}
		before := run.Events
		now = min(now+length/slices+1, tally.To)
		run.Until(now)
		handled(run.Events - before)
	}
	return replication{*tally, run.Waits, config.Terms, run.Events, run.Waiting()}
}
