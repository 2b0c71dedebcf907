package backtest

import (
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/numeric"
)

const (
	// MinBlocks is the fewest blocks of time from which an interval is drawn.
	MinBlocks = 3
	// maxBlocks keeps blocks long even where the measured memory is short: heavy-tailed
	// lifetimes leave a faint, long correlation that one trace is too noisy to show.
	maxBlocks = 8
	// requestsPerBlock is the fewest that a block must hold, so that a few large requests cannot decide the interval.
	requestsPerBlock = 5
	// gainAllowance widens the interval for what a trace cannot show: with heavy tails, most traces lack the rare, long
	// requests that make much of the spread. It was chosen by bench/intervals, as were those for changes in waiting.
	gainAllowance = 1.35
	// negligibleRevenue counts as nothing, since ratios to it could overflow.
	negligibleRevenue = 1e-100
)

// Gain is the policy's revenue over admit-all's, less one: 0.24 is 24% more.
type Gain struct {
	// Share is nil where admit-all earns nothing.
	Share *float64 `json:"mean"`
	// Low and High bound Share with 95% confidence. They are nil with fewer than MinBlocks.
	Low  *float64 `json:"low"`
	High *float64 `json:"high"`
	// Blocks is how many nearly independent stretches of BlockHours the trace holds.
	Blocks     int     `json:"blocks"`
	BlockHours float64 `json:"block_hours"`
}

func gainOf(r *Result, shortestBlock int, seed numeric.Seed) Gain {
	return gainOver(r.AdmitAll.Revenue, r.AdmitAll.Timeline.Total.RevenuePerHour, r, shortestBlock, seed)
}

// gainOver returns the policy's gain over a revenue, which base has for each period.
func gainOver(against float64, base []float64, r *Result, shortestBlock int, seed numeric.Seed) Gain {
	if against < negligibleRevenue {
		return Gain{}
	}
	difference := make([]float64, Periods)
	for period, revenue := range r.Timeline.Total.RevenuePerHour {
		difference[period] = revenue - base[period]
	}
	block := min(max(numeric.BlockLength(difference, base), shortestBlock, Periods/maxBlocks), Periods)
	share := (r.Revenue - against) / against
	gain := Gain{Share: &share, Blocks: Periods / block, BlockHours: r.Hours * float64(block) / Periods}
	if gain.Blocks >= MinBlocks {
		interval := numeric.BlockBootstrap(difference, base, block, seed.Named("bootstrap"))
		gain.Low, gain.High = new(share-gainAllowance*interval.HalfWidth()), new(share+gainAllowance*interval.HalfWidth())
	}
	return gain
}

// shortestBlock returns the periods that a block must span, judging by the requests that only one
// of the two policies admitted. Weighted by their revenue w, a block must outlast their mean time
// left to run, and hold requestsPerBlock of their effective number (Σw)² / Σw² (Kish's).
func shortestBlock(chosen *side, otherAdmitted func(row int) bool) int {
	var revenue, squares, timesHoursLeft float64
	for i := range chosen.trace.Rows {
		if (chosen.verdicts[i] == cluster.Admitted) != otherAdmitted(i) {
			row := &chosen.trace.Rows[i]
			hours := chosen.window.hoursRun(row, row.Arrival)
			w := row.Request.RevenuePerHour() * hours
			revenue, squares, timesHoursLeft = revenue+w, squares+w*w, timesHoursLeft+w*hours/2
		}
	}
	shareOfTrace := max(ratio(timesHoursLeft, revenue*chosen.window.hours()), ratio(requestsPerBlock*squares, revenue*revenue))
	return int(math.Ceil(Periods * shareOfTrace))
}
