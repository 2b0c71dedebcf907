package workload

import (
	"maps"
	"slices"
)

// Customers returns the names of all the customers that the scenario has terms or rules for, sorted.
func (s *Scenario) Customers() (names []string) {
	t := &s.Terms
	parties := slices.Concat(slices.Collect(maps.Keys(t.Penalties)), slices.Collect(maps.Keys(t.Priorities)),
		slices.Collect(maps.Keys(t.Eviction.Penalties)), slices.Collect(maps.Keys(t.Eviction.MinRunTimes)))
	for _, promise := range t.Promises {
		parties = append(parties, promise.Party)
	}
	for _, promise := range t.Eviction.Promises {
		parties = append(parties, promise.Party)
	}
	for _, party := range parties {
		if party.IsCustomer {
			names = append(names, party.Name)
		}
	}
	if site := s.Cluster.Site; site != nil {
		for i := range site.Customers {
			names = append(names, site.Customers[i].Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
