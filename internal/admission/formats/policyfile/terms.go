package policyfile

import (
	"fmt"
	"maps"
	"slices"

	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
)

// Terms are those that a rule was trained under. They bind nothing: a rule is held to the terms
// of the cluster file that it runs with.
type Terms struct {
	Promises      []terms.Label `json:"promises,omitempty"`
	HeadroomNodes int           `json:"headroom_nodes,omitempty"`
	// PenaltyPerHour is, by type, how much more than its price the rule took a copy to pay.
	PenaltyPerHour map[string]float64 `json:"penalty_per_hour,omitempty"`
	// Eviction has the terms of eviction, each in words.
	Eviction []string `json:"eviction,omitempty"`
}

// TermsOf returns a scenario's terms, or nil where none binds.
func TermsOf(s *workload.Scenario) *Terms {
	if !s.Terms.Bind() {
		return nil
	}
	stored := &Terms{HeadroomNodes: s.Terms.HeadroomNodes, PenaltyPerHour: map[string]float64{}}
	stored.Eviction = describeEviction(&s.Terms.Eviction)
	for _, p := range s.Terms.Promises {
		stored.Promises = append(stored.Promises, terms.LabelOf(p))
	}
	for i, t := range terms.MarkedUp(s).Types {
		if more := t.Request.PricePerHour - s.Types[i].Request.PricePerHour; more > 0 {
			stored.PenaltyPerHour[t.Name()] = more
		}
	}
	return stored
}

func describeEviction(t *workload.EvictionTerms) (each []string) {
	for party, penalty := range t.Penalties {
		each = append(each, fmt.Sprintf("%s: eviction_penalty %v", party, penalty))
	}
	for party, least := range t.MinRunTimes {
		each = append(each, fmt.Sprintf("%s: min_run_time %vh", party, least.Hours()))
	}
	for _, p := range t.Promises {
		each = append(each, fmt.Sprintf("%s: max_evicted_share %v (%s)", p.Party, p.MaxEvictedShare, p.Window))
	}
	slices.Sort(each)
	return each
}

const promises, headroom, penalties, eviction = "promises", "headroom", "penalties", "terms of eviction"

func (c *changes) noteTerms(trained, now *Terms) {
	var was, is Terms
	if trained != nil {
		was = *trained
	}
	if now != nil {
		is = *now
	}
	c.note(!slices.Equal(was.Promises, is.Promises), promises)
	c.note(!slices.Equal(was.Eviction, is.Eviction), eviction)
	c.note(was.HeadroomNodes != is.HeadroomNodes, headroom)
	c.note(!maps.EqualFunc(was.PenaltyPerHour, is.PenaltyPerHour, func(a, b float64) bool { return !differ(a, b) }), penalties)
}
