package workload

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Stay returns how much longer a request that is found running runs, on average: the integral
// of Outstanding. It stops at twenty means, since a heavy tail's may have no end.
func (l *Lifetime) Stay() cluster.Millis {
	const means, steps = 20, 200
	stepHours, hours := means*l.Mean.Hours()/steps, 0.0
	for i := range steps {
		hours += stepHours * l.Outstanding(cluster.FromHours((float64(i)+0.5)*stepHours))
	}
	return max(cluster.FromHours(hours), 1)
}

// Stay returns the types' mean stay, weighted by the room that they ask for.
func (s *Scenario) Stay() cluster.Millis {
	capacity := s.Cluster.Capacity()
	var hours, weights float64
	for i := range s.Types {
		if t := &s.Types[i]; t.ArrivalsPerHour > 0 {
			weight := t.Offered() * (float64(t.Request.Count)*t.Request.Demand.LargestShare(capacity) + 1e-18)
			hours, weights = hours+weight*t.Lifetime.Stay().Hours(), weights+weight
		}
	}
	return cluster.FromHours(hours / weights)
}

// Coarsened returns a copy in which the types whose mean lifetime is below brief come less
// often and last that long. The load is the same, in fewer events.
func (s *Scenario) Coarsened(brief cluster.Millis) *Scenario {
	coarse := &Scenario{Cluster: s.Cluster, Types: slices.Clone(s.Types), Terms: s.Terms}
	for i := range coarse.Types {
		if t := &coarse.Types[i]; t.ArrivalsPerHour > 0 && t.Lifetime.Mean < brief {
			t.ArrivalsPerHour, t.Lifetime.Mean = t.Offered()/brief.Hours(), brief
		}
	}
	return coarse
}
