package rates

import (
	"slices"
	"sort"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/numeric"
)

// maxFactor bounds what overlapping events come to together.
const maxFactor = 1e6

// A timeline is the joint factor of some events: factors[i] holds from edges[i] to the next edge.
type timeline struct {
	edges   []cluster.Millis
	factors []float64
}

// timelines sorts the events that end after since by their type.
func timelines(events []workload.Event, since cluster.Millis) map[string]timeline {
	byType := map[string][]workload.Event{}
	for _, e := range events {
		if e.To > max(e.From, since) && e.Factor >= 0 {
			byType[e.Type] = append(byType[e.Type], e)
		}
	}
	lines := make(map[string]timeline, len(byType))
	for name, events := range byType {
		lines[name] = newTimeline(events)
	}
	return lines
}

func newTimeline(events []workload.Event) timeline {
	var line timeline
	for _, e := range events {
		line.edges = append(line.edges, e.From, e.To)
	}
	slices.Sort(line.edges)
	line.edges = slices.Compact(line.edges)
	for _, at := range line.edges {
		factor := 1.0
		for _, e := range events {
			if e.From <= at && at < e.To {
				factor *= e.Factor
			}
		}
		line.factors = append(line.factors, numeric.Clamp(factor, 0, maxFactor))
	}
	return line
}

// next returns the index of the first edge after at.
func (l timeline) next(at cluster.Millis) int {
	return sort.Search(len(l.edges), func(i int) bool { return l.edges[i] > at })
}

func (l timeline) at(at cluster.Millis) float64 {
	if i := l.next(at); i > 0 {
		return l.factors[i-1]
	}
	return 1
}

// mean returns the average factor from one time until another.
func (l timeline) mean(from, to cluster.Millis) float64 {
	if len(l.edges) == 0 || to <= from {
		return l.at(from)
	}
	sum, at := 0.0, from
	for i := l.next(from); i < len(l.edges) && l.edges[i] < to; i++ {
		sum, at = sum+l.at(at)*float64(l.edges[i]-at), l.edges[i]
	}
	return (sum + l.at(at)*float64(to-at)) / float64(to-from)
}
