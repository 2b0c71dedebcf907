package projection

import (
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/forecast"
	"github.com/usher/usher/internal/admission/learn/rates"
	"github.com/usher/usher/internal/numeric"
)

// Lifetime is how long a type's requests run. One that outlasts the trace is known only to have run so far.
type Lifetime struct {
	// MeanSec counts each lifetime up to the result's LongestLifetime.
	MeanSec float64 `json:"mean_lifetime_seconds"`
	// MedianSec is nil where most requests run for longer than that.
	MedianSec *float64 `json:"median_lifetime_seconds"`
	Running   int      `json:"running"`
}

// addLoad adds the lifetimes and the demands, and the load that follows from them.
func (r *Result) addLoad(trace *workload.Trace, g *groups, spec *cluster.Spec) {
	for j, name := range trace.Resources {
		r.Resources = append(r.Resources, Resource{Name: name, ByHour: make([]float64, r.Hours)})
		if spec != nil {
			r.Resources[j].Capacity = new(spec.Capacity()[j].Float())
		}
	}
	sample := r.sample(trace, g)
	lifetimes := estimateLifetimes(sample, g, r.Now)
	r.LongestLifetime = max(min(cluster.FromHours(r.SpanHours), rates.Memory), cluster.Hour)
	demands, requests := make([][]float64, len(g.names)), make([]float64, len(g.names))
	for i := range demands {
		demands[i] = make([]float64, len(trace.Resources))
	}
	for _, row := range sample {
		i := g.of(row).Index
		requests[i]++
		for j := range demands[i] {
			demands[i][j] += demandOf(row, j)
		}
	}
	for i, name := range g.names {
		t, survival := &r.Types[i], lifetimes.OfType(name)
		t.Lifetime, t.Demand = summarise(survival, r.LongestLifetime), map[string]float64{}
		present := t.present(survival)
		for j := range r.Resources {
			mean := demands[i][j] / requests[i]
			t.Demand[r.Resources[j].Name] = mean
			floats.AddScaled(r.Resources[j].ByHour, mean, present)
		}
	}
	r.addRunning(trace, g, lifetimes)
}

func demandOf(row *workload.Row, resource int) float64 {
	return row.Request.Demand[resource].Float() * float64(row.Request.Count)
}

// sample returns the recent requests, and as many older ones as give each type enough.
func (r *Result) sample(trace *workload.Trace, g *groups) (rows []*workload.Row) {
	const enough = 100
	taken := make([]int, len(g.names))
	for i := range slices.Backward(trace.Rows) {
		row := &trace.Rows[i]
		if row.AlreadyRunning && taken[g.of(row).Index] > 0 { // its lifetime is only what was left
			continue
		}
		if count := &taken[g.of(row).Index]; row.Arrival >= r.Now-rates.Memory || *count < enough {
			rows = append(rows, row)
			*count++
		}
	}
	return rows
}

// estimateLifetimes weighs all the rows, which come newest first, alike.
func estimateLifetimes(rows []*workload.Row, g *groups, now cluster.Millis) *forecast.Lifetimes {
	requests := make([]cluster.Request, len(g.names))
	for i, name := range g.names {
		requests[i].Type = name
	}
	var history forecast.History
	for i := range rows {
		row := rows[len(rows)-1-i]
		history.Arrived(row.Arrival, &requests[g.of(row).Index], place.AllocationID(i))
	}
	history.Snapshot(now, nil) // each snapshot fades the ends before it, so they all come after this one
	for i := range rows {
		if row := rows[len(rows)-1-i]; row.Arrival+row.Lifetime <= now {
			history.Departed(row.Arrival+row.Lifetime, place.AllocationID(i))
		}
	}
	return history.Snapshot(now, nil).Prospect().Lifetimes
}

// shareAlive returns the mean share of requests that still run, between two ages.
func shareAlive(s *forecast.Survival, from, to cluster.Millis) float64 {
	before, _ := s.Moments(from)
	until, _ := s.Moments(to)
	return float64(until-before) / float64(to-from)
}

func summarise(s *forecast.Survival, limit cluster.Millis) Lifetime {
	mean, _ := s.Moments(limit)
	lifetime := Lifetime{MeanSec: float64(mean) / float64(cluster.Second)}
	median := cluster.Millis(sort.Search(int(limit), func(age int) bool {
		reach := max(cluster.Millis(age)/100, 50) // means are in whole milliseconds
		return shareAlive(s, max(cluster.Millis(age)-reach, 1), cluster.Millis(age)+reach) <= 0.5
	}))
	if median < limit {
		lifetime.MedianSec = new(float64(median) / float64(cluster.Second))
	}
	return lifetime
}

// present returns how many of the arrivals to come run at the end of each hour:
//
//	n(t) = ∫ rate(s) [1/h] × P(lifetime > t − s) ds
func (t *Type) present(s *forecast.Survival) []float64 {
	present := make([]float64, len(t.ByHour))
	for age := range present {
		from := cluster.Millis(age) * cluster.Hour
		alive := shareAlive(s, max(from, 1), from+cluster.Hour)
		for hour, arrivals := range t.ByHour[:len(present)-age] {
			present[hour+age] += arrivals.Mean * alive
		}
	}
	return present
}

// addRunning adds the load of the requests that outlast the trace, by drawing how long they last.
func (r *Result) addRunning(trace *workload.Trace, g *groups, lifetimes *forecast.Lifetimes) {
	var running []*workload.Row
	for i := range trace.Rows {
		if row := &trace.Rows[i]; row.Arrival+row.Lifetime > r.Now {
			running = append(running, row)
		}
	}
	const leastDraws = 200_000
	draws, random := leastDraws/(len(running)+1)+1, numeric.Seed(0).Random()
	leaving := make([][]float64, r.Hours+1) // by hour, then by resource
	for hour := range leaving {
		leaving[hour] = make([]float64, len(r.Resources))
	}
	for _, row := range running {
		r.Types[g.of(row).Index].Running++
		for range draws {
			end := row.Arrival + lifetimes.OfType(g.of(row)).Draw(r.Now-row.Arrival, random)
			for j := range r.Resources {
				leaving[min(int((end-r.Now)/cluster.Hour), r.Hours)][j] += demandOf(row, j) / float64(draws)
			}
		}
		for j := range r.Resources {
			r.Resources[j].Now += demandOf(row, j)
		}
	}
	for j := range r.Resources {
		left := 0.0
		for hour := r.Hours - 1; hour >= 0; hour-- {
			left += leaving[hour+1][j]
			r.Resources[j].ByHour[hour] += left
		}
	}
}
