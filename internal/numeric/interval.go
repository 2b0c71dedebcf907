// Package numeric holds the statistics that both sides of usher share.
package numeric

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Interval is an estimate with its 95% confidence interval.
type Interval struct {
	Mean float64 `json:"mean"`
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// HalfWidth returns half the interval's width.
func (i Interval) HalfWidth() float64 { return (i.High - i.Low) / 2 }

// Scaled returns the interval in another unit; factor must not be negative.
func (i Interval) Scaled(factor float64) Interval {
	return Interval{i.Mean * factor, i.Low * factor, i.High * factor}
}

// MeanInterval returns the mean of two or more independent samples, with Student's interval.
func MeanInterval(samples []float64) Interval {
	n := float64(len(samples))
	mean, deviation := stat.MeanStdDev(samples, nil)
	half := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * deviation / math.Sqrt(n)
	return Interval{mean, mean - half, mean + half}
}
