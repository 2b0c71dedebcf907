package policy

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// AdmitAll refuses nothing that fits. It is the baseline of every comparison.
type AdmitAll struct {
	Placement place.Rule `json:"placement"`
}

func admitAllBy(placement place.Rule) Rule { return &AdmitAll{Placement: placement} }

// Check implements Rule.
func (AdmitAll) Check(Subject) error { return nil }

// Describe implements Rule.
func (p AdmitAll) Describe(Subject) string {
	return "Every request that fits is admitted.\n\nPlacement is " + p.Placement.String() + ".\n"
}

// New is the policy's Factory.
func (p AdmitAll) New() Policy { return p }

// Needs implements Policy.
func (p AdmitAll) Needs() Needs { return Needs{Placement: p.Placement} }

// Admit implements Policy.
func (AdmitAll) Admit(*State, *cluster.Request, []place.Seat) bool { return true }

// WhyNot implements Policy.
func (AdmitAll) WhyNot(*State, *cluster.Request, []place.Seat) string { return "" }
