package forecast

import (
	"math/rand/v2"
	"sort"

	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/admission/workload"
)

// Outlook is the demand to expect, as judged at one instant.
type Outlook struct {
	Now       cluster.Millis
	Age       cluster.Millis // since the first arrival
	Lifetimes *Lifetimes
	window    []seen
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
}

// Classes groups the recent arrivals, in order of first sight. Lifetimes count up to limit.
func (o *Outlook) Classes(limit cluster.Millis) []Class {
	type key struct {
		typeName *cluster.Name
		demand   *cluster.Amount // equal demands mostly share their memory; where not, there are more classes
		price    float64
		count    int
		selector *cluster.Selector
	}
	type moments struct{ mean, stay cluster.Millis }
	var classes []Class
	indexOf, ofType := map[key]int{}, map[*cluster.Name]moments{}
	meanPerDeclared, stayPerDeclared := o.Lifetimes.PerDeclaredHour()
	for _, arrival := range o.window {
		r := arrival.request
		k := key{r.Type, &r.Demand[0], r.PricePerHour, r.Count, r.Selector}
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
		classes[i].StayHours += meanHours * stayHours
	}
	for i := range classes {
		classes[i].StayHours /= classes[i].Offered
		classes[i].Offered /= o.Span().Hours()
	}
	return classes
}

// Resample draws the arrivals from Now to Now+horizon, about share of them, by stringing
// together random stretches of the recent past. That keeps bursts, the mix of shapes and,
// once a day has been seen, the time of day. Lifetimes that have ended are used as they were;
// the others are drawn.
func (o *Outlook) Resample(horizon cluster.Millis, share float64, random *rand.Rand) []workload.Arrival {
	const stretches = 8
	var arrivals []workload.Arrival
	length := max(min(horizon/stretches, o.Span()/4), horizon/1024, 1)
	length = min(length, o.Span())
	for at := o.Now; at < o.Now+horizon; at += length {
		from := o.stretchFor(at, length, random)
		first := sort.Search(len(o.window), func(i int) bool { return o.window[i].at >= from })
		for k := 0.0; ; k++ {
			// One from each run of 1/share arrivals, so that thinning adds little noise.
			i := first + int((k+random.Float64())/share)
			if i >= len(o.window) || o.window[i].at >= from+length {
				break
			}
			past := &o.window[i]
			arrivals = append(arrivals, workload.Arrival{At: past.at - from + at, Lifetime: o.lifetime(past, random), Request: past.request})
		}
	}
	sort.SliceStable(arrivals, func(a, b int) bool { return arrivals[a].At < arrivals[b].At })
	return arrivals
}

// stretchFor returns the start of a past stretch that stands in for the one from at.
func (o *Outlook) stretchFor(at, length cluster.Millis, random *rand.Rand) cluster.Millis {
	earliest, latest := o.Now-o.Span(), o.Now-length
	if latest-earliest < cluster.Day {
		return earliest + cluster.Millis(random.Int64N(int64(latest-earliest+1)))
	}
	newest := latest - ((latest-at)%cluster.Day+cluster.Day)%cluster.Day
	days := (newest-earliest)/cluster.Day + 1
	return newest - cluster.Day*cluster.Millis(random.Int64N(int64(days)))
}

func (o *Outlook) lifetime(past *seen, random *rand.Rand) cluster.Millis {
	switch past.lifetime {
	case neverRan:
		return o.Lifetimes.Draw(past.request, 0, random)
	case stillRunning:
		return o.Lifetimes.Draw(past.request, o.Now-past.at, random)
	default:
		return past.lifetime
	}
}
