package policyfile

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/policy"
)

// ForResources returns a General policy for a cluster that has gained or lost resources, or has them in another order.
// One that is new has no price, so the rule decides as before for requests that do not use it.
func (f *File) ForResources(names []string) *File {
	order := make([]int, len(names))
	for j, name := range names {
		order[j] = slices.Index(f.Scenario.Cluster.Resources, name)
	}
	out := *f
	out.Scenario = reordered(f.Scenario, order)
	out.Scenario.Cluster.Resources = names
	if was, is := f.Rule.(*policy.Reserve); is {
		rule := *was
		rule.Prices = picked(was.Prices, order)
		if len(was.Seating.Mix) > 0 {
			rule.Seating.Mix = picked(was.Seating.Mix, order)
		}
		rule.Large, rule.Middle = reorderedShape(was.Large, order), reorderedShape(was.Middle, order)
		out.Rule = &rule
	}
	return &out
}

func reorderedShape(shape *policy.LargeShape, order []int) *policy.LargeShape {
	if shape == nil {
		return nil
	}
	out := *shape
	out.Demand = picked(shape.Demand, order)
	return &out
}
