package forecast

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
)

// Outlook is the demand to expect, as judged at one instant.
type Outlook struct {
	Now       cluster.Millis
	Age       cluster.Millis // since the first arrival
	Lifetimes *Lifetimes
	Events    []workload.Event
	// Unconfirmed are the types whose only request was left out as an outlier.
	Unconfirmed []*cluster.Name

	window []seen
	kinds  []*kind // those that are followed or have events, in order of first sight
	kindOf map[*cluster.Name]*kind
	kindAt []*kind // of each arrival in the window, which spares a look at its request
	usual  Rates   // without the events to come
	trust  float64 // in usual, against the window's mean: 0 to 1
	smooth bool    // the window has the shapes, but not the timing: all arrivals are Poisson
	// Arrivals before recalledBefore that were running are known to have run only until recalledAt.
	recalledBefore, recalledAt cluster.Millis
}

// Span returns the time that the recent arrivals cover.
func (o *Outlook) Span() cluster.Millis { return max(o.Now-o.window[0].at, 1) }

// ArrivalsPerHour returns the recent rate of all requests.
func (o *Outlook) ArrivalsPerHour() float64 { return float64(len(o.window)) / o.Span().Hours() }

// Class is a group of requests that are alike.
type Class struct {
	Request *cluster.Request
	// Offered is how many would run at once, on average, were none refused.
	Offered float64
	// StayHours is how much longer one that is found running runs, on average.
	StayHours float64
	// MeanHours is the mean lifetime.
	MeanHours float64
}

// Classes groups the recent arrivals, in order of first sight, at their recent rates.
// Lifetimes count up to limit.
func (o *Outlook) Classes(limit cluster.Millis) []Class {
	type key struct {
		typeName  *cluster.Name
		demand    *cluster.Amount // equal demands mostly share their memory; where not, there are more classes
		price     float64
		count     int
		selector  *cluster.Selector
		evictable bool
	}
	type moments struct{ mean, stay cluster.Millis }
	var classes []Class
	indexOf, ofType := map[key]int{}, map[*cluster.Name]moments{}
	meanPerDeclared, stayPerDeclared := o.Lifetimes.PerDeclaredHour()
	for _, arrival := range o.window {
		r := arrival.request
		k := key{r.Type, &r.Demand[0], r.PricePerHour, r.Count, r.Selector, r.Evictable}
		i, found := indexOf[k]
		if !found {
			i, indexOf[k] = len(classes), len(classes)
			classes = append(classes, Class{Request: r})
		}
		var meanHours, stayHours float64
		if r.DeclaredLifetime > 0 {
			meanHours = min(r.DeclaredLifetime.Hours()*meanPerDeclared, limit.Hours())
			stayHours = min(r.DeclaredLifetime.Hours()*stayPerDeclared, limit.Hours()/2)
		} else {
			m, known := ofType[r.Type]
			if !known {
				m.mean, m.stay = o.Lifetimes.OfType(r.Type).Moments(limit)
				ofType[r.Type] = m
			}
			meanHours, stayHours = m.mean.Hours(), m.stay.Hours()
		}
		classes[i].Offered += meanHours
		classes[i].MeanHours++ // counts the arrivals until the end
		classes[i].StayHours += meanHours * stayHours
	}
	for i := range classes {
		classes[i].StayHours /= classes[i].Offered
		classes[i].MeanHours = classes[i].Offered / classes[i].MeanHours
		classes[i].Offered /= o.Span().Hours()
	}
	return classes
}
