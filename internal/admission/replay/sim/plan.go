package sim

import (
	"fmt"
	"math"
	"sort"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/fault"
)

const (
	fewestReplications = 4
	mostReplications   = 100_000
	// No phase of a replication should cost more than this share of the cap on events.
	phaseShare = 1.0 / 64
	// longestPhase keeps the sum of the phases far from cluster.Forever.
	longestPhase = cluster.Forever / 64
)

// Plan lays out each replication: a prelude (see quickStart), a warm-up, and the span measured.
type Plan struct {
	Prelude, WarmUp, Span cluster.Millis
	// WantedWarmUp is more than WarmUp where the cap on events cut that short.
	WantedWarmUp cluster.Millis

	preludeMean cluster.Millis // the longest mean lifetime in the prelude
	events      float64        // of one replication, were nothing rejected
	affordable  int            // replications within the cap
}

// newPlan finds the phases that leave no more than a share tolerance of the start in what is measured.
func newPlan(s *workload.Scenario, tolerance, maxEvents float64) (Plan, error) {
	shortest, longest := cluster.Forever, cluster.Millis(0)
	for i := range s.Types {
		if t := &s.Types[i]; t.ArrivalsPerHour > 0 {
			shortest, longest = min(shortest, t.Lifetime.Mean), max(longest, t.Lifetime.Mean)
		}
	}
	// Exponential lifetimes forget the start after this many means.
	means, memory := -math.Log(tolerance), forgetsAfter(s, tolerance)
	preludeFor := func(mean cluster.Millis) cluster.Millis { return phase(means * mean.Hours()) }
	preludeEvents := func(mean cluster.Millis) float64 {
		return preludeFor(mean).Hours() * workload.EventsPerHour(hurried(s.Types, mean))
	}

	p := Plan{preludeMean: min(longest, max(phase(memory.Hours()/means), shortest))}
	// A heavy tail may never be forgotten, but the prelude has already drawn it from the steady state.
	p.WantedWarmUp = min(memory, 10*preludeFor(p.preludeMean))
	budget, perHour := maxEvents*phaseShare, workload.EventsPerHour(s.Types)
	for p.preludeMean > shortest && preludeEvents(p.preludeMean) > budget {
		p.preludeMean = max(p.preludeMean/2, shortest)
	}
	p.Prelude = preludeFor(p.preludeMean)
	p.WarmUp = min(p.WantedWarmUp, phase(budget/perHour))
	const fewestEvents = 10_000
	p.Span = workload.WholeCycles(s.Types, phase(min(max(10*p.WarmUp.Hours()*perHour, fewestEvents), budget)/perHour))
	p.events = preludeEvents(p.preludeMean) + (p.WarmUp+p.Span).Hours()*perHour

	if needed := fewestReplications * p.events; !(needed <= maxEvents) {
		return p, fault.Usage(
			fmt.Sprintf("filling this cluster to its steady state takes about %.3g events, and the cap is %.0f", needed, maxEvents),
			"simulate fewer nodes or a lower load, or raise --max-events")
	}
	p.affordable = int(min(maxEvents/p.events, mostReplications))
	return p, nil
}

func phase(hours float64) cluster.Millis { return min(max(cluster.FromHours(hours), 1), longestPhase) }

// forgetsAfter returns the time after which what ran at the start holds no more than a share
// tolerance of the offered revenue, nor of the offered use of the cluster.
func forgetsAfter(s *workload.Scenario, tolerance float64) cluster.Millis {
	capacity := s.Cluster.Capacity()
	forgotten := func(span cluster.Millis) bool {
		var revenue, use float64 // outstanding, less what is tolerated
		for i := range s.Types {
			if t := &s.Types[i]; t.ArrivalsPerHour > 0 {
				excess := t.Offered() * (t.Lifetime.Outstanding(span) - tolerance)
				revenue += excess * t.Request.RevenuePerHour()
				use += excess * float64(t.Request.Count) * t.Request.Demand.LargestShare(capacity)
			}
		}
		return revenue <= 0 && use <= 0
	}
	// Spans a sixteenth of a doubling apart, up to longestPhase.
	spanAt := func(step int) cluster.Millis { return cluster.Millis(math.Exp2(float64(step) / 16)) }
	return spanAt(sort.Search(16*int(math.Log2(float64(longestPhase))), func(step int) bool { return forgotten(spanAt(step)) }))
}
