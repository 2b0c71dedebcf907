package sim

import (
	"iter"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/core/lp"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/numeric"
)

// Comparison is the result of Compare. Revenues are per node-hour.
type Comparison struct {
	Scenario *workload.Scenario
	// Bound is the linear program's solution, and UpperBound its revenue.
	Bound      lp.Solution
	UpperBound float64
	// Accuracy is the half-width that was aimed at.
	Accuracy     float64
	Plan         Plan
	Replications int
	// Policies are in the order given.
	Policies []Outcome
}

// Outcome is what one policy did.
type Outcome struct {
	Revenue numeric.Interval
	// OverFirst is the paired difference from the first policy's revenue.
	OverFirst numeric.Interval
	// Types is in the order of the scenario's.
	Types []TypeOutcome
	// Utilisation is the mean share in use of each resource.
	Utilisation []float64
	// Evicted is per node-hour. EvictedShare is of the evictable requests that were admitted.
	Evicted, EvictedShare float64
	// Events counts the arrivals and departures simulated, from the prelude on.
	Events int64
	// Terms has its penalties per node-hour.
	Terms terms.Outcome
	// Waits is nil unless a type has patience. LeftWaiting sums the queue's length at the end of each replication.
	Waits       *account.Waits
	LeftWaiting int64
	Discipline  queue.Discipline

	records   []terms.Record
	penalties []float64   // by replication
	revenues  []float64   // by replication
	totals    []typeTotal // over the replications
}

type typeTotal struct {
	answered, rejected int64
	evictable, evicted int64
	revenue, runMillis float64
}

// TypeOutcome is one type's part of an Outcome.
type TypeOutcome struct {
	Revenue float64
	// RejectedShare is of the Answered that arrived while measuring, and 0 if none did.
	RejectedShare float64
	Answered      int64
}

// Difference returns policy a's revenue less policy b's, paired by replication.
func (c *Comparison) Difference(a, b int) numeric.Interval {
	return numeric.MeanInterval(floats.SubTo(make([]float64, c.Replications), c.Policies[a].revenues, c.Policies[b].revenues))
}

// NetDifference is Difference for revenue less penalties.
func (c *Comparison) NetDifference(a, b int) numeric.Interval {
	differences := floats.SubTo(make([]float64, c.Replications), c.Policies[a].revenues, c.Policies[b].revenues)
	floats.Sub(differences, c.Policies[a].penalties)
	floats.Add(differences, c.Policies[b].penalties)
	return numeric.MeanInterval(differences)
}

// Events returns the events simulated for all the policies.
func (c *Comparison) Events() int64 {
	var events int64
	for i := range c.Policies {
		events += c.Policies[i].Events
	}
	return events
}

// HalfWidth returns the largest half-width of any policy's revenue.
func (c *Comparison) HalfWidth() float64 {
	if c.Replications == 0 {
		return math.Inf(1)
	}
	widest := 0.0
	for i := range c.Policies {
		widest = max(widest, c.Policies[i].Revenue.HalfWidth())
	}
	return widest
}

// Accurate reports whether the accuracy was reached; if not, the cap on events came first.
func (c *Comparison) Accurate() bool { return c.HalfWidth() <= c.Accuracy || c.UpperBound == 0 }

// TooLarge yields the number of each type that even the empty cluster cannot hold, and why.
func (c *Comparison) TooLarge() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		fleet := place.New(c.Scenario.Cluster, place.FirstFit)
		for i := range c.Scenario.Types {
			t := &c.Scenario.Types[i]
			if t.ArrivalsPerHour > 0 && !fleet.CouldHold(&t.Request) && !yield(i, fleet.WhyTooLarge(&t.Request)) {
				return
			}
		}
	}
}

// add takes in a batch, which is ordered by replication and then by policy.
func (c *Comparison) add(batch []replication) {
	nodeHours := float64(c.Scenario.Cluster.Nodes()) * c.Plan.Span.Hours()
	for k, r := range batch {
		o := &c.Policies[k%len(c.Policies)]
		o.add(&r, nodeHours)
		o.addTerms(&r, nodeHours)
	}
	c.Replications += len(batch) / len(c.Policies)
	for i := range c.Policies {
		o := &c.Policies[i]
		o.Revenue, o.OverFirst = numeric.MeanInterval(o.revenues), c.Difference(i, 0)
		c.breakDown(o, nodeHours)
	}
}

func (o *Outcome) add(r *replication, nodeHours float64) {
	tally := &r.tally
	o.revenues = append(o.revenues, tally.Revenue(tally.To)/nodeHours)
	o.Events += r.events
	o.LeftWaiting += int64(r.leftWaiting)
	if o.totals == nil {
		o.totals, o.Waits = make([]typeTotal, len(tally.ByType)), r.waits
	} else if o.Waits != nil {
		o.Waits.Add(r.waits)
	}
	for i := range tally.ByType {
		row, total := &tally.ByType[i], &o.totals[i]
		total.answered += row.Answered()
		total.rejected += row.Rejected()
		total.evictable, total.evicted = total.evictable+row.AdmittedEvictable, total.evicted+row.Evicted
		total.revenue += tally.RevenueOf(row, tally.To)
		total.runMillis += tally.RunMillisOf(row, tally.To)
	}
}

// addTerms counts one replication into o.Terms. The long run is all the replications together.
func (o *Outcome) addTerms(r *replication, nodeHours float64) {
	o.penalties = append(o.penalties, r.keeper.Penalties()/nodeHours)
	promises := r.keeper.Terms().Promises
	if o.records == nil {
		o.records = make([]terms.Record, len(promises))
	}
	for i, record := range r.keeper.RecordsUntil(r.tally.To) {
		o.records[i].Merge(record)
	}
	evictions := terms.MergeEvictionResults(o.Terms.EvictionPromises, r.keeper.EvictionResults())
	o.Terms = terms.NewOutcome(promises, o.records, stat.Mean(o.penalties, nil))
	o.Terms.HeadroomNodes, o.Terms.EvictionPromises = r.keeper.HeadroomKept(), evictions
}

func (c *Comparison) breakDown(o *Outcome, nodeHours float64) {
	capacity, replications := c.Scenario.Cluster.Capacity(), float64(c.Replications)
	o.Types, o.Utilisation = make([]TypeOutcome, len(o.totals)), make([]float64, len(capacity))
	var evictable, evicted int64
	for i, total := range o.totals {
		evictable, evicted = evictable+total.evictable, evicted+total.evicted
		o.Types[i] = TypeOutcome{
			Revenue:       total.revenue / nodeHours / replications,
			RejectedShare: float64(total.rejected) / float64(max(total.answered, 1)),
			Answered:      total.answered,
		}
		r := &c.Scenario.Types[i].Request
		meanCopies := total.runMillis * float64(r.Count) / float64(c.Plan.Span) / replications
		for j, amount := range r.Demand {
			o.Utilisation[j] += meanCopies * float64(amount) / float64(max(capacity[j], 1))
		}
	}
	o.Evicted, o.EvictedShare = float64(evicted)/nodeHours/replications, float64(evicted)/float64(max(evictable, 1))
}
