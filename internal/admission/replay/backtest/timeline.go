package backtest

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/workload"
)

// Timeline has a value for each of the Periods.
type Timeline struct {
	Total Flow
	// Types and Customers follow the first ChartedGroups of the Result's.
	Types, Customers []Flow
	// Utilisation and Stranded are by resource.
	Utilisation, Stranded [][]float64
}

// ChartedGroups is how many types, and how many customers, have a Flow of their own.
const ChartedGroups = 7

// Flow is how some requests fared over time.
type Flow struct {
	RevenuePerHour, RejectedPerHour, EvictedPerHour []float64
}

// A timeline gathers a Timeline from events.
type timeline struct {
	*history
	capacity           cluster.Vector
	total              flow
	byType, byCustomer []flow  // for the charted groups
	used               []level // by resource
	stranded           [][]float64
}

type flow struct {
	revenue           level
	rejected, evicted [Periods]float64
}

func newTimeline(h *history) *timeline {
	capacity := h.scenario.Cluster.Capacity()
	t := &timeline{
		history: h, capacity: capacity, used: make([]level, len(capacity)),
		byType: make([]flow, min(len(h.types), ChartedGroups)), byCustomer: make([]flow, min(len(h.customers), ChartedGroups)),
	}
	for range capacity {
		t.stranded = append(t.stranded, make([]float64, Periods))
	}
	return t
}

func (t *timeline) count(e *scheduler.Event) {
	switch e.Kind {
	case scheduler.Started:
		t.run(e.At, e.Request, 1)
	case scheduler.Ended:
		t.run(e.At, e.Request, -1)
	case scheduler.Evicted:
		t.run(e.At, e.Request, -1)
		if period, _ := t.window.locate(e.At); e.Set == 0 {
			t.eachFlow(e.Request, func(f *flow) { f.evicted[period] += ratio(Periods, t.window.hours()) })
		}
	case scheduler.Resized:
		t.run(e.At, e.Before.Request, -1)
		t.run(e.At, e.Request, 1)
	case scheduler.Rejected:
		period, _ := t.window.locate(e.Arrival)
		t.eachFlow(e.Request, func(f *flow) { f.rejected[period] += ratio(Periods, t.window.hours()) })
	default:
	}
}

// run counts a request in (1) or out (-1) of those that run.
func (t *timeline) run(at cluster.Millis, r *cluster.Request, sign float64) {
	period, rest := t.window.locate(at)
	t.eachFlow(r, func(f *flow) { f.revenue.change(period, rest, sign*r.RevenuePerHour()) })
	for j, amount := range r.Demand {
		t.used[j].change(period, rest, sign*ratio(float64(amount)*float64(r.Count), float64(t.capacity[j])))
	}
}

func (t *timeline) eachFlow(r *cluster.Request, count func(*flow)) {
	count(&t.total)
	for k := range t.byType {
		if t.types[k].index == typeOf(r) {
			count(&t.byType[k])
		}
	}
	for k := range t.byCustomer {
		if t.customers[k].index == customerOf(r) {
			count(&t.byCustomer[k])
		}
	}
}

func (t *timeline) noteStranded(period int, fleet *place.Fleet, past []workload.Row, verdicts []cluster.Verdict) {
	if len(past) == 0 {
		return // the history covers some time before its first arrival
	}
	for j, share := range strandedShares(fleet, past, verdicts, period) {
		t.stranded[j][period] = share
	}
}

func (t *timeline) result() Timeline {
	flows := func(gathered ...flow) []Flow {
		done := make([]Flow, len(gathered))
		for k := range gathered {
			done[k] = Flow{gathered[k].revenue.means(), gathered[k].rejected[:], gathered[k].evicted[:]}
		}
		return done
	}
	result := Timeline{Total: flows(t.total)[0], Types: flows(t.byType...), Customers: flows(t.byCustomer...), Stranded: t.stranded}
	for j := range t.used {
		result.Utilisation = append(result.Utilisation, t.used[j].means())
	}
	return result
}

// A level averages, over each period, a sum of amounts that come and go.
type level struct {
	partial, step [Periods]float64
}

// change adds an amount for the rest of a period, which is that share of it, and for all those after.
func (l *level) change(period int, rest, amount float64) {
	l.partial[period] += amount * rest
	l.step[period] += amount
}

func (l *level) means() []float64 {
	means, whole := make([]float64, Periods), 0.0
	for period := range means {
		means[period] = max(whole+l.partial[period], 0)
		whole += l.step[period]
	}
	return means
}
