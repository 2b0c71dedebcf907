// Package sim measures policies against simulated demand.
package sim

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
)

// Entrant is a policy, and how it is to be run.
type Entrant struct {
	Policy      policy.Factory
	Enforcement terms.Enforcement
	// Discipline serves those who wait. It is queue.Revenue if nil.
	Discipline queue.Discipline
	// View, if set, is the scenario with its resources in the order that the policy expects. It must differ in nothing else.
	View *workload.Scenario
}

// HasPatience reports whether any of the types would wait.
func HasPatience(types []workload.Type) bool {
	return slices.ContainsFunc(types, func(t workload.Type) bool { return t.Request.Patience > 0 })
}

// Cost is about what simulating r takes, over what it would if r had no patience. Training budgets count it.
func Cost(r *cluster.Request) int {
	if r.Patience > 0 {
		return 8
	}
	return 1
}

func costPerHour(types []workload.Type) float64 {
	cost := 0.0
	for i := range types {
		cost += 2 * types[i].ArrivalsPerHour * float64(Cost(&types[i].Request))
	}
	return cost
}
