package projection

import (
	"context"
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/rates"
)

const (
	dayHours  = 24
	weekHours = 7 * dayHours
	// WarmUpHours of history come before the first rolling forecast.
	WarmUpHours = 2 * dayHours
)

// Hourly is a history of whole hours.
type Hourly struct {
	Start  cluster.Millis // of the first hour
	Types  []*cluster.Name
	Counts [][]float64 // by type, then by hour
	Events []workload.Event
}

// Errors are the mean absolute errors of rolling forecasts, in arrivals an hour.
type Errors struct {
	Hours int `json:"hours"` // how many were forecast
	// Actual and Forecast are the mean arrivals in those hours, and the mean forecast of them.
	Actual   float64 `json:"actual_per_hour"`
	Forecast float64 `json:"forecast_per_hour"`

	Usher      float64 `json:"usher_per_hour"`
	LastValue  float64 `json:"last_value_per_hour"`
	DailyNaive float64 `json:"daily_naive_per_hour"`
	// WeeklyNaive needs a week of history, so it is set beside usher's error on those hours alone.
	WeeklyHours int     `json:"weekly_hours"`
	WeeklyNaive float64 `json:"weekly_naive_per_hour"`
	WeeklyUsher float64 `json:"usher_beside_weekly_per_hour"`
}

// Rolled is how one type's rolling forecasts did.
type Rolled struct {
	Errors
	// Forecasts is how many were made.
	Forecasts int
	// These are the mean squared errors in the square root of the arrivals, which hardly depend
	// on the rate: of one hour, and of all the hours ahead together.
	hourVariance, spanVariance float64
}

// Roll forecasts the hours ahead at every stride-th hour from first on, each time from the hours
// before it alone, and scores that against what came.
func (h *Hourly) Roll(ctx context.Context, first, stride, ahead int) ([]Rolled, error) {
	rolled := make([]Rolled, len(h.Types))
	var seen rates.Counts
	for origin := 0; len(h.Counts) > 0 && origin+ahead <= len(h.Counts[0]); origin++ {
		now := h.Start + cluster.Millis(origin)*cluster.Hour
		if origin >= first && (origin-first)%stride == 0 {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			forecast := seen.Fit(now, h.Events)
			for i, typ := range h.Types {
				rolled[i].score(h.Counts[i], origin, perHour(forecast, typ, now, ahead))
			}
		}
		for i, typ := range h.Types {
			seen.Add(now, typ, h.Counts[i][origin])
		}
	}
	for i := range rolled {
		rolled[i].average()
	}
	return rolled, nil
}

// perHour returns the arrivals expected in each of the hours from now.
func perHour(forecast *rates.Forecast, typ *cluster.Name, now cluster.Millis, hours int) []float64 {
	const step = 5 * cluster.Minute // events need not last whole hours
	expected := make([]float64, hours)
	for ahead := step / 2; ahead < cluster.Millis(hours)*cluster.Hour; ahead += step {
		expected[ahead/cluster.Hour] += forecast.PerHour(typ, now+ahead) * step.Hours()
	}
	return expected
}

func (r *Rolled) score(counts []float64, origin int, expected []float64) {
	var came, foreseen float64
	for lead, forecast := range expected {
		actual := counts[origin+lead]
		came, foreseen = came+actual, foreseen+forecast
		r.Hours++
		r.Usher += math.Abs(forecast - actual)
		r.LastValue += math.Abs(counts[origin-1] - actual)
		r.DailyNaive += math.Abs(counts[origin-dayHours+lead%dayHours] - actual)
		if origin >= weekHours {
			r.WeeklyHours++
			r.WeeklyUsher += math.Abs(forecast - actual)
			r.WeeklyNaive += math.Abs(counts[origin-weekHours+lead%weekHours] - actual)
		}
		r.hourVariance += squaredRootMiss(actual, forecast)
	}
	r.Forecasts++
	r.Actual, r.Forecast = r.Actual+came, r.Forecast+foreseen
	r.spanVariance += squaredRootMiss(came, foreseen)
}

func squaredRootMiss(a, b float64) float64 { return a + b - 2*math.Sqrt(a*b) }

func (r *Rolled) average() {
	for _, sum := range []*float64{&r.Actual, &r.Forecast, &r.Usher, &r.LastValue, &r.DailyNaive, &r.hourVariance} {
		*sum /= float64(max(r.Hours, 1))
	}
	r.WeeklyNaive /= float64(max(r.WeeklyHours, 1))
	r.WeeklyUsher /= float64(max(r.WeeklyHours, 1))
	r.spanVariance /= float64(max(r.Forecasts, 1))
}

// Sum adds up the errors of the types of one history.
func Sum(rolled []Rolled) (sum Errors) {
	for _, r := range rolled {
		sum.Hours, sum.WeeklyHours = r.Hours, r.WeeklyHours
		sum.Actual += r.Actual
		sum.Forecast += r.Forecast
		sum.Usher += r.Usher
		sum.LastValue += r.LastValue
		sum.DailyNaive += r.DailyNaive
		sum.WeeklyNaive += r.WeeklyNaive
		sum.WeeklyUsher += r.WeeklyUsher
	}
	return sum
}
