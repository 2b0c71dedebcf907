package approx

import (
	"maps"
	"slices"
	"strconv"

	"github.com/usher/usher/internal/admission/core/policy"
)

// levelsOf returns the empty tables for the features that p asks for.
func levelsOf(p *problem) []policy.Level {
	var levels []policy.Level
	add := func(step float64, top int, measures ...policy.Measure) {
		l := policy.Level{Measures: measures, Step: step, Top: top}
		if len(measures) == 1 {
			l.Points = make([]float64, top+1)
		} else {
			l.Cells = map[string]float64{}
		}
		levels = append(levels, l)
	}
	if p.uses(Usage) {
		for _, top := range []int{10, 20, 50} {
			add(1/float64(top), top, policy.Measure(policy.Fullness))
		}
	}
	// In a larger cluster these cells seldom recur, and they take most of the time to read.
	const mostNodesByDefault = 5
	if p.uses(LeastUtilised) && (len(p.Features) > 0 || p.scenario.Cluster.Nodes() <= mostNodesByDefault) {
		var ranks []policy.Measure
		for _, x := range []int{3, 10, 20} {
			if len(ranks) == p.scenario.Cluster.Nodes() {
				break
			}
			for len(ranks) < min(x, p.scenario.Cluster.Nodes()) {
				ranks = append(ranks, policy.NodeUsage.Of(strconv.Itoa(len(ranks)+1)))
			}
			add(0.1, 10, slices.Clone(ranks)...)
			add(0.05, 20, slices.Clone(ranks)...)
		}
	}
	if p.uses(Admissible) {
		var all []policy.Measure
		for _, t := range p.gauged() {
			all = append(all, policy.Slots.Of(t.Name()))
			add(float64(t.Request.Count), 16, policy.Slots.Of(t.Name()))
		}
		if len(all) > 1 {
			add(1, 12, all...)
		}
	}
	return levels
}

// stretched returns a copy of a level for a larger cluster, in short numbers. Only a level of
// one measure of the whole cluster can stretch; the others stay as they are.
func stretched(l policy.Level, s stretch) policy.Level {
	switch kind, _ := l.Measures[0].Parts(); {
	case len(l.Points) == 0 || kind == policy.NodeUsage:
		s.room = 1
	case kind == policy.Slots:
		l.Step = rounded(l.Step * s.room)
	default:
		l.From, l.Step = rounded(s.fullness(0)), rounded(l.Step*s.room/s.nodes)
	}
	l.Weight, l.Points, l.Cells = rounded(l.Weight), slices.Clone(l.Points), maps.Clone(l.Cells)
	for k, value := range l.Points {
		l.Points[k] = rounded(value * s.room)
	}
	for key, value := range l.Cells {
		l.Cells[key] = rounded(value)
	}
	return l
}
