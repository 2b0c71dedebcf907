package policy

import (
	"errors"
	"fmt"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// Eviction is how a Reserve treats evictable requests. They have no tier, but must leave free a share of the cluster
//
//	FreeShare × (UsualCost / cost)^SizeExponent × (UsualWorth / worth)³
//
// where cost is what their room is worth for an hour. That room takes the next arrivals, which would otherwise evict.
// Small and cheap ones must leave most: evicting one frees little, and admitting one earns little.
type Eviction struct {
	FreeShare    float64 `json:"free_share"`
	SizeExponent int     `json:"size_exponent"`
	UsualCost    float64 `json:"usual_cost_per_hour"`
	UsualWorth   float64 `json:"usual_worth"`
	// Penalty is what an eviction is taken to cost where the terms do not say.
	Penalty float64 `json:"penalty"`
	// A request evicts only if it is expected to pay Restraint times the penalties.
	Restraint float64 `json:"restraint"`
	// Grouping draws evictable requests to the nodes that hold others, and keeps the rest away from those.
	Grouping float64 `json:"grouping"`
	// The mean lifetime and the mean stay of evictable requests, and the mean lifetime of the others.
	// They stand in for a predictor where there is none.
	MeanHours      float64 `json:"mean_hours"`
	StayHours      float64 `json:"stay_hours"`
	OtherMeanHours float64 `json:"other_mean_hours"`
}

// WorthExponent is the power in Eviction's formula.
const WorthExponent = 3

const mostSizeExponent = 3

func (e *Eviction) check() error {
	if min(e.UsualCost, e.UsualWorth, e.MeanHours, e.StayHours, e.OtherMeanHours) <= 0 ||
		min(e.FreeShare, e.Penalty, e.Restraint, e.Grouping) < 0 || e.SizeExponent < 0 || e.SizeExponent > mostSizeExponent {
		return errors.New("a number under eviction is out of range")
	}
	return nil
}

// evictableShare returns the share of the cluster that an evictable request must leave free.
func (p *Reserve) evictableShare(r *cluster.Request) float64 {
	e, cost := p.Eviction, p.Cost(r)
	if e.FreeShare == 0 || cost == 0 {
		return 0
	}
	if r.PricePerHour == 0 {
		return p.MaxFreeShare
	}
	share, cheapness := e.FreeShare, e.UsualWorth*cost/r.RevenuePerHour()
	for range e.SizeExponent {
		share *= e.UsualCost / cost
	}
	for range WorthExponent {
		share *= cheapness
	}
	return min(share, p.MaxFreeShare)
}

// Cost returns what the room for all of r's copies is worth for an hour.
func (p *Reserve) Cost(r *cluster.Request) float64 {
	cost := 0.0
	for j, amount := range r.Demand {
		cost += p.Prices[j] * float64(amount)
	}
	return cost * float64(r.Count) / float64(cluster.Unit)
}

// EvictionCosts implements Evictor. A victim costs
//
//	(penalty + price [1/h] × hours left) / what its room is worth [1/h]
//
// Room beyond the need is not wasted, since the next arrivals take it without evicting. So the large go first,
// up to twice the usual size, and of those the cheap and the nearly done.
func (p *reserving) EvictionCosts(s *State) func(place.AllocationID, float64) float64 {
	if p.Eviction == nil {
		return nil
	}
	return func(id place.AllocationID, limit float64) float64 {
		const tiny = 1e-12
		r, _, start := s.Fleet.Parts(id)
		freed, penalty := min(p.Cost(r), 2*p.Eviction.UsualCost)+tiny, p.penalty(s, r)
		if penalty/freed >= limit {
			return limit
		}
		return (penalty + r.RevenuePerHour()*p.hoursLeft(s, r, s.Now-start) + tiny) / freed
	}
}

func (p *reserving) penalty(s *State, r *cluster.Request) float64 {
	if s.EvictionTerms != nil {
		if penalty, given := s.EvictionTerms.Penalty(r); given {
			return penalty
		}
	}
	return p.Eviction.Penalty
}

// hoursLeft returns how much longer r is expected to run. It counts up to a few stays, since a long tail is little known.
func (p *reserving) hoursLeft(s *State, r *cluster.Request, ran cluster.Millis) float64 {
	const staysAhead = 2
	e := p.Eviction
	horizon := cluster.FromHours(staysAhead * e.StayHours)
	switch {
	case s.Predictor != nil:
		d := s.Predictor.Predict(s.Now, r).Given(ran)
		return (d.MeanBeyond(ran) - d.MeanBeyond(ran+horizon)) / float64(cluster.Hour)
	case r.DeclaredLifetime > ran:
		return min(r.DeclaredLifetime-ran, horizon).Hours()
	case !r.Evictable:
		return e.OtherMeanHours
	default:
		// A new one has the mean to go, and an old one the stay.
		return e.MeanHours + (e.StayHours-e.MeanHours)*ran.Hours()/(ran.Hours()+min(e.MeanHours, e.StayHours))
	}
}

// stakes returns what r is expected to pay, and what it must to be worth its victims.
func (p *reserving) stakes(s *State, r *cluster.Request) (pays, must float64) {
	if p.Eviction == nil || p.Eviction.Restraint == 0 {
		return 0, 0
	}
	for i, id := range s.Victims {
		if i == 0 || !s.Evictables.SameRequest(id, s.Victims[i-1]) {
			must += p.Eviction.Restraint * p.penalty(s, s.Fleet.Lookup(id).Request)
		}
	}
	return r.RevenuePerHour() * p.hoursLeft(s, r, 0), must
}

func (p *reserving) isWorthItsVictims(s *State, r *cluster.Request) bool {
	pays, must := p.stakes(s, r)
	return pays >= must
}

func (p *reserving) groups(s *State) bool {
	return p.Eviction != nil && p.Eviction.Grouping > 0 && s.Evictables.Len() > 0
}

// grouping returns what a node's evictable requests add to its score for r.
func (p *reserving) grouping(s *State, r *cluster.Request, id place.NodeID) float64 {
	held := s.Evictables.Held(id)
	if held == nil {
		return 0
	}
	score := p.Eviction.Grouping * held.LargestShare(s.Fleet.Pool(id).Capacity)
	if r.Evictable {
		return score
	}
	return -score
}

func (p *Reserve) describeEviction(text *strings.Builder) {
	e := p.Eviction
	fmt.Fprintf(text, "\nThe room of evictable requests counts as free for the others. An evictable one has no tier: "+
		"at a worth of %.2f, and in room worth %.3g an hour, it must leave %.2g%% of the cluster free.\n",
		e.UsualWorth, e.UsualCost, 100*min(e.FreeShare, p.MaxFreeShare))
	if e.SizeExponent > 0 {
		text.WriteString("A smaller or cheaper one must leave more.\n")
	} else {
		text.WriteString("A cheaper one must leave more.\n")
	}
	fmt.Fprintf(text, "It evicts those that lose least for the room that they free, and counts %.3g for each eviction "+
		"where the cluster file gives no eviction_penalty.\n", e.Penalty)
	if e.Restraint > 0 {
		fmt.Fprintf(text, "A request evicts only if it is expected to pay %.2g times those penalties.\n", e.Restraint)
	}
	if e.Grouping > 0 {
		text.WriteString("Among the fullest nodes it seats evictable requests together, and the others apart from them.\n")
	}
}
