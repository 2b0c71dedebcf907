package sim

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/promise"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/numeric"
)

// Held returns a factory of policies that are held to the scenario's terms, each by a keeper of its own.
func Held(s *workload.Scenario, inner policy.Factory) policy.Factory {
	return func() policy.Policy { return held(s, inner()) }
}

// Observed is Held for a baseline, which is counted against the terms but does not heed them.
func Observed(s *workload.Scenario, inner policy.Factory) policy.Factory {
	return func() policy.Policy { return promise.New(s, promise.Undated).Observe(inner()) }
}

func held(s *workload.Scenario, p policy.Policy) policy.Policy {
	if !s.Terms.Bind() || promise.KeeperOf(p) != nil {
		return p
	}
	return promise.New(s, promise.Undated).Wrap(p)
}

// recordTerms makes the keeper of a run's policy, if it has one, count over the tally's span.
func (t *Tally) recordTerms(r *Run) {
	if t.keeper = promise.KeeperOf(r.Engine.Policy()); t.keeper != nil {
		t.keeper.RecordFrom(t.From)
	}
}

// Penalties returns what the rejections within the span have cost.
func (t *Tally) Penalties() float64 {
	if t.keeper == nil {
		return 0
	}
	return t.keeper.Penalties()
}

// addTerms counts one replication into o.Terms. The long run is all the replications together.
func (o *Outcome) addTerms(tally *Tally, nodeHours float64) {
	if o.penalties = append(o.penalties, tally.Penalties()/nodeHours); tally.keeper == nil {
		return
	}
	promises := tally.keeper.Terms().Promises
	if o.records == nil {
		o.records = make([]promise.Record, len(promises))
	}
	for i, record := range tally.keeper.RecordsUntil(tally.To) {
		o.records[i].Merge(record)
	}
	o.Terms = promise.NewOutcome(promises, o.records, stat.Mean(o.penalties, nil))
	o.Terms.HeadroomNodes = tally.keeper.HeadroomKept()
}

// NetDifference is Difference for revenue less penalties.
func (c *Comparison) NetDifference(a, b int) numeric.Interval {
	differences := floats.SubTo(make([]float64, c.Replications), c.Policies[a].revenues, c.Policies[b].revenues)
	floats.Sub(differences, c.Policies[a].penalties)
	floats.Add(differences, c.Policies[b].penalties)
	return numeric.MeanInterval(differences)
}
