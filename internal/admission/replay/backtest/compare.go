package backtest

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
)

// compare draws up the accounts of two finished replays.
func compare(chosen, admitAll *replay, options *Options) *Result {
	trace, spec := chosen.trace, chosen.engine.Fleet().Spec()
	result := &Result{
		Policy: options.Name, Nodes: spec.Nodes(), Requests: len(trace.Rows), Hours: chosen.window.hours(),
		Priced: trace.Priced, Resources: spec.Resources, Start: chosen.window.from, Dated: trace.Dated, Discipline: options.Discipline,
		IsBaseline: chosen == admitAll, Explained: append([]Explanation{}, chosen.reasons.asked...), TooLargeExample: chosen.reasons.tooLarge,
		Versions: append([]Version{}, chosen.versions...), RecordedWaits: recordedWaits(trace, spec),
		Types: groupBy(typeOf, &trace.Types, chosen, admitAll), Customers: groupBy(customerOf, &trace.Customers, chosen, admitAll),
	}
	result.Outcome = chosen.outcome(result, func(g *Group) *Tally { return &g.Tally })
	result.AdmitAll = admitAll.outcome(result, func(g *Group) *Tally { return &g.AdmitAll })
	result.AdmitAllRevenue = result.AdmitAll.Revenue
	for i := range result.Types {
		result.Types[i].Examples = chosen.reasons.examplesOf(result.Types[i].index)
	}
	result.Gain = gainOf(result, shortestBlock(chosen, admitAll), options.Seed)
	if chosen.line != nil {
		if result.countDoubtfulWaits(chosen, admitAll); !result.IsBaseline {
			result.compareWaits(chosen, admitAll, options.Seed)
		}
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

func groupBy(indexOf grouping, names *cluster.Names, chosen, admitAll *replay) []Group {
	if len(names.All()) == 0 {
		return []Group{}
	}
	groups := make([]Group, 1+len(names.All()))
	groups[0].index = unnamed
	for i, name := range names.All() {
		groups[1+i].Name, groups[1+i].index = name.Text, i
	}
	for i := range chosen.trace.Rows {
		row := &chosen.trace.Rows[i]
		revenueFrom := func(start cluster.Millis) float64 {
			return row.Request.RevenuePerHour() * chosen.window.hoursRun(row, start)
		}
		group := &groups[1+indexOf(&row.Request)]
		group.Requests++
		group.OfferedRevenue += revenueFrom(row.Arrival)
		group.Add(tallyOf(chosen.verdicts[i], revenueFrom(chosen.startOf(i))))
		group.AdmitAll.Add(tallyOf(admitAll.verdicts[i], revenueFrom(admitAll.startOf(i))))
	}
	groups = slices.DeleteFunc(groups, func(g Group) bool { return g.Requests == 0 })
	slices.SortFunc(groups, func(a, b Group) int {
		return cmp.Or(cmp.Compare(b.OfferedRevenue, a.OfferedRevenue), cmp.Compare(a.index, b.index))
	})
	return groups
}

// outcome sums up one replay; side picks its half of a Group.
func (r *replay) outcome(result *Result, side func(*Group) *Tally) Outcome {
	o := Outcome{
		Outcome:       r.terms(),
		RejectedShare: make(map[string]float64, len(result.Types)), PeakUtilisation: r.peakFullness, Waits: r.breakdown(),
		Utilisation: map[string]float64{}, Stranded: map[string]float64{},
		Timeline: Timeline{
			Total:       r.flows(func(*cluster.Request) int { return 0 }, []Group{{}})[0],
			Types:       r.flows(typeOf, result.Types),
			Customers:   r.flows(customerOf, result.Customers),
			Utilisation: r.utilisation(),
			Stranded:    r.stranded,
		},
	}
	for i := range result.Types {
		tally := side(&result.Types[i])
		o.Add(*tally)
		o.RejectedShare[result.Types[i].Name] = tally.ShareRejected()
	}
	for j, resource := range result.Resources {
		o.Utilisation[resource] = stat.Mean(o.Timeline.Utilisation[j], nil)
		o.Stranded[resource] = stat.Mean(o.Timeline.Stranded[j], nil)
	}
	return o
}

// flows follows the first few groups over time.
func (r *replay) flows(indexOf grouping, groups []Group) []Flow {
	var charted []int
	for i := range min(len(groups), ChartedGroups) {
		charted = append(charted, groups[i].index)
	}
	flows, revenue := make([]Flow, len(charted)), make([]level, len(charted))
	for k := range flows {
		flows[k].RejectedPerHour = make([]float64, Periods)
	}
	for i := range r.trace.Rows {
		row := &r.trace.Rows[i]
		k := slices.Index(charted, indexOf(&row.Request))
		if k < 0 {
			continue
		}
		stay := r.window.stayOf(row, r.startOf(i))
		if r.verdicts[i] == engine.Admitted {
			revenue[k].add(stay, row.Request.RevenuePerHour())
		} else {
			flows[k].RejectedPerHour[stay.first] += ratio(Periods, r.window.hours())
		}
	}
	for k := range flows {
		flows[k].RevenuePerHour = revenue[k].means()
	}
	return flows
}

func (r *replay) utilisation() [][]float64 {
	capacity := r.engine.Fleet().TotalCapacity()
	used := make([]level, len(capacity))
	for i := range r.trace.Rows {
		if row := &r.trace.Rows[i]; r.verdicts[i] == engine.Admitted {
			stay := r.window.stayOf(row, r.startOf(i))
			for j, amount := range row.Request.Demand {
				used[j].add(stay, ratio(float64(amount)*float64(row.Request.Count), float64(capacity[j])))
			}
		}
	}
	shares := make([][]float64, len(used))
	for j := range used {
		shares[j] = used[j].means()
	}
	return shares
}
