package rollout

import (
	"context"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lp"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/train/setup"
	"github.com/usher/usher/internal/admission/replay"
	"github.com/usher/usher/internal/admission/replay/sim"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/parallel"
)

const (
	// mostNodes keeps the cost from growing with the cloud.
	mostNodes = 48
	// fewestRollOuts is what the budget must pay for, on fewer nodes if need be.
	fewestRollOuts = 600
	// mostRollOuts bounds the memory: a larger budget makes them longer.
	mostRollOuts = 10_000
	// chains is the number of long runs that states are sampled from.
	chains = 8
	// samplesPerRun is about how many decisions of each type a run keeps.
	samplesPerRun = 200
)

// A lab runs roll-outs, on a cluster that is cut down where the real one is large.
type lab struct {
	setup.Options
	scenario *workload.Scenario
	// A roll-out tries other decisions for hold, and then follows the rule for tail.
	hold, tail    cluster.Millis
	eventsPerHour float64
	bound         lp.Solution
	// rents is, by type, what the resources of one request are worth an hour by the linear program.
	rents  []float64
	start  []replay.Resident // a state of admit-all
	spent  float64
	seeded int
}

func newLab(ctx context.Context, s *workload.Scenario, o setup.Options) *lab {
	const staysHeld = 3
	stay := min(s.Stay(), cluster.Forever/1024)
	l := &lab{Options: o, hold: staysHeld * stay, tail: stay}
	l.scenario = setup.Shrunk(setup.WithoutBrief(s, stay), mostNodes, func(smaller *workload.Scenario) bool {
		l.eventsPerHour = workload.EventsPerHour(smaller.Types)
		return fewestRollOuts*l.events(l.hold) <= o.Budget
	})
	// Where events are few, a longer roll-out spends less of itself on starting and on the tail.
	const worthwhileEvents = 10_000
	events := min(max(worthwhileEvents, o.Budget/mostRollOuts), o.Budget/fewestRollOuts)
	l.hold = min(max(l.hold, cluster.FromHours(events/l.eventsPerHour)), cluster.Forever/64)

	l.bound = lp.Bound(l.scenario)
	l.rents = make([]float64, len(s.Types))
	for i := range s.Types {
		r := &s.Types[i].Request
		for j, amount := range r.Demand {
			l.rents[i] += l.bound.Prices[j] * amount.Float() * float64(r.Count)
		}
	}
	trial := sim.NewTrial(l.scenario, 0)
	run, _ := trial.Start(policy.AdmitAll{Placement: o.Placement}, l.seeds(1)[0])
	l.advance(ctx, run, trial.Settled())
	l.start, l.spent = residentsAt(run, trial.Settled()), float64(run.Events)
	return l
}

func (l *lab) nodes() int { return l.scenario.Cluster.Nodes() }

// events returns what a roll-out costs at most, on average.
func (l *lab) events(hold cluster.Millis) float64 { return (hold + l.tail).Hours() * l.eventsPerHour }

func (l *lab) seeds(count int) []numeric.Seed {
	seeds := make([]numeric.Seed, count)
	for k := range seeds {
		seeds[k] = l.Seed.Child(l.seeded + k)
	}
	l.seeded += count
	return seeds
}

// advance goes in slices short enough to notice cancellation.
func (l *lab) advance(ctx context.Context, run *replay.Run, end cluster.Millis) {
	const eventsPerSlice = 200_000
	slice := max(cluster.FromHours(eventsPerSlice/l.eventsPerHour), 1)
	for now := cluster.Millis(0); now < end && ctx.Err() == nil; now += slice {
		run.Until(min(now+slice, end))
	}
}

// residentsAt returns the state of a run, with the clock set back from now to 0.
func residentsAt(run *replay.Run, now cluster.Millis) []replay.Resident {
	residents := run.Residents()
	for k := range residents {
		residents[k].Start, residents[k].End = 0, residents[k].End-now
	}
	return residents
}

// runAll runs roll-outs on all cores. They mean nothing once ctx is done.
func (l *lab) runAll(ctx context.Context, runs []*rollOut) {
	parallel.For(len(runs), func(k int) { l.run(ctx, runs[k]) })
	for _, r := range runs {
		l.spent += float64(r.events + 1)
	}
	l.ReportSpent(l.spent)
}

// run counts a request's rent for the time that it runs, and the rest of its price on admission,
// for its mean lifetime. In the long run that is the revenue. But the luck of a lifetime adds
// little noise to it, and a request that outlasts the roll-out is not credited with the room it blocks.
func (l *lab) run(ctx context.Context, r *rollOut) {
	// Roll-outs may be shorter than a cycle, so they start at any time of it.
	from := cluster.Millis(r.seed.Named("start").Random().Float64() * float64(workload.Cycle(l.scenario.Types)))
	run := replay.New(scheduler.Config{Cluster: l.scenario.Cluster, Policy: r}, workload.NewPoissonFrom(l.scenario.Types, from, r.seed))
	tally := &run.Tally
	tally.To = r.hold + l.tail
	run.Restore(0, r.residents, nil)
	l.advance(ctx, run, tally.To)
	for i := range tally.ByType {
		row := &tally.ByType[i]
		r.revenue += l.rents[i]*tally.RunMillisOf(row, tally.To)/float64(cluster.Hour) + float64(row.Verdicts[cluster.Admitted])*l.surplus(i)
	}
	r.events = run.Events
	if r.samples != nil {
		r.residents = residentsAt(run, tally.To)
	}
}

// surplus returns what a request of the i-th type pays over its rent, in a mean lifetime.
func (l *lab) surplus(i int) float64 {
	t := &l.scenario.Types[i]
	return (t.Request.RevenuePerHour() - l.rents[i]) * t.Lifetime.Mean.Hours()
}
