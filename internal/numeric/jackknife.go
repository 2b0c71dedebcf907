package numeric

import "slices"

// Jackknife returns a statistic of all the values in two or more groups, with its 95% interval.
// The groups must be independent and alike; values within one may be correlated. The width comes
// from leaving out each group in turn, and for a mean it is Student's over the groups' means.
func Jackknife[T any](groups [][]T, statistic func(values []T) float64) Interval {
	without := make([]float64, len(groups))
	for i := range groups {
		without[i] = statistic(slices.Concat(slices.Concat(groups[:i], groups[i+1:])...))
	}
	all, half := statistic(slices.Concat(groups...)), MeanInterval(without).HalfWidth()*float64(len(groups)-1)
	return Interval{all, all - half, all + half}
}
