// Package forecast estimates the demand to come from the demand seen so far.
package forecast

import (
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Ages fall into bins that double in width: bin 0 is under 2^firstBits ms, about a second,
// and the last has no end.
const (
	firstBits = 10
	ageBins   = 30
)

func binOf(age cluster.Millis) int { return min(bits.Len64(uint64(age)>>firstBits), ageBins-1) }

func binStart(bin int) float64 {
	if bin == 0 {
		return 0
	}
	return float64(uint64(1) << (firstBits + bin - 1))
}

func binEnd(bin int) float64 {
	if bin == ageBins-1 {
		return math.Inf(1)
	}
	return binStart(bin + 1)
}

// A lifeTable counts, by age, how many requests ended and how long requests were seen to run.
// One that still runs adds time but no end, which is how censored lifetimes count rightly.
type lifeTable struct {
	ends, millis [ageBins]float64
}

func (t *lifeTable) observe(age cluster.Millis, ended bool, weight float64) {
	last := binOf(age)
	for bin := range last {
		t.millis[bin] += weight * (binEnd(bin) - binStart(bin))
	}
	t.millis[last] += weight * (float64(age) - binStart(last))
	if ended {
		t.ends[last] += weight
	}
}

func (t *lifeTable) fade(factor float64) {
	for bin := range ageBins {
		t.ends[bin] *= factor
		t.millis[bin] *= factor
	}
}

// Survival is a lifetime distribution, as the rate of ending [1/ms] at each age.
type Survival struct {
	hazard [ageBins]float64
}

// fit estimates each bin's hazard as ends over time run, the piecewise-exponential form of
// Kaplan and Meier's estimate. prior gives the guess for a bin from the estimate for the one
// before; it weighs as much as one observed end.
func (t *lifeTable) fit(prior func(bin int, previous float64) float64) *Survival {
	var s Survival
	previous := 0.0
	for bin := range ageBins {
		s.hazard[bin] = (t.ends[bin] + 1) / (t.millis[bin] + 1/prior(bin, previous))
		previous = s.hazard[bin]
	}
	return &s
}

// seenMean returns the area under the survival curve with no prior, up to the oldest age seen.
// It is 0 unless some have ended, and most would have by that age.
func (t *lifeTable) seenMean() cluster.Millis {
	const fewestEnds, mostAlive = 5, 0.5
	area, alive, ends := 0.0, 1.0, 0.0
	for bin := 0; bin < ageBins && t.millis[bin] > 0; bin++ {
		width, hazard := binEnd(bin)-binStart(bin), t.ends[bin]/t.millis[bin]
		switch isOldest := bin == ageBins-1 || t.millis[bin+1] == 0; {
		case hazard == 0 && isOldest:
		case hazard == 0:
			area += alive * width
		case isOldest:
			area += alive / hazard
			alive *= math.Exp(-hazard * width)
		default:
			area -= alive * math.Expm1(-hazard*width) / hazard
			alive *= math.Exp(-hazard * width)
		}
		ends += t.ends[bin]
	}
	if math.Round(ends) < fewestEnds || alive > mostAlive {
		return 0
	}
	return max(cluster.Millis(area), 1)
}

// agingPrior expects what has run twice as long to end at a somewhat lower rate: between
// an exponential tail (the same rate) and a Pareto one (half of it).
func agingPrior(bin int, previous float64) float64 {
	if bin == 0 {
		return 1 / float64(cluster.Hour)
	}
	return previous * 0.7
}

// relativeTo expects a type to differ from all types as it did at the age before.
func relativeTo(all *Survival) func(int, float64) float64 {
	return func(bin int, previous float64) float64 {
		if bin == 0 {
			return all.hazard[0]
		}
		return all.hazard[bin] * previous / all.hazard[bin-1]
	}
}

// Draw returns a lifetime, given that it is at least age.
func (s *Survival) Draw(age cluster.Millis, random *rand.Rand) cluster.Millis {
	at, left := float64(age), random.ExpFloat64()
	for bin := binOf(age); ; bin++ {
		inBin := s.hazard[bin] * (binEnd(bin) - at)
		if left <= inBin {
			return cluster.Millis(min(at+left/s.hazard[bin], float64(cluster.Forever)))
		}
		at, left = binEnd(bin), left-inBin
	}
}

// Moments returns the mean lifetime and the mean stay (the time left to one found running),
// both with lifetimes cut off at limit, since a heavy tail has no reliable mean.
func (s *Survival) Moments(limit cluster.Millis) (mean, stay cluster.Millis) {
	var first, second float64 // ∫S(t)dt and ∫t·S(t)dt
	alive := 1.0
	for bin := 0; bin < ageBins && binStart(bin) < float64(limit); bin++ {
		start, hazard := binStart(bin), s.hazard[bin]
		width := min(binEnd(bin), float64(limit)) - start
		x := hazard * width
		area, centre := alive*width, width/2
		if x > 1e-6 {
			area, centre = -alive*math.Expm1(-x)/hazard, width*(1/x-1/math.Expm1(x))
		}
		first, second, alive = first+area, second+area*(start+centre), alive*math.Exp(-x)
	}
	return max(cluster.Millis(first), 1), max(cluster.Millis(second/first), 1)
}
