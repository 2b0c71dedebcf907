package terms

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/admission/core/workload"
)

// Costs says what the promises cost, from runs of the same requests under other promises.
// Its revenues are less penalties.
type Costs struct {
	// Revenue is that under the promises as they are.
	Revenue float64 `json:"revenue"`
	// Each has the promises that came nearest to their limits, the costliest first.
	Each []Cost `json:"each"`
	// Curve runs from no promises to far stricter ones.
	Curve []Point `json:"by_strictness"`
}

// Cost is what dropping one promise, and no other, would earn.
type Cost struct {
	Label
	RevenueWithout float64 `json:"revenue_without"`
	Cost           float64 `json:"cost"`
	// HalfWidth is that of the cost's 95% interval, where there are replications.
	HalfWidth *float64 `json:"half_width,omitempty"`
}

// Point is the outcome at one strictness: 0 is no promise, 1 is as promised, and 2 is no rejection.
type Point struct {
	Strictness float64 `json:"strictness"`
	Revenue    float64 `json:"revenue"`
	// Bound is the linear program's, where there is a model and the program can keep the promises.
	Bound   *float64 `json:"upper_bound,omitempty"`
	Windows int      `json:"windows"`
	Kept    int      `json:"windows_kept"`
}

// Run is what a driver found under one set of terms.
type Run struct {
	Revenue float64 // less penalties
	Outcome Outcome
	// HalfWidth is that of the difference from the first run. It and Bound may be nil.
	HalfWidth, Bound *float64
}

// mostCosted bounds the promises that get a run of their own.
const mostCosted = 16

var strictnesses = []float64{0, 0.5, 1, 1.25, 1.5, 1.75}

// MeasureCosts calls run once, with the terms as they are and then their variants.
// The outcome under the terms picks the promises to cost where there are too many.
func MeasureCosts(terms workload.Terms, outcome Outcome, run func([]workload.Terms) ([]Run, error)) (*Costs, error) {
	variants := []workload.Terms{terms}
	// indexOf spares a run where two variants are the same.
	indexOf := func(promises []workload.Promise) int {
		if i := slices.IndexFunc(variants, func(t workload.Terms) bool { return slices.Equal(t.Promises, promises) }); i >= 0 {
			return i
		}
		variant := terms
		variant.Promises = promises
		variants = append(variants, variant)
		return len(variants) - 1
	}
	var atStrictness, without []int
	for _, strictness := range strictnesses {
		atStrictness = append(atStrictness, indexOf(stricter(terms.Promises, strictness)))
	}
	costed := tightest(outcome.Promises)
	for _, i := range costed {
		without = append(without, indexOf(slices.Delete(slices.Clone(terms.Promises), i, i+1)))
	}
	runs, err := run(variants)
	if err != nil {
		return nil, err
	}
	costs := &Costs{Revenue: runs[0].Revenue}
	for k, i := range atStrictness {
		kept, all := runs[i].Outcome.Windows()
		costs.Curve = append(costs.Curve, Point{strictnesses[k], runs[i].Revenue, runs[i].Bound, all, kept})
	}
	for k, i := range without {
		costs.Each = append(costs.Each, Cost{LabelOf(terms.Promises[costed[k]]), runs[i].Revenue, runs[i].Revenue - costs.Revenue, runs[i].HalfWidth})
	}
	slices.SortStableFunc(costs.Each, func(a, b Cost) int { return cmp.Compare(b.Cost, a.Cost) })
	return costs, nil
}

// stricter moves each limit along the straight lines from all, through its own value, to none.
func stricter(promises []workload.Promise, strictness float64) []workload.Promise {
	if strictness == 0 {
		return nil
	}
	promises = slices.Clone(promises)
	for i := range promises {
		if limit := &promises[i].MaxRejectedShare; strictness < 1 {
			*limit = 1 - strictness*(1-*limit)
		} else {
			*limit *= 2 - strictness
		}
	}
	return promises
}

// tightest returns the indices of the promises that have used most of their allowance.
func tightest(results []Result) []int {
	var indices []int
	for i := range results {
		indices = append(indices, i)
	}
	slices.SortStableFunc(indices, func(a, b int) int { return cmp.Compare(results[b].Strain(), results[a].Strain()) })
	return indices[:min(len(indices), mostCosted)]
}
