package forecast

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/numeric"
)

// A cyclicPrior is assumed demand whose rates vary by hour or weekday. It cannot be drawn until
// the first arrival tells the time.
type cyclicPrior struct {
	types []workload.Type
	seed  numeric.Seed
}

// until draws the time before now that holds priorWindow arrivals at the mean rates.
// After quiet hours it returns fewer, or none.
func (c cyclicPrior) until(now cluster.Millis) (drawn []seen) {
	perHour := 0.0
	for i := range c.types {
		perHour += c.types[i].ArrivalsPerHour
	}
	span := min(cluster.FromHours(priorWindow/perHour), cluster.Forever/4)
	stream := workload.NewPoissonFrom(c.types, now-span, c.seed)
	for a := stream.Next(); a.At < span; a = stream.Next() {
		drawn = append(drawn, seen{a.At, a.Lifetime, a.Request, 0})
	}
	return slices.Clone(drawn[max(len(drawn)-priorWindow, 0):])
}

func atMeanRates(types []workload.Type) []workload.Type {
	types = slices.Clone(types)
	for i := range types {
		types[i].ByHour, types[i].ByWeekday = nil, nil
	}
	return types
}
