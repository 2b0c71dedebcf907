package rates

import (
	"math"
	"slices"

	"github.com/usher/usher/internal/numeric"
)

const (
	// A shift must have lasted this long, or it may be a burst.
	shiftHours = 3
	// It counts for nothing up to the first of these multiples of the usual gap, and in full from the second.
	doubtfulGap, certainGap = 2.0, 4.0
)

// A shiftDetector watches the gap between each moving average and the next quicker one.
// Errors over a day ahead take most of a day to show a shift; these gaps show it in hours.
type shiftDetector struct {
	recent [shiftHours][len(halfLives)]float64
	rates  [shiftHours]float64
	sizes  [len(halfLives)]float64 // the sum of the gaps before those
	hours  float64
	added  int
}

func (d *shiftDetector) add(averages *[len(halfLives)]float64, count, exposure float64) {
	// A sliver of an hour would push out a whole one.
	if exposure < 0.25 {
		return
	}
	gaps := &d.recent[d.added%shiftHours]
	d.rates[d.added%shiftHours] = count / exposure
	if d.added++; d.added > shiftHours {
		d.hours++
	}
	for k := 1; k < len(gaps); k++ {
		d.sizes[k] += math.Abs(gaps[k])
		// The noise of counts grows as their square root.
		gaps[k] = math.Sqrt(averages[k-1]) - math.Sqrt(averages[k])
	}
}

// follow replaces each average that a shift has left behind with the next quicker one.
func (d *shiftDetector) follow(averages *[len(halfLives)]float64) {
	const leastHours = 12
	if d.hours < leastHours {
		return
	}
	for k := 1; k < len(averages); k++ {
		low, high := math.Inf(1), math.Inf(-1)
		for _, gaps := range &d.recent {
			low, high = min(low, gaps[k]), max(high, gaps[k])
		}
		// A burst that is over still shows in the averages, but not in every hour.
		halfway := (averages[k-1] + averages[k]) / 2
		if low > 0 && slices.Min(d.rates[:]) < halfway || high < 0 && slices.Max(d.rates[:]) > halfway {
			continue
		}
		lasting := max(low, -high, 0) / (d.sizes[k]/d.hours + 1e-9)
		averages[k] += numeric.Clamp((lasting-doubtfulGap)/(certainGap-doubtfulGap), 0, 1) * (averages[k-1] - averages[k])
	}
}
