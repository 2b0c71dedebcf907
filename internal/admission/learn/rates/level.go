package rates

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/usher/usher/internal/numeric"
)

const (
	scoredHours   = 2 * weekHours // how far back the averages are judged
	scoreHalfLife = 72.0          // hours, of their errors
	eagerness     = 0.5           // how sharply weight goes to the best of them

	trendDays     = 14
	steepestTrend = 0.2 / dayHours // in the logarithm of the rate, an hour
	trendHours    = 3.0 * dayHours // a trend fades, and adds up to this many hours of itself
)

// The level is a blend of moving averages with these half-lives, in hours.
var halfLives = [...]float64{0.4, 1.5, 5, 16, 50, 200}

// They are blended anew for each of these spans ahead, in hours: noise that lasts a while
// favours a short memory for the next hour, and a long one for the next day.
var spans = [...]int{1, 6, dayHours}

// levels returns the arrivals to expect for each unit of exposure, over each span ahead.
// Each average is weighted by exp(-its recent squared error / the usual squared error).
func levels(counts, exposure []float64) (blend [len(spans)]float64) {
	var keep, arrived, exposed, average [len(halfLives)]float64
	for k, halfLife := range halfLives {
		keep[k] = math.Exp2(-1 / halfLife)
	}
	n := len(counts)
	scored := max(n-scoredHours, 1)
	countSums, exposureSums := runningSums(nil, counts), runningSums(nil, exposure)
	var scores [len(spans)]score
	var shift shiftDetector
	for t := range n {
		if exposure[t] == 0 {
			continue
		}
		if t >= scored && exposed[0] > 0 {
			for i, span := range spans {
				to := min(t+span, n)
				scores[i].add(&average, countSums[to]-countSums[t], exposureSums[to]-exposureSums[t])
			}
		}
		// An hour with little exposure says little, and so displaces little.
		share := min(exposure[t], 1)
		for k := range keep {
			fade := 1 - share*(1-keep[k])
			arrived[k], exposed[k] = arrived[k]*fade+counts[t], exposed[k]*fade+exposure[t]
			average[k] = arrived[k] / exposed[k]
		}
		if t >= scored {
			shift.add(&average, counts[t], exposure[t])
		}
	}
	shift.follow(&average)
	for i, span := range spans {
		for k, weight := range scores[i].weights(span) {
			blend[i] += weight * average[k]
		}
	}
	return blend
}

// A score holds the fading errors of each average over one span.
type score struct {
	squares, sizes [len(halfLives)]float64
	count          float64
}

var scoreFade = math.Exp2(-1 / scoreHalfLife)

func (s *score) add(averages *[len(halfLives)]float64, arrived, exposure float64) {
	if exposure <= 0 {
		return
	}
	scale := 1 / math.Sqrt(exposure)
	for k, average := range averages {
		miss := (arrived - average*exposure) * scale
		s.squares[k] = s.squares[k]*scoreFade + miss*miss
		s.sizes[k] = s.sizes[k]*scoreFade + math.Abs(miss)
	}
	s.count = s.count*scoreFade + 1
}

func (s *score) weights(span int) (weights [len(halfLives)]float64) {
	// The mean size of an error, unlike its mean square, is not swamped by a shift.
	usual := slices.Min(s.sizes[:]) / max(s.count, 1)
	// Spans overlap, so each error has been counted span times.
	variance := (math.Pi/2*usual*usual + 1e-12) * float64(span)
	best := slices.Min(s.squares[:])
	for k := range weights {
		weights[k] = math.Exp(-eagerness * (s.squares[k] - best) / variance)
	}
	total := sum(weights[:])
	for k := range weights {
		weights[k] /= total
	}
	return weights
}

// trend returns the hourly growth in the logarithm of the rate. It tests the changes from
// each day to the next, so that one step is not taken for a slope.
func trend(counts, exposure []float64) float64 {
	var changes []float64
	later := math.NaN()
	for to := len(counts); to >= dayHours && to >= len(counts)-trendDays*dayHours; to -= dayHours {
		level := math.NaN()
		if exposed := sum(exposure[to-dayHours : to]); exposed > dayHours/4 {
			level = math.Log((sum(counts[to-dayHours:to]) + 1) / exposed)
		}
		if change := later - level; !math.IsNaN(change) {
			changes = append(changes, change)
		}
		later = level
	}
	const leastChanges = 4
	if len(changes) < leastChanges {
		return 0
	}
	mean, deviation := stat.MeanStdDev(changes, nil)
	z := math.Abs(mean) / stat.StdErr(deviation, float64(len(changes)))
	return numeric.Clamp(credence(z)*mean/dayHours, -steepestTrend, steepestTrend)
}
