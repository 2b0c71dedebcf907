package policy

import (
	"github.com/usher/usher/internal/admission/core/order"
)

// Ordered refuses nothing that fits, and has the queue served in an order that was learned.
type Ordered struct {
	AdmitAll
	Order order.Order `json:"order"`
}

// Check implements Rule.
func (p *Ordered) Check(Subject) error { return p.Order.Check() }

// Describe implements Rule.
func (p *Ordered) Describe(s Subject) string {
	return p.Order.Describe() + "\n" + p.AdmitAll.Describe(s)
}

// New is the policy's Factory.
func (p *Ordered) New() Policy { return p }

// Needs implements Policy.
func (p *Ordered) Needs() Needs { return Needs{Placement: p.Placement, Order: &p.Order} }
