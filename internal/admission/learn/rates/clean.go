package rates

import (
	"math"
	"slices"
)

const (
	// Silence is an outage where, on a poor day, this many would have arrived.
	outageArrivals = 12
	// Silence that lasts until now is believed once it is longer than this.
	doubtedHours = 6

	// An hour is a burst where it has this many times the arrivals of comparable hours,
	// and this many Poisson deviations more.
	burstRatio      = 2
	burstDeviations = 4
)

// A series is a history by hour, up to the present one.
type series struct {
	first  int64 // the number of its first hour
	counts []float64
	// exposure is how many ordinary hours each hour counts for: less where it was seen
	// in part or not at all, more during an announced surge.
	exposure []float64
}

func (s series) rate(t int) float64 {
	if t < 0 || t >= len(s.counts) || s.exposure[t] == 0 {
		return 0
	}
	return s.counts[t] / s.exposure[t]
}

// outages marks the hours in which nothing arrived because nobody was listening, along with
// those on either side, which were seen in part.
func (s series) outages() []bool {
	n := len(s.counts)
	lost := make([]bool, n)
	var poor *[dayHours]float64
	for from := 0; from < n; from++ {
		to := from
		for to < n && s.counts[to] == 0 {
			to++
		}
		if to == from || to == n && to-from > doubtedHours {
			from = to
			continue
		}
		if poor == nil {
			poor = s.poorDay()
		}
		if s.missed(from, to, poor) >= outageArrivals {
			for t := max(from-1, 0); t <= min(to, n-1); t++ {
				lost[t] = s.counts[t] == 0 || s.rate(t) < poor[t%dayHours] || t == n-1
			}
		}
		from = to
	}
	return lost
}

// poorDay returns a low rate for each hour of the day: the lower third over the days
// in which anything arrived.
func (s series) poorDay() *[dayHours]float64 {
	var byHour [dayHours][]float64
	for from := 0; from < len(s.counts); from += dayHours {
		day := s.counts[from:min(from+dayHours, len(s.counts))]
		if slices.Max(day) == 0 {
			continue
		}
		for h := range day {
			byHour[h] = append(byHour[h], s.rate(from+h))
		}
	}
	var poor [dayHours]float64
	for h, rates := range byHour {
		if slices.Sort(rates); len(rates) > 0 {
			poor[h] = rates[(len(rates)+1)/3]
		}
	}
	return &poor
}

// missed returns the arrivals to be expected in silent hours, unless they are silent every week.
func (s series) missed(from, to int, poor *[dayHours]float64) float64 {
	missed := 0.0
	for t := from; t < to; t++ {
		weekly := t >= weekHours && s.counts[t-weekHours] == 0 || t+weekHours < len(s.counts)-1 && s.counts[t+weekHours] == 0
		if !weekly {
			missed += poor[t%dayHours] * s.exposure[t]
		}
	}
	return missed
}

// clipBursts cuts down the hours that stand far above both their neighbours and the same hour
// a day or a week away. It returns the rate of what it cut, less the worst day's: one burst
// is an accident, but bursts that recur are demand.
func (s series) clipBursts() (perHour float64) {
	const reach = 2
	n := len(s.counts)
	if n <= 2*reach {
		return 0
	}
	rates := make([]float64, n)
	for t := range rates {
		rates[t] = s.rate(t)
	}
	ceiling := func(t int, rate float64) float64 {
		usual := rate * s.exposure[t]
		return burstRatio*usual + burstDeviations*math.Sqrt(usual+1)
	}
	var cutByDay [keptDays + 1]float64
	for t, count := range s.counts {
		usual := 0.0
		for _, other := range [...]int{t - dayHours, t + dayHours, t - weekHours, t + weekHours} {
			if other >= 0 && other < n {
				usual = max(usual, rates[other])
			}
		}
		if count <= ceiling(t, usual) {
			continue
		}
		near := [2*reach + 1]float64(rates[min(max(t-reach, 0), n-2*reach-1):])
		slices.Sort(near[:])
		s.counts[t] = min(count, ceiling(t, max(usual, near[reach])))
		cutByDay[(n-1-t)/dayHours] += count - s.counts[t]
	}
	return max(sum(cutByDay[:])-slices.Max(cutByDay[:]), 0) / max(sum(s.exposure), 1)
}

func sum(values []float64) float64 {
	total := 0.0
	for _, x := range values {
		total += x
	}
	return total
}

// runningSums returns sums such that sums[to]-sums[from] is the sum of values[from:to].
func runningSums(sums, values []float64) []float64 {
	sums = append(sums[:0], 0)
	total := 0.0
	for _, x := range values {
		total += x
		sums = append(sums, total)
	}
	return sums
}
