package workload

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

const week = 7 * cluster.Day

// Factor returns what multiplies the type's rate at a time. Time 0 is a Monday at 00:00.
func (t *Type) Factor(at cluster.Millis) float64 {
	factor, inWeek := 1.0, (at%week+week)%week
	if t.ByHour != nil {
		factor *= t.ByHour[inWeek%cluster.Day/cluster.Hour]
	}
	if t.ByWeekday != nil {
		factor *= t.ByWeekday[inWeek/cluster.Day]
	}
	return factor
}

func (t *Type) peakFactor() float64 {
	peak := 1.0
	for _, factors := range [][]float64{t.ByHour, t.ByWeekday} {
		if factors != nil {
			peak *= slices.Max(factors)
		}
	}
	return peak
}

// Cycle returns the time after which the types' rates repeat: a week, a day, or 0 where they are constant.
func Cycle(types []Type) (cycle cluster.Millis) {
	for i := range types {
		switch t := &types[i]; {
		case t.ArrivalsPerHour == 0:
		case t.ByWeekday != nil:
			return week
		case t.ByHour != nil:
			cycle = cluster.Day
		}
	}
	return cycle
}

// WholeCycles returns the whole number of cycles, one at least, that is nearest to span.
// A mean over any other span would favour some hours.
func WholeCycles(types []Type, span cluster.Millis) cluster.Millis {
	if cycle := Cycle(types); cycle > 0 {
		return max((span+cycle/2)/cycle, 1) * cycle
	}
	return span
}

// Steady reports whether all the types arrive one by one at constant rates.
func Steady(types []Type) bool {
	return Cycle(types) == 0 && !slices.ContainsFunc(types, func(t Type) bool { return t.ArrivalsPerHour > 0 && t.MeanBatch > 1 })
}

// OnUnixClock returns the types for a clock that counts from the Unix epoch, a Thursday in UTC.
func OnUnixClock(types []Type) []Type {
	const thursday = 3
	types = slices.Clone(types)
	for i := range types {
		if days := types[i].ByWeekday; days != nil {
			types[i].ByWeekday = slices.Concat(days[thursday:], days[:thursday])
		}
	}
	return types
}
