package rates

import (
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Forecast is the arrivals to expect, as judged at one instant. It never changes.
type Forecast struct {
	now    cluster.Millis
	types  int
	models []model  // by type
	events timeline // of all types
}

// A model is the forecast for one type.
type model struct {
	levels [len(spans)]float64
	season *season
	growth float64 // in the logarithm of the rate, an hour
	bursts float64 // arrivals an hour
	events timeline
}

// PerHour returns the arrivals an hour that are expected of a type at a time from now on,
// events included. It is 0 for a type that has not been seen.
func (f *Forecast) PerHour(typ *cluster.Name, at cluster.Millis) float64 {
	m := f.model(typ)
	if m == nil {
		return 0
	}
	ahead := max(at-f.now, 0).Hours()
	rate := m.level(ahead) * m.season[floorMod(hourOf(at), weekHours)]
	if m.growth != 0 {
		rate *= math.Exp(-m.growth * trendHours * math.Expm1(-ahead/trendHours))
	}
	if rate += m.bursts; typ.Index >= maxTypes {
		rate /= float64(f.types - maxTypes)
	}
	return rate * f.events.at(at) * m.events.at(at)
}

func (f *Forecast) model(typ *cluster.Name) *model {
	if f == nil || len(f.models) == 0 || typ.Index >= f.types {
		return nil
	}
	return &f.models[min(typ.Index, maxTypes)]
}

// level interpolates between the levels, each of which holds for the middle of its span.
func (m *model) level(aheadHours float64) float64 {
	for i := len(spans) - 1; i >= 0; i-- {
		from := float64(spans[i]) / 2
		switch {
		case aheadHours < from:
		case i == len(spans)-1:
			return m.levels[i]
		default:
			share := (aheadHours - from) / (float64(spans[i+1])/2 - from)
			return (1-share)*m.levels[i] + share*m.levels[i+1]
		}
	}
	return m.levels[0]
}

// Pattern is the regular part of a type's forecast. Hours and days count from time 0, which for
// dates is a Thursday's midnight in UTC. A season for which there is no evidence is all ones.
type Pattern struct {
	ByHour [dayHours]float64 `json:"by_hour_of_day"` // the rate in each hour of the day, over the mean
	ByDay  [7]float64        `json:"by_day_of_week"` // the rate on each day of the week, over the mean
	// GrowthPerDay is the present trend: 0.02 is a rise of 2% a day.
	GrowthPerDay float64 `json:"growth_per_day"`
}

// Pattern returns the seasons and the trend of a type.
func (f *Forecast) Pattern(typ *cluster.Name) (p Pattern) {
	season := &flat
	if m := f.model(typ); m != nil {
		season, p.GrowthPerDay = m.season, math.Expm1(m.growth*dayHours)
	}
	for h, index := range season {
		p.ByHour[h%dayHours] += index / 7
		p.ByDay[h/dayHours] += index / dayHours
	}
	return p
}
