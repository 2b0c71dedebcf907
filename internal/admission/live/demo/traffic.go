package demo

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/live/view"
)

const (
	dailySwing  = 0.4 // demand peaks that far above its mean
	peakHourUTC = 14

	// Surges are not a whole number of days apart, so that no season can stand in for their announcement.
	surgeEvery, surgeNotice, surgeLength = 34 * cluster.Hour, 24 * cluster.Hour, 4 * cluster.Hour
	surgeFactor                          = 3

	// Events that overlap multiply, and a user may type any factor.
	maxFactor = 50
)

// arrivals draws the requests of the present step. Their times count from its start.
func (d *Demo) arrivals(events []view.Event) []workload.Arrival {
	now := d.Now()
	season := 1 + dailySwing*math.Cos(2*math.Pi*((now%cluster.Day).Hours()-peakHourUTC)/24)
	types := workload.OnUnixClock(d.scenario.Types)
	for i := range types {
		if types[i].ByHour == nil { // a type without hours of its own follows the demo's
			types[i].ArrivalsPerHour *= season
		}
		types[i].ArrivalsPerHour *= eventFactor(events, types[i].Name(), timeOf(now))
	}
	seed := d.seed.Child(int((now - d.start) / step))
	stream := workload.Declaring(workload.NewPoissonFrom(types, now, seed), types, seed.Named("declarations"))
	var arrivals []workload.Arrival
	for arrival := stream.Next(); arrival.At < step; arrival = stream.Next() {
		arrivals = append(arrivals, arrival)
	}
	return arrivals
}

// customerOf picks one of the cluster file's customers, if it has any. The first orders most, and the last least.
func (d *Demo) customerOf(arrival workload.Arrival) string {
	site := d.scenario.Cluster.Site
	if site == nil || len(site.Customers) == 0 {
		return ""
	}
	uniform := float64(arrival.At) / float64(step) // since the calls of a step are sent together, nothing else shows it
	return site.Customers[int(uniform*uniform*float64(len(site.Customers)))].Name
}

// eventFactor makes whatever has been announced come true.
func eventFactor(events []view.Event, typeName string, at time.Time) float64 {
	factor := 1.0
	for _, event := range events {
		if (event.Type == "" || event.Type == typeName) && !at.Before(event.From) && at.Before(event.To) {
			factor = min(factor*event.Factor, maxFactor)
		}
	}
	return factor
}

// surgeToAnnounce returns a surge of the type that brings the most money, if one is to be announced now.
func (d *Demo) surgeToAnnounce() (surge view.Event, due bool) {
	from := d.Now() + surgeNotice
	if (from-d.start)%surgeEvery != 0 {
		return view.Event{}, false
	}
	richest := slices.MaxFunc(d.scenario.Types, func(a, b workload.Type) int {
		return cmp.Compare(a.Offered()*a.Request.RevenuePerHour(), b.Offered()*b.Request.RevenuePerHour())
	})
	return view.Event{
		ID: fmt.Sprintf("demo-surge-%d", (from-d.start)/surgeEvery), Type: richest.Name(),
		From: timeOf(from), To: timeOf(from + surgeLength), Factor: surgeFactor, Note: "a customer's launch",
	}, true
}

func timeOf(at cluster.Millis) time.Time { return time.UnixMilli(int64(at)).UTC() }
