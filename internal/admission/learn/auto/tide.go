package auto

import (
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/learn/forecast"
)

// A tide is how scarce room will be in the days ahead. It comes from a fluid model of the cluster
// as one resource, which each stream fills at its forecast rate and leaves at 1/stay:
//
//	dx/dt = (admitted share × offered(t) − x) / stay
//
// The model admits a stream while its worth is above the mean price of room over its stay.
// So it turns long requests away well before a surge, and brief ones only just before.
type tide struct {
	from, step cluster.Millis
	filled     []float64 // the share of the cluster in use, at each step
	price      []float64 // of room, in units of worth
	meanWorth  float64
	softness   float64 // the share of the cluster over which the price grows by e
}

// A stream is the classes of one tier that stay about as long.
type stream struct {
	worth, stayHours float64
	running          float64   // share of the cluster that it holds now
	offered          []float64 // and that it would come to hold at each step's rate
	admitted         []float64
}

const (
	tideSteps = 384 // at most
	// At this fullness room costs the demand's mean worth. Fragmentation takes the rest.
	fullShare = 0.95
	// Demand that swings by less than this share of the cluster is treated as steady.
	noticeableSwing = 0.06
)

// newTide returns nil where the forecast is steady. p is the profile for the time until horizon.
func newTide(p *profile, o *forecast.Outlook, now *present, horizon cluster.Millis) *tide {
	t, span := &tide{step: 15 * cluster.Minute}, horizon+maxInterval
	for t.step*tideSteps < span {
		t.step *= 2
	}
	t.from = o.Now - (o.Now%t.step+t.step)%t.step
	t.filled, t.price = make([]float64, span/t.step+1), make([]float64, span/t.step+1)
	streams := t.streams(p, o, now, horizon)
	if t.swing(streams) < noticeableSwing {
		return nil
	}
	t.solve(streams)
	return t
}

func (t *tide) at(step int) cluster.Millis { return t.from + cluster.Millis(step)*t.step }

func (t *tide) streams(p *profile, o *forecast.Outlook, now *present, horizon cluster.Millis) []*stream {
	capacity := now.spec.Capacity()
	offered, load, size := make([]float64, len(capacity)), 0.0, 0.0
	for _, c := range p.ranked {
		load, t.meanWorth, size = load+c.load, t.meanWorth+c.load*c.worth, size+c.load*c.load/c.Offered
		for j, amount := range c.Request.Demand {
			if capacity[j] > 0 {
				offered[j] += c.Offered * float64(c.Request.Count) * amount.Float() / capacity[j].Float()
			}
		}
	}
	sharePerLoad := slices.Max(offered) / load
	const forecastError = 0.03 // chance swings of the fullness come on top
	t.meanWorth, t.softness = t.meanWorth/load, math.Sqrt(size/load*sharePerLoad+forecastError*forecastError)

	type key struct{ tier, logStay int }
	keyOf := func(r *cluster.Request) key {
		return key{p.base.TierOf(p.base.Worth(r)), math.Ilogb(p.base.Types[r.Type.Text].StayHours)}
	}
	var streams []*stream
	byKey, loadOf, growthOf := map[key]*stream{}, map[*stream]float64{}, map[*cluster.Name][]float64{}
	for _, c := range p.ranked {
		s := byKey[keyOf(c.Request)]
		if s == nil {
			s = &stream{offered: make([]float64, len(t.price)), admitted: make([]float64, len(t.price))}
			byKey[keyOf(c.Request)], streams = s, append(streams, s)
		}
		loadOf[s] += c.load
		s.worth += (c.worth - s.worth) * c.load / loadOf[s]
		s.stayHours += (c.StayHours - s.stayHours) * c.load / loadOf[s]
		if growthOf[c.Request.Type] == nil {
			growthOf[c.Request.Type] = t.growth(o, c.Request.Type, horizon)
		}
		for i, growth := range growthOf[c.Request.Type] {
			s.offered[i] += c.load * sharePerLoad * growth
		}
	}
	for _, r := range now.running {
		if s := byKey[keyOf(r.request)]; s != nil && (p.base.Eviction == nil || !r.request.Evictable) {
			s.running += p.cost(r.request) * sharePerLoad
		}
	}
	return streams
}

// growth returns a type's rate at each step, over its mean until horizon.
func (t *tide) growth(o *forecast.Outlook, typ *cluster.Name, horizon cluster.Millis) []float64 {
	growth, mean := make([]float64, len(t.price)), o.Growth(typ, o.Now, o.Now+horizon)
	for i := range growth {
		growth[i] = o.Growth(typ, t.at(i), t.at(i+1)) / mean
	}
	return growth
}

// leaving returns the share of the requests with that stay that leave in one step.
func (t *tide) leaving(stayHours float64) float64 { return -math.Expm1(-t.step.Hours() / stayHours) }

// swing returns the most that the streams, were all admitted, would together stray from where they start.
func (t *tide) swing(streams []*stream) float64 {
	strayed := make([]float64, len(t.price))
	for _, s := range streams {
		held, leaving := s.offered[0], t.leaving(s.stayHours)
		for i, offered := range s.offered {
			held += (offered - held) * leaving
			strayed[i] += math.Abs(held - s.offered[0])
		}
	}
	return slices.Max(strayed)
}

// solve finds the admitted shares that earn most, by Frank and Wolfe's method.
func (t *tide) solve(streams []*stream) {
	const rounds, highestPrice = 200, 8
	ahead := make([]float64, len(t.price))
	for round := range rounds {
		for _, s := range streams {
			t.priceAhead(ahead, s.stayHours)
			for i, price := range ahead {
				best := 0.0
				if s.worth > price {
					best = 1
				}
				s.admitted[i] += (best - s.admitted[i]) * 2 / float64(round+2)
			}
		}
		clear(t.filled)
		for _, s := range streams {
			held, leaving := s.running, t.leaving(s.stayHours)
			for i, offered := range s.offered {
				held += (s.admitted[i]*offered - held) * leaving
				t.filled[i] += held
			}
		}
		for i, filled := range t.filled {
			t.price[i] = t.meanWorth * min(math.Exp((filled-fullShare)/t.softness), highestPrice)
		}
	}
}

// priceAhead sets, for each step, the mean price of room while a request admitted then runs.
func (t *tide) priceAhead(ahead []float64, stayHours float64) {
	mean, leaving := t.price[len(t.price)-1], t.leaving(stayHours)
	for i, price := range slices.Backward(t.price) {
		mean += (price - mean) * leaving
		ahead[i] = mean
	}
}

// fullnessAt returns how full the cluster is when room costs price.
func (t *tide) fullnessAt(price float64) float64 {
	return fullShare + t.softness*math.Log(price/t.meanWorth)
}
