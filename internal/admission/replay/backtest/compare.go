package backtest

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// compare draws up the accounts of two finished replays.
func compare(chosen, admitAll *side, options *Options) *Result {
	trace, spec := chosen.trace, chosen.scenario.Cluster
	result := &Result{
		Policy: options.Name, Nodes: spec.Nodes(), Requests: len(trace.Rows), Hours: chosen.window.hours(),
		Priced: trace.Priced, Resources: spec.Resources, Start: chosen.window.from, Dated: trace.Dated, Discipline: options.Discipline,
		IsBaseline: chosen == admitAll, Explained: append([]Explanation{}, chosen.reasons.asked...), TooLargeExample: chosen.reasons.tooLarge,
		Versions: append([]Version{}, chosen.versions...), RecordedWaits: recordedWaits(trace, spec),
		Types: chosen.types, Customers: chosen.customers,
	}
	result.Outcome = chosen.outcome(func(g *Group) *Tally { return &g.Tally })
	result.AdmitAll = admitAll.outcome(func(g *Group) *Tally { return &g.AdmitAll })
	result.AdmitAllRevenue = result.AdmitAll.Revenue
	for i := range result.Types {
		result.Types[i].Examples = chosen.reasons.examplesOf(result.Types[i].index)
	}
	result.Gain = gainOf(result, shortestBlock(chosen, func(row int) bool { return admitAll.verdicts[row] == cluster.Admitted }), options.Seed)
	result.Recorded = chosen.recorded(result, options.Seed)
	if chosen.patient {
		result.countDoubtfulWaits(chosen, admitAll)
	}
	return result
}

// A grouping returns the index of a request's type or customer, or unnamed.
type grouping func(*cluster.Request) int

const unnamed = -1

func typeOf(r *cluster.Request) int { return r.Type.Index }

func customerOf(r *cluster.Request) int {
	if r.Customer == nil {
		return unnamed
	}
	return r.Customer.Index
}

// groupBy returns the groups that have requests, with nothing tallied yet.
func (h *history) groupBy(indexOf grouping, names *cluster.Names) []Group {
	if len(names.All()) == 0 {
		return []Group{}
	}
	groups := make([]Group, 1+len(names.All()))
	groups[0].index = unnamed
	for i, name := range names.All() {
		groups[1+i].Name, groups[1+i].index = name.Text, i
	}
	for i := range h.trace.Rows {
		row := &h.trace.Rows[i]
		group := &groups[1+indexOf(&row.Request)]
		group.Requests++
		group.OfferedRevenue += row.Request.RevenuePerHour() * h.window.hoursRun(row, row.Arrival)
	}
	groups = slices.DeleteFunc(groups, func(g Group) bool { return g.Requests == 0 })
	slices.SortFunc(groups, func(a, b Group) int {
		return cmp.Or(cmp.Compare(b.OfferedRevenue, a.OfferedRevenue), cmp.Compare(a.index, b.index))
	})
	return groups
}

// outcome sums up one side, and fills in the half of each Group that half picks.
func (s *side) outcome(half func(*Group) *Tally) Outcome {
	o := Outcome{
		Outcome: s.keeper.Outcome(), RejectedShare: make(map[string]float64, len(s.types)), PeakUtilisation: s.peakFullness,
		RefusedResizes: s.run.RefusedResizes, Waits: s.breakdown(), Timeline: s.timeline.result(),
		Utilisation: map[string]float64{}, Stranded: map[string]float64{},
	}
	tally := &s.run.Tally
	for i := range s.types {
		g := &s.types[i]
		*half(g) = tallyOf(tally, &tally.ByType[g.index])
		o.Add(*half(g))
		o.RejectedShare[g.Name] = half(g).ShareRejected()
	}
	for i := range s.customers {
		g := &s.customers[i]
		*half(g) = tallyOf(tally, &tally.ByCustomer[1+g.index])
	}
	for j, resource := range s.scenario.Cluster.Resources {
		o.Utilisation[resource] = stat.Mean(o.Timeline.Utilisation[j], nil)
		o.Stranded[resource] = stat.Mean(o.Timeline.Stranded[j], nil)
	}
	return o
}
