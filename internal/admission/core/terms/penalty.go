package terms

import (
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
)

// A lifetime is what is known of how long a party's requests run.
type lifetime struct {
	statedHours float64 // by the scenario, or 0
	Seen
}

// Seen is the mean lifetime of a party's requests that have ended, the latest counting most.
type Seen struct {
	Ended     int     `json:"ended,omitempty"`
	MeanHours float64 `json:"mean_hours,omitempty"`
}

func (k *Keeper) noteLifetime(r *cluster.Request, ran cluster.Millis) {
	const remembered = 10_000
	if len(k.scenario.Terms.Penalties) == 0 {
		return
	}
	parties := k.partiesOf(r)
	for _, p := range parties {
		if l := &p.lifetime; p.penalty > 0 && parties[0].lifetime.statedHours == 0 {
			l.Ended = min(l.Ended+1, remembered)
			l.MeanHours += (max(ran, cluster.Second).Hours() - l.MeanHours) / float64(l.Ended)
			k.touch(p)
		}
	}
}

// markUp returns the penalty that admitting r saves, for each copy and each hour that it is
// expected to run: its type's stated mean, else the mean seen so far, else an hour.
func markUp(r *cluster.Request, parties [2]*party) float64 {
	perHour := 0.0
	for _, p := range parties {
		if p.penalty == 0 {
			continue
		}
		hours := parties[0].lifetime.statedHours
		if hours == 0 {
			if hours = 1; p.lifetime.Ended > 0 {
				// In steps, so that like requests keep like prices while the mean wavers.
				hours = math.Exp2(math.Round(4*math.Log2(p.lifetime.MeanHours)) / 4)
			}
		}
		perHour += p.penalty / hours
	}
	return perHour / float64(r.Count)
}

// MarkedUp returns r as a policy under the terms sees it: with its penalty as part of its price.
func (k *Keeper) MarkedUp(r *cluster.Request) *cluster.Request {
	more := markUp(r, k.partiesOf(r))
	if more == 0 {
		return r
	}
	marked := *r
	marked.PricePerHour += more
	marked.Sets = slices.Clone(r.Sets) // each runs, and earns, at its own price
	for i := range marked.Sets {
		marked.Sets[i].PricePerHour += more
	}
	return &marked
}

// MarkedUp returns the scenario to train on, whose penalties have become part of its prices.
// Its revenue differs from revenue less penalties by a constant, so the same policy is best for both.
func MarkedUp(s *workload.Scenario) *workload.Scenario {
	if len(s.Terms.Penalties) == 0 {
		return s
	}
	k, marked := New(s, Undated), *s
	marked.Types, marked.Terms.Penalties = slices.Clone(s.Types), nil
	for i := range marked.Types {
		marked.Types[i].Request = *k.MarkedUp(&s.Types[i].Request)
	}
	return &marked
}
