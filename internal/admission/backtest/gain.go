package backtest

import (
	"math"

	"github.com/usher/usher/internal/admission/engine"
	"github.com/usher/usher/internal/numeric"
)

// MinBlocks is the fewest blocks of time from which an interval is drawn.
const MinBlocks = 5

// Gain is the policy's revenue over admit-all's, less one: 0.24 is 24% more.
type Gain struct {
	// Share is nil where admit-all earns nothing.
	Share *float64 `json:"share"`
	// Low and High bound Share with 95% confidence. They are nil with fewer than MinBlocks.
	Low  *float64 `json:"low"`
	High *float64 `json:"high"`
	// Blocks is how many nearly independent stretches of BlockHours the trace holds.
	Blocks     int     `json:"blocks"`
	BlockHours float64 `json:"block_hours"`
}

func gainOf(r *Result, memoryHours float64, seed numeric.Seed) Gain {
	if r.AdmitAll.Revenue == 0 {
		return Gain{}
	}
	base := r.AdmitAll.Timeline.Total.RevenuePerHour
	difference := make([]float64, Periods)
	for period, revenue := range r.Timeline.Total.RevenuePerHour {
		difference[period] = revenue - base[period]
	}
	periodHours := r.Hours / Periods
	block := max(numeric.BlockLength(difference, base), int(math.Ceil(memoryHours/periodHours)))
	block = min(block, Periods)
	share := (r.Revenue - r.AdmitAll.Revenue) / r.AdmitAll.Revenue
	gain := Gain{Share: &share, Blocks: Periods / block, BlockHours: float64(block) * periodHours}
	if gain.Blocks >= MinBlocks {
		interval := numeric.BlockBootstrap(difference, base, block, seed.Named("bootstrap"))
		gain.Low, gain.High = new(share+interval.Low-interval.Mean), new(share+interval.High-interval.Mean)
	}
	return gain
}

// memoryHours returns how long a differing decision goes on earning: the mean time left to run,
// over the revenue of the requests that only one of the two policies admitted.
func memoryHours(chosen, admitAll *replay) float64 {
	var revenue, weighted float64
	for i := range chosen.trace.Rows {
		if (chosen.verdicts[i] == engine.Admitted) != (admitAll.verdicts[i] == engine.Admitted) {
			row := &chosen.trace.Rows[i]
			hours := chosen.window.hoursRun(row)
			revenue += row.Request.RevenuePerHour() * hours
			weighted += row.Request.RevenuePerHour() * hours * hours / 2
		}
	}
	return ratio(weighted, revenue)
}
