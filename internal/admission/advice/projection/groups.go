package projection

import (
	"cmp"
	"slices"
	"sort"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/rates"
)

const (
	maxTypes = 1000
	// Others names the types beyond the busiest 1,000, which are forecast together.
	Others = "(others)"
)

// groups renumbers the types of a trace, the busiest first.
type groups struct {
	names    []*cluster.Name
	requests []int
	byType   []*cluster.Name
}

func groupTypes(trace *workload.Trace) *groups {
	types := slices.Clone(trace.Types.All())
	requests := make([]int, len(types))
	for i := range trace.Rows {
		requests[trace.Rows[i].Request.Type.Index]++
	}
	g := &groups{byType: make([]*cluster.Name, len(types))}
	types = slices.DeleteFunc(types, func(t *cluster.Name) bool { return requests[t.Index] == 0 })
	slices.SortStableFunc(types, func(a, b *cluster.Name) int { return cmp.Compare(requests[b.Index], requests[a.Index]) })
	for rank, t := range types {
		if rank <= maxTypes {
			g.names, g.requests = append(g.names, &cluster.Name{Index: rank, Text: t.Text}), append(g.requests, 0)
		}
		if rank == maxTypes {
			g.names[rank].Text = Others
		}
		last := len(g.names) - 1
		g.byType[t.Index] = g.names[last]
		g.requests[last] += requests[t.Index]
	}
	return g
}

func (g *groups) of(row *workload.Row) *cluster.Name { return g.byType[row.Request.Type.Index] }

// hourly counts the arrivals in the whole hours that rolling forecasts need.
func (g *groups) hourly(trace *workload.Trace, events []workload.Event) *Hourly {
	first, now := trace.Period()
	from := max(first, now-rates.Memory-(rolledHours+MaxHours)*cluster.Hour)
	h := &Hourly{Start: (from + cluster.Hour - 1) / cluster.Hour * cluster.Hour, Types: g.names, Events: events}
	hours := max(int((now-h.Start)/cluster.Hour), 0)
	for range g.names {
		h.Counts = append(h.Counts, make([]float64, hours))
	}
	for _, row := range since(trace, h.Start) {
		if hour := int((row.Arrival - h.Start) / cluster.Hour); hour < hours {
			h.Counts[g.of(&row).Index][hour]++
		}
	}
	return h
}

func since(trace *workload.Trace, from cluster.Millis) []workload.Row {
	rows := trace.Arrivals()
	return rows[sort.Search(len(rows), func(i int) bool { return rows[i].Arrival >= from }):]
}
