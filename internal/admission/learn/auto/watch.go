package auto

import (
	"fmt"
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/learn/forecast"
)

// A model is what a training took the demand to be.
type model struct {
	from  cluster.Millis
	types []expectation // by the type's index, up to the highest that had been seen
	// loadPerArrival is that of the mean request, which stands in for a type that is new.
	loadPerArrival float64
	unconfirmed    []*cluster.Name // see forecast.Outlook
}

// An expectation is the forecast for one type.
type expectation struct {
	perHour        []float32 // for each hour from the model's start; nil for a type not seen
	loadPerArrival float64   // the share of the cluster that one arrival an hour keeps filled
}

const (
	watchedTypes = 4096
	watchedHours = 96 // beyond maxInterval
)

// newModel takes the classes at their recent rates.
func newModel(o *forecast.Outlook, classes []forecast.Class, capacity cluster.Vector) *model {
	m := &model{from: o.Now, unconfirmed: o.Unconfirmed}
	for _, c := range classes {
		typ, load := c.Request.Type, c.Offered*float64(c.Request.Count)*c.Request.Demand.LargestShare(capacity)
		if m.loadPerArrival += load / o.ArrivalsPerHour(); typ.Index >= watchedTypes {
			continue
		}
		for typ.Index >= len(m.types) {
			m.types = append(m.types, expectation{})
		}
		e := &m.types[typ.Index]
		e.loadPerArrival += load / o.RecentPerHour(typ)
		for hour := cluster.Millis(len(e.perHour)); hour < watchedHours; hour++ {
			e.perHour = append(e.perHour, float32(o.Expected(typ, o.Now+hour*cluster.Hour, o.Now+(hour+1)*cluster.Hour)))
		}
	}
	return m
}

// arrivals returns how many of a type were expected between two times since the model's start.
// Past its last hour, its last day repeats.
func (e *expectation) arrivals(from, to cluster.Millis) (sum float64) {
	for hour := max(from, to-watchedHours*cluster.Hour, 0) / cluster.Hour; e.perHour != nil && hour*cluster.Hour < to; hour++ {
		like := hour
		if like >= watchedHours {
			like = watchedHours - 24 + hour%24
		}
		sum += float64(e.perHour[like]) * cluster.Overlap(from, to, hour*cluster.Hour, (hour+1)*cluster.Hour).Hours()
	}
	return sum
}

// A watch holds what happens against the model, at a cost that does not grow with the history.
type watch struct {
	model    *model // nil until the first training
	types    []tally
	lookedAt cluster.Millis
}

// A tally has the recent past of one type, as sums in which older terms fade.
type tally struct {
	name              *cluster.Name
	arrived, expected float64 // since the model's start
	running           int
	ends, hoursRun    float64
	modelEndsPerHour  float64 // for each running request, when the model was made
}

const (
	lookEvery                 = 15 * cluster.Minute
	arrivalsFade, runningFade = 6 * cluster.Hour, cluster.Day
	// A departure is significant if it is this unlikely by chance, and moves this share of the cluster.
	standardErrors, movedShare = 4, 0.1
)

func (w *watch) count(typ *cluster.Name, arrived, started, ended int) {
	if typ.Index >= watchedTypes {
		return
	}
	for typ.Index >= len(w.types) {
		w.types = append(w.types, tally{})
	}
	t := &w.types[typ.Index]
	t.name, t.arrived, t.running, t.ends = typ, t.arrived+float64(arrived), t.running+started-ended, t.ends+float64(ended)
}

// restart begins the comparison with a new model.
func (w *watch) restart(now cluster.Millis, m *model) {
	w.look(now)
	w.model = m
	for i := range w.types {
		t := &w.types[i]
		if t.arrived, t.expected, t.modelEndsPerHour = 0, 0, 0; t.hoursRun > 0 {
			t.modelEndsPerHour = t.ends / t.hoursRun
		}
	}
}

// look says how the demand has departed from the model, or returns "".
func (w *watch) look(now cluster.Millis) (departure string) {
	since := max(now-w.lookedAt, 0)
	fadeArrivals, fadeRunning := math.Exp(-float64(since)/float64(arrivalsFade)), math.Exp(-float64(since)/float64(runningFade))
	var moved, most float64
	for i := range w.types {
		t := &w.types[i]
		t.hoursRun += float64(t.running) * min(since, runningFade).Hours()
		if w.model != nil && t.name != nil {
			share, words := w.departure(t, now)
			if moved += share; share > most {
				most, departure = share, words
			}
		}
		t.arrived, t.expected, t.ends, t.hoursRun = t.arrived*fadeArrivals, t.expected*fadeArrivals, t.ends*fadeRunning, t.hoursRun*fadeRunning
	}
	if w.lookedAt = now; moved < movedShare {
		return ""
	}
	return departure
}

// departure returns the share of the cluster by which a type's load is surely off, and how.
func (w *watch) departure(t *tally, now cluster.Millis) (share float64, words string) {
	e := expectation{loadPerArrival: w.model.loadPerArrival}
	if i := t.name.Index; i < len(w.model.types) && w.model.types[i].perHour != nil {
		e = w.model.types[i]
	}
	t.expected += e.arrivals(w.lookedAt-w.model.from, now-w.model.from)
	loadEach := e.loadPerArrival / arrivalsFade.Hours()
	switch expectedEnds := t.modelEndsPerHour * t.hoursRun; {
	case t.arrived > 0 && slices.Contains(w.model.unconfirmed, t.name):
		return movedShare, fmt.Sprintf("The unusual type %s has come again", t.name.Text)
	case unlikely(t.arrived, t.expected) && t.expected < 1:
		return t.arrived * loadEach, fmt.Sprintf("%s requests arrive that were not forecast", t.name.Text)
	case unlikely(t.arrived, t.expected):
		return math.Abs(t.arrived-t.expected) * loadEach, fmt.Sprintf("%s arrivals are at %.0f%% of the forecast", t.name.Text, 100*t.arrived/t.expected)
	case expectedEnds > 0 && unlikely(t.ends, expectedEnds):
		longer := expectedEnds / max(t.ends, 1)
		return math.Abs(longer-1) * t.expected * loadEach, fmt.Sprintf("%s requests run %.0f%% as long as they did", t.name.Text, 100*longer)
	}
	return 0, ""
}

// unlikely compares counts by their roots, whose Poisson noise is a half whatever the mean.
func unlikely(seen, expected float64) bool {
	return math.Abs(math.Sqrt(seen)-math.Sqrt(expected)) > standardErrors/2
}
