package plan

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/parallel"
)

// A demand is what the clusters are tried on: a scenario's draws, or a trace.
type demand interface {
	// learn returns policies that suit s. lessons returns how many calls of learn the budget allows.
	learn(ctx context.Context, s *workload.Scenario) ([]*course, error)
	lessons() int
	// runs returns how many runs make a measurement, and run makes one of them.
	// Fresh runs are ones that the search has not seen, so only they give an unbiased estimate.
	runs(fresh bool) int
	run(ctx context.Context, s *workload.Scenario, c *course, fresh bool, i int) *outcome
	// waits reports whether any request has patience.
	waits() bool
	// estimate returns factor times the mean of a series from fresh runs.
	estimate(series []float64, factor float64) Estimate
}

// runEvents is what a search may spend on one trial. It makes more trials the more shapes there are.
func runEvents(budget float64, shapes int) float64 {
	return budget / float64(220+80*min(shapes, maxShapes))
}

// A trial is a cluster under a policy.
type trial struct {
	mix    mix
	course *course
}

type trialKey struct {
	mix    string
	course *course
	fresh  bool
}

// admitAllOn is admit-all's chooser.
func admitAllOn(_ context.Context, mixes ...mix) []trial {
	trials := make([]trial, len(mixes))
	for i, x := range mixes {
		trials[i] = trial{x, baseline}
	}
	return trials
}

// An outcome is what a trial gave.
type outcome struct {
	mix mix
	// These are for an hour of the real cluster, with an entry for each run or each period of a trace.
	revenues, penalties []float64
	evictions           []float64 // likewise, with an entry for each run

	records                     []terms.Record
	requests, rejected, waiting int64
	waitSeconds                 float64 // summed over those that started
	hasQueue                    bool
	// breach is 0 where every promise is kept, and grows with how badly they are broken.
	breach float64
}

func (o *outcome) net() []float64 { return minus(o.revenues, o.penalties) }

func minus(a, b []float64) []float64 { return floats.SubTo(make([]float64, len(a)), a, b) }

func mean(series []float64) float64 { return stat.Mean(series, nil) }

func (o *outcome) add(run *outcome) {
	o.revenues, o.penalties = append(o.revenues, run.revenues...), append(o.penalties, run.penalties...)
	o.requests, o.rejected, o.waiting = o.requests+run.requests, o.rejected+run.rejected, o.waiting+run.waiting
	o.evictions = append(o.evictions, run.evictions...)
	o.waitSeconds, o.hasQueue = o.waitSeconds+run.waitSeconds, run.hasQueue
	for i, record := range run.records {
		o.records[i].Merge(record)
	}
}

// KeptWindows is the share of its windows in which a promise must hold, since chance can break any one.
const KeptWindows = 0.95

// Breach returns 0 for a promise that counts as kept, and more the worse it is broken.
func Breach(r terms.Result) float64 {
	broken := float64(r.Windows-r.Kept) / float64(max(r.Windows, 1))
	if r.Window == workload.LongRun {
		broken = 0
	}
	if r.Share <= r.Limit+1e-12 && broken <= 1-KeptWindows {
		return 0
	}
	return max(r.Share-r.Limit, 0) + broken*r.Share
}

// measure returns the outcome of each trial, all on the same requests. They mean nothing once ctx is done.
func (p *planner) measure(ctx context.Context, fresh bool, trials ...trial) []*outcome {
	outcomes, promised := make([]*outcome, len(trials)), p.market.terms.Promises
	var pending []int
	for i, t := range trials {
		key := trialKey{fmt.Sprint(t.mix), t.course, fresh}
		if p.seen[key] == nil {
			p.seen[key], pending = &outcome{mix: t.mix, records: make([]terms.Record, len(promised))}, append(pending, i)
		}
		outcomes[i] = p.seen[key]
	}
	p.report(fmt.Sprintf("trial %d", len(p.seen)))
	each := p.demand.runs(fresh)
	runs := make([]*outcome, len(pending)*each)
	parallel.For(len(runs), func(k int) {
		t := trials[pending[k/each]]
		runs[k] = p.demand.run(ctx, p.market.model(t.mix), t.course, fresh, k%each)
	})
	for k, i := range pending {
		o := outcomes[i]
		for _, run := range runs[k*each:][:each] {
			o.add(run)
		}
		floats.Scale(p.market.scale, o.revenues)
		floats.Scale(p.market.scale, o.penalties)
		floats.Scale(p.market.scale, o.evictions)
		for _, r := range terms.NewOutcome(promised, o.records, 0).Promises {
			o.breach += Breach(r)
		}
	}
	return outcomes
}

// describe measures t on fresh runs, for the result.
func (p *planner) describe(ctx context.Context, t trial) Plan {
	m, o := p.market, p.measure(ctx, true, t)[0]
	counts := m.realCounts(t.mix)
	plan := Plan{
		Nodes: counts.nodes(), AdmitsAll: slices.Contains([]*course{baseline, termsAlone}, t.course),
		Revenue: p.demand.estimate(o.revenues, 1), Penalties: mean(o.penalties), Evicted: mean(o.evictions),
		RejectedShare: float64(o.rejected) / float64(max(o.requests, 1)),
		KeepsPromises: o.breach == 0, Promises: append([]terms.Result{}, terms.NewOutcome(m.terms.Promises, o.records, 0).Promises...),
	}
	for i, count := range counts {
		plan.Pools = append(plan.Pools, Count{m.shapes[i].Pool.Name, count})
	}
	if m.costed {
		plan.Cost = new(m.cost(t.mix))
	}
	if m.goal == MostProfit {
		plan.Profit = new(p.demand.estimate(m.objectives(o), 1))
	}
	if o.hasQueue {
		plan.MeanWaitSeconds = new(o.waitSeconds / float64(max(o.requests-o.rejected, 1)))
		plan.LeftWaitingShare = new(float64(o.waiting) / float64(max(o.requests+o.waiting, 1)))
	}
	return plan
}
