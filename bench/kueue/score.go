package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/order"
)

// An outcome is one job's.
type outcome struct {
	gpus           int
	wait, lifetime cluster.Millis
}

// A score sums up outcomes as `usher backtest` does. The widest tenth includes all that tie with it, which in this
// log is often every job, so those of several GPUs are given too.
type score struct {
	slowdown                             float64
	meanWait, widestTail, severalGPUTail float64 // in minutes
}

func scoreOf(outcomes []outcome) (s score) {
	var widths []int
	for _, o := range outcomes {
		s.slowdown += max(1, float64(o.wait+o.lifetime)/float64(max(o.lifetime, order.SlowdownBound))) / float64(len(outcomes))
		s.meanWait += 60 * o.wait.Hours() / float64(len(outcomes))
		widths = append(widths, o.gpus)
	}
	tailFrom := func(gpus int) float64 {
		var waits []float64
		for _, o := range outcomes {
			if o.gpus >= gpus {
				waits = append(waits, 60*o.wait.Hours())
			}
		}
		return quantile(waits, 0.99)
	}
	s.widestTail, s.severalGPUTail = tailFrom(quantile(widths, 0.9)), tailFrom(2)
	return s
}

func quantile[T int | float64](values []T, share float64) T {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[int(share*float64(len(values)-1))]
}

var scoreTitles = []string{"Mean bounded slowdown", "Mean wait, min", "Widest tenth's 99% wait, min", "The same, of jobs with several GPUs"}

func (s score) figures() []float64 {
	return []float64{s.slowdown, s.meanWait, s.widestTail, s.severalGPUTail}
}

// printSummary gives each arm's means over the streams. It adds the change from Kueue alone, at the strategy with the
// lower mean slowdown, with a 95% interval from the paired differences.
func printSummary(arms []arm, results map[arm][][]outcome) {
	column := func(a arm, k int) (values []float64) {
		for _, outcomes := range results[a] {
			values = append(values, scoreOf(outcomes).figures()[k])
		}
		return values
	}
	better := bestEffort
	if stat.Mean(column(strict, 0), nil) < stat.Mean(column(bestEffort, 0), nil) {
		better = strict
	}
	kit.Header(append([]string{"Mean of the streams"}, scoreTitles...)...)
	for _, a := range arms {
		var row strings.Builder
		row.WriteString(a.name)
		for k := range scoreTitles {
			values, base := column(a, k), column(better, k)
			fmt.Fprintf(&row, " | %.1f", stat.Mean(values, nil))
			if n := float64(len(values)); a != better && n > 1 {
				for j := range values {
					values[j] = 100 * (values[j] - base[j]) / stat.Mean(base, nil)
				}
				change, deviation := stat.MeanStdDev(values, nil)
				fmt.Fprintf(&row, " (%+.0f%% ± %.0f)", change, distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975)*deviation/math.Sqrt(n))
			}
		}
		kit.Row("%s", row.String())
	}
}
