package rollout

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat"
)

// A doubt is the sampled decisions of one type. Those within reach of its threshold are in doubt:
// a round tries the other answer to them, and may move the threshold across them, but no further,
// since the gains that it has measured hold only near the rule.
type doubt struct {
	usages    []float64 // sorted
	threshold float64
	admitted  int     // how many of the usages are below the threshold
	reach     float64 // in samples
	// centre is the utilisation at the threshold, and spread the standard deviation of all.
	centre, spread float64
}

func newDoubt(usages []float64, threshold, reachShare float64) doubt {
	const leastSpread = 0.005
	slices.Sort(usages)
	d := doubt{usages: usages, threshold: threshold, reach: reachShare * float64(len(usages)), spread: 1}
	if d.admitted = sort.SearchFloat64s(usages, threshold); len(usages) > 0 {
		d.centre, d.spread = usages[min(d.admitted, len(usages)-1)], max(stat.PopStdDev(usages, nil), leastSpread)
	}
	return d
}

// shifted returns the threshold that admits more of the samples, by a share of the reach from
// −1 to 1. Equal samples go together, so it may move further than that.
func (d *doubt) shifted(share float64) float64 {
	moved := int(math.Copysign(math.Ceil(math.Abs(share)*d.reach), share))
	admitted := min(max(d.admitted+moved, 0), len(d.usages))
	switch {
	case admitted > d.admitted:
		admitted = sort.SearchFloat64s(d.usages, math.Nextafter(d.usages[admitted-1], always))
	case admitted < d.admitted:
		admitted = sort.SearchFloat64s(d.usages, d.usages[admitted])
	default:
		return d.threshold
	}
	switch admitted {
	case 0:
		return 0
	case len(d.usages):
		return always
	}
	return roundestBetween(d.usages[admitted-1], d.usages[admitted])
}

// roundestBetween returns a number of few digits near the middle, above low and at most high.
func roundestBetween(low, high float64) float64 {
	for scale := 100.0; scale < 1e12; scale *= 10 {
		if round := math.Round((low+high)/2*scale) / scale; round > low && round < high {
			return round
		}
	}
	return high
}

// best is step 3: the threshold within reach that maximises the sum of Q over the samples.
// That sum has a part for each type, so each threshold can be sought alone.
func (d *doubt) best(gain features, random *rand.Rand) float64 {
	sums := make([]float64, len(d.usages)+1)
	for k, usage := range d.usages {
		sums[k+1] = sums[k] + gain.at(usage)
	}
	return d.shifted(crossEntropy(random, func(share float64) float64 {
		return sums[sort.SearchFloat64s(d.usages, d.shifted(share))]
	}))
}

// crossEntropy returns about the x from −1 to 1 with the highest score, and 0 unless another beats it.
// It draws from a normal distribution, which it fits again and again to the best of its draws.
func crossEntropy(random *rand.Rand, score func(x float64) float64) float64 {
	const generations, population, elite = 8, 60, 10
	type draw struct{ x, score float64 }
	best, mean, spread := draw{0, score(0)}, 0.0, 1.0
	draws, xs := make([]draw, population), make([]float64, elite)
	for range generations {
		for k := range draws {
			x := min(max(mean+spread*random.NormFloat64(), -1), 1)
			draws[k] = draw{x, score(x)}
		}
		slices.SortStableFunc(draws, func(a, b draw) int { return cmp.Compare(b.score, a.score) })
		if draws[0].score > best.score {
			best = draws[0]
		}
		for k := range xs {
			xs[k] = draws[k].x
		}
		mean, spread = stat.MeanStdDev(xs, nil)
	}
	return best.x
}
