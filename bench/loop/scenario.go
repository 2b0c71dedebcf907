package main

import (
	"math"
	"strconv"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/numeric"
)

// Revenue counts from warmUp, by when the cluster has filled and the loop has seen a few days.
const warmUp, end = 4 * cluster.Day, 14 * cluster.Day

// A course is how the reference cloud's demand changes over time.
type course struct {
	name string
	// load multiplies a type's rate at load 1.
	load   func(typeName string, at cluster.Millis) float64
	events []workload.Event // that load has in it, and that are announced
	// phases are times with the first rates and with the peak's.
	first, peak cluster.Millis
}

const calmLoad = 0.95

var daily = course{
	name: "Daily cycle", first: 0, peak: 12 * cluster.Hour,
	load: func(_ string, at cluster.Millis) float64 { return 1.1 * (1 - 0.8*math.Cos(2*math.Pi*at.Hours()/24)) },
}

var shift = course{
	name: "Lasting shift", first: 0, peak: end,
	load: func(typeName string, at cluster.Millis) float64 {
		if cheap := typeName == "B2" || typeName == "S2"; cheap || at < 8*cluster.Day {
			return calmLoad
		}
		return 2 * calmLoad
	},
}

// The surges come at different hours, so that no season foretells them.
var surge = surges(5*cluster.Day+18*cluster.Hour, 9*cluster.Day+3*cluster.Hour, 12*cluster.Day+10*cluster.Hour)

func surges(starts ...cluster.Millis) course {
	var events []workload.Event
	for _, start := range starts {
		events = append(events, workload.Event{Type: "G2", From: start, To: start + 6*cluster.Hour, Factor: 4})
	}
	return course{name: "Announced surge", events: events, peak: starts[0], load: func(typeName string, at cluster.Millis) float64 {
		for _, event := range events {
			if typeName == event.Type && event.From <= at && at < event.To {
				return calmLoad * event.Factor
			}
		}
		return calmLoad
	}}
}

// A scenario is a course on a cluster of some size.
type scenario struct {
	course
	*workload.Scenario // at load 1
}

func (c course) on(nodes int) scenario {
	reference, err := config.Load("reference")
	kit.Check(err)
	return scenario{c, reference.WithNodes(nodes)}
}

// PerHour returns the true rate.
func (s scenario) PerHour(typ *cluster.Name, at cluster.Millis) float64 {
	return s.Types[typ.Index].ArrivalsPerHour * s.load(typ.Text, at)
}

// steady returns the scenario with each rate at its mean between two times.
func (s scenario) steady(from, to cluster.Millis) *workload.Scenario {
	steady := s.WithLoad(0)
	for i := range steady.Types {
		t := &steady.Types[i]
		for at := from; at < to; at += cluster.Hour {
			t.ArrivalsPerHour += s.PerHour(t.Request.Type, at) / (to - from).Hours()
		}
	}
	return steady
}

// trace draws the arrivals by thinning a faster stream.
func (s scenario) trace(seed numeric.Seed) *workload.Trace {
	const highestLoad = 4
	trace := &workload.Trace{Resources: s.Cluster.Resources, Priced: true}
	for i := range s.Types {
		trace.Types.Intern(s.Types[i].Name())
	}
	stream, random := workload.NewPoisson(s.WithLoad(highestLoad).Types, seed), seed.Named("thinning").Random()
	for a := stream.Next(); a.At < end; a = stream.Next() {
		if highestLoad*random.Float64() < s.load(a.Request.Type.Text, a.At) {
			trace.Rows = append(trace.Rows, workload.Row{ID: strconv.Itoa(len(trace.Rows)), Arrival: a.At, Lifetime: a.Lifetime, Request: *a.Request})
		}
	}
	return trace
}
