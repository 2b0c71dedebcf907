package main

import (
	"context"
	"fmt"
	"math"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/learn/auto"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/parallel"
	"github.com/usher/usher/internal/samples/vmorders"
)

// strict backtests so many generated clouds for each of three strict promises to one customer.
func strict(clouds int) {
	if clouds <= 0 {
		return
	}
	kit.Header("Promise", "Kept by admit-all", "Kept by `auto`", "95% interval", "Revenue over admit-all's", "95% interval")
	for _, share := range []float64{0.005, 0.01, 0.05} {
		seeds, results := numeric.Seed(*seed).Named(fmt.Sprint("strict ", share)), make([]*backtest.Result, clouds)
		parallel.For(clouds, func(i int) {
			trace, s, err := vmorders.NewTrial(seeds.Child(i), share).Read(context.Background())
			kit.Check(err)
			learner := auto.NewLearner(nil, place.MostUtilised, numeric.Seed(*seed)).Rehearse(auto.DefaultDelay)
			results[i] = kit.Must(backtest.Run(context.Background(), trace, s.Cluster, backtest.Options{Learner: learner, Terms: s.Terms}))
		})
		var kept, keptByAdmitAll int
		var gains []float64
		for _, r := range results {
			kept, keptByAdmitAll = kept+r.Promises[0].Kept, keptByAdmitAll+r.AdmitAll.Promises[0].Kept
			gains = append(gains, 100*(r.Revenue/r.AdmitAllRevenue-1))
		}
		low, high := wilsonInterval(float64(kept), float64(clouds))
		gain := numeric.MeanInterval(gains)
		kit.Row("%g%% | %d of %d | %d of %d | %.0f to %.0f%% | %+.1f%% | %+.1f to %+.1f%%",
			100*share, keptByAdmitAll, clouds, kept, clouds, 100*low, 100*high, gain.Mean, gain.Low, gain.High)
	}
}

// wilsonInterval bounds a share with 95% confidence, also where it is near 0 or 1.
func wilsonInterval(hits, tries float64) (low, high float64) {
	const z = 1.96
	middle, half := hits+z*z/2, z*math.Sqrt(hits*(tries-hits)/tries+z*z/4)
	return (middle - half) / (tries + z*z), (middle + half) / (tries + z*z)
}
