package policyfile

import (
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
}

// TermsOf returns a scenario's terms, or nil where none binds.
func TermsOf(s *workload.Scenario) *Terms {
	if !s.Terms.Bind() {
		return nil
	}
	stored := &Terms{HeadroomNodes: s.Terms.HeadroomNodes, PenaltyPerHour: map[string]float64{}}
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

const promises, headroom, penalties = "promises", "headroom", "penalties"

func (c *changes) noteTerms(trained, now *Terms) {
	var was, is Terms
	if trained != nil {
		was = *trained
	}
	if now != nil {
		is = *now
	}
	c.note(!slices.Equal(was.Promises, is.Promises), promises)
	c.note(was.HeadroomNodes != is.HeadroomNodes, headroom)
	c.note(!maps.EqualFunc(was.PenaltyPerHour, is.PenaltyPerHour, func(a, b float64) bool { return !differ(a, b) }), penalties)
}
