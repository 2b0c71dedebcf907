// Package projection forecasts the demand that follows a trace, and scores its own forecasts on it.
package projection

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/rates"
	"github.com/usher/usher/internal/numeric"
)

const (
	// MaxHours is the longest horizon.
	MaxHours = 2 * weekHours
	// confidence is the share of outcomes that an interval is meant to hold.
	confidence = 0.95

	rolledHours = 2 * weekHours // the part of the trace in which rolling forecasts start
	rolledFits  = 10_000        // types × forecasts, which bounds the time that they take
)

// Options say what to forecast.
type Options struct {
	Hours   int // from 1 to MaxHours
	Events  []workload.Event
	Cluster *cluster.Spec // may be nil; else it has the trace's resources
}

// Result is the demand to expect after a trace's last arrival.
type Result struct {
	Requests int `json:"requests"`
	// Now is the last arrival, and SpanHours the time since the first.
	Now       cluster.Millis `json:"-"`
	Dated     bool           `json:"-"`
	SpanHours float64        `json:"-"`
	Hours     int            `json:"horizon_hours"`
	// LongestLifetime is as far as the trace can tell of lifetimes: its length, from an hour to 36 days.
	LongestLifetime cluster.Millis `json:"-"`

	Types     []Type     `json:"types"` // the busiest first
	Resources []Resource `json:"resources"`
	// Errors is summed over the types. It is nil where the trace is too short to tell.
	Errors *Errors `json:"errors"`
	Past   *Hourly `json:"-"`
}

// Type is the forecast for one type.
type Type struct {
	Name     string `json:"name"`
	Requests int    `json:"requests"`
	// PerHour is the mean arrival rate over the horizon, and ByHour that in each of its hours.
	PerHour numeric.Interval   `json:"arrivals_per_hour"`
	ByHour  []numeric.Interval `json:"arrivals_by_hour"`
	Pattern rates.Pattern      `json:"pattern"` // its week starts on Monday, as weekday_factors do
	Lifetime
	// Demand is the mean of a request, over all its copies.
	Demand map[string]float64 `json:"mean_demand"`
	Errors *Errors            `json:"errors"`
}

// Make forecasts from a trace that has at least one row.
func Make(ctx context.Context, trace *workload.Trace, o Options) (*Result, error) {
	first, now := trace.Period()
	groups := groupTypes(trace)
	r := &Result{Requests: len(trace.Rows), Now: now, Dated: trace.Dated, SpanHours: (now - first).Hours(), Hours: o.Hours}
	r.Past = groups.hourly(trace, o.Events)
	rolled, err := r.roll(ctx)
	if err != nil {
		return nil, err
	}
	var counts rates.Counts
	for _, row := range since(trace, now-rates.Memory) {
		counts.Add(row.Arrival, groups.of(&row), 1)
	}
	forecast := counts.Fit(now, o.Events)
	for i, name := range groups.names {
		t := Type{Name: name.Text, Requests: groups.requests[i], Pattern: forecast.Pattern(name)}
		if days := t.Pattern.ByDay[:]; trace.Dated {
			const monday = 4 // days after the Unix epoch
			copy(days, slices.Concat(days[monday:], days[:monday]))
		}
		if rolled[i].Hours > 0 {
			t.Errors = &rolled[i].Errors
		}
		t.expect(perHour(forecast, name, now, o.Hours), newSpread(&rolled[i], r.Past.Counts[i], r.SpanHours, o.Hours))
		r.Types = append(r.Types, t)
	}
	if sum := Sum(rolled); sum.Hours > 0 {
		r.Errors = &sum
	}
	r.addLoad(trace, groups, o.Cluster)
	return r, nil
}

func (r *Result) roll(ctx context.Context) ([]Rolled, error) {
	last := len(r.Past.Counts[0]) - r.Hours
	first := max(last-rolledHours, WarmUpHours)
	stride := (last-first)*len(r.Past.Types)/rolledFits + 1
	for stride%2 == 0 || stride%3 == 0 { // so that forecasts start at every hour of the day
		stride++
	}
	return r.Past.Roll(ctx, first, stride, r.Hours)
}

// A spread is the half-width of an interval, in the square root of the arrivals.
type spread struct{ hour, span float64 }

// newSpread takes the larger of the rolling errors and the noise that the counts show.
func newSpread(rolled *Rolled, past []float64, seenHours float64, ahead int) spread {
	const poisson = 0.25 // the variance of the square root of a Poisson count
	noise := 0.0
	for t := 1; t < len(past); t++ {
		noise += squaredRootMiss(past[t], past[t-1]) / 2 / float64(len(past)-1)
	}
	noise = max(noise, poisson)
	seenHours = numeric.Clamp(seenHours, cluster.Minute.Hours(), weekHours)
	hour := max(rolled.hourVariance, noise*(1+1/seenHours))
	span := max(rolled.spanVariance, noise*(1+float64(ahead)/seenHours))
	// Rolling forecasts overlap, so they count for as many as would fit end to end.
	freedom := max(float64(min(len(past)-WarmUpHours, rolledHours+ahead))/float64(ahead), 3)
	quantile := distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile((1 + confidence) / 2)
	return spread{quantile * math.Sqrt(hour), quantile * math.Sqrt(span)}
}

func (t *Type) expect(byHour []float64, s spread) {
	around := func(arrivals, halfWidth, hours float64) numeric.Interval {
		low, high := max(math.Sqrt(arrivals)-halfWidth, 0), math.Sqrt(arrivals)+halfWidth
		return numeric.Interval{Mean: arrivals / hours, Low: low * low / hours, High: high * high / hours}
	}
	t.PerHour = around(floats.Sum(byHour), s.span, float64(len(byHour)))
	for _, arrivals := range byHour {
		t.ByHour = append(t.ByHour, around(arrivals, s.hour, 1))
	}
}

// Resource is the load on one resource, were every request admitted.
type Resource struct {
	Name     string    `json:"name"`
	Capacity *float64  `json:"capacity"` // nil without a cluster
	Now      float64   `json:"load_now"`
	ByHour   []float64 `json:"load_by_hour"` // at the end of each hour
}

// Mean returns the mean load over the horizon.
func (r *Resource) Mean() float64 { return stat.Mean(r.ByHour, nil) }

// Peak returns the highest load, and after how many hours it comes.
func (r *Resource) Peak() (load float64, hours int) {
	return slices.Max(r.ByHour), floats.MaxIdx(r.ByHour) + 1
}
