package rates

import (
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
)

const (
	// A type with fewer arrivals than this has the season of the total, and no trend.
	rareArrivals = 100
	// The first arrivals are spread over at least this long, lest two of them look like a flood.
	shortestHistory = cluster.Minute
)

// Fit forecasts from the arrivals up to now. Events that have passed are divided out of the
// history, and those to come are multiplied in.
func (c *Counts) Fit(now cluster.Millis, events []workload.Event) *Forecast {
	forecast := &Forecast{now: now, types: c.types}
	start, found := c.start(now)
	if !found {
		return forecast
	}
	lines := timelines(events, start)
	forecast.events, forecast.models = lines[""], make([]model, len(c.names))
	for i, name := range c.names {
		if name != "" {
			forecast.models[i].events = lines[name]
		}
	}
	f := fitter{counts: c, start: start, now: now, first: hourOf(start)}
	f.watch(forecast.events)
	total := f.total(forecast.models)
	total.clipBursts()
	shared := f.seasons.fit(total, &flat)
	for i := range forecast.models {
		f.fitType(&forecast.models[i], i, shared)
	}
	return forecast
}

// A fitter holds what the types of one forecast have in common.
type fitter struct {
	counts     *Counts
	start, now cluster.Millis
	first      int64
	exposure   []float64 // allowing for outages and for the events of all types
	seasons    seasonFitter
	scratch    series
	weighed    []float64
}

// seen returns the part of the t-th hour that lies in the history.
func (f *fitter) seen(t int) (from, to cluster.Millis) {
	hour := cluster.Millis(f.first+int64(t)) * cluster.Hour
	return max(hour, f.start), min(hour+cluster.Hour, f.now)
}

// watch works out the exposure of each hour.
func (f *fitter) watch(events timeline) {
	n := int(hourOf(f.now)-f.first) + 1
	all := series{f.first, make([]float64, n), make([]float64, n)}
	for i := range f.counts.names {
		f.counts.addTo(all.counts, f.first, i)
	}
	for t := range n {
		from, to := f.seen(t)
		span := to - from - cluster.Overlap(from, to, f.counts.blindFrom, f.counts.blindTo)
		if t == 0 {
			span += max(shortestHistory-(f.now-f.start), 0)
		}
		all.exposure[t] = span.Hours() * events.mean(from, to)
	}
	for t, lost := range all.outages() {
		if lost {
			all.exposure[t] = 0
		}
	}
	f.exposure = all.exposure
	f.scratch = series{f.first, all.counts, make([]float64, n)}
}

// history returns the series of one type, which holds until the next call.
func (f *fitter) history(typ int, events timeline) series {
	s := f.scratch
	clear(s.counts)
	f.counts.addTo(s.counts, f.first, typ)
	for t, exposure := range f.exposure {
		if len(events.edges) > 0 {
			exposure *= events.mean(f.seen(t))
		}
		const negligible = 1e-9
		if exposure < negligible {
			exposure, s.counts[t] = 0, 0
		}
		s.exposure[t] = exposure
	}
	return s
}

// total returns the series of all types together, each exposed by its share of the arrivals.
func (f *fitter) total(models []model) series {
	n := len(f.exposure)
	total, totalRate := series{f.first, make([]float64, n), make([]float64, n)}, 0.0
	for i := range models {
		s := f.history(i, models[i].events)
		arrived := sum(s.counts)
		if arrived == 0 {
			continue
		}
		rate := arrived / sum(s.exposure)
		for t := range n {
			total.counts[t] += s.counts[t]
			total.exposure[t] += s.exposure[t] * rate
		}
		totalRate += rate
	}
	for t := range n {
		total.exposure[t] /= max(totalRate, math.SmallestNonzeroFloat64)
	}
	return total
}

func (f *fitter) fitType(m *model, typ int, shared *season) {
	s := f.history(typ, m.events)
	arrived := sum(s.counts)
	if m.season = shared; arrived == 0 {
		return
	}
	m.bursts = s.clipBursts()
	if arrived >= rareArrivals && len(f.counts.names) > 1 {
		m.season = f.seasons.fit(s, shared)
	}
	f.weighed = m.season.weigh(f.weighed, s)
	if arrived >= rareArrivals {
		m.growth = trend(s.counts, f.weighed)
	}
	if m.growth != 0 {
		for t := range f.weighed {
			f.weighed[t] *= math.Exp(-m.growth * float64(min(len(f.weighed)-1-t, trendDays*dayHours)))
		}
	}
	m.levels = levels(s.counts, f.weighed)
}
