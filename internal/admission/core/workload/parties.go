package workload

import (
	"iter"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// PartiesOf yields a request's type and then, if it has one, its customer.
func PartiesOf(r *cluster.Request) iter.Seq[Party] {
	return func(yield func(Party) bool) {
		if yield(Party{Name: r.Type.Text}) && r.Customer != nil {
			yield(Party{r.Customer.Text, true})
		}
	}
}

// Penalty returns what rejecting r costs.
func (t *Terms) Penalty(r *cluster.Request) float64 {
	penalty := 0.0
	for party := range PartiesOf(r) {
		penalty += t.Penalties[party]
	}
	return penalty
}

// Bind reports whether there is a promise, a penalty or headroom for a policy to heed.
func (t *Terms) Bind() bool {
	return len(t.Promises)+len(t.Penalties)+t.HeadroomNodes > 0 || t.Eviction.Given()
}
