package slurm

import (
	"log/slog"
	"time"

	"github.com/usher/usher/internal/admission/adapter/slurm/factors"
)

const (
	// A slow cycle stretches the interval to so many times its length, which bounds usher's part in the controller's work.
	intervalPerCycle = 12
	longestStretch   = 3 * time.Minute
	longestBackOff   = time.Minute
)

// A pace says how long to wait between cycles, and how much a cycle may write.
type pace struct {
	base            time.Duration
	writesPerSecond float64

	interval, cycle time.Duration // as they last were
	backOff         time.Duration
	trouble         string // why the last cycle failed
	allowance       float64
	allowedAt       time.Time
}

// succeeded returns the wait after a cycle that took so long.
func (p *pace) succeeded(log *slog.Logger, took time.Duration) time.Duration {
	if p.trouble != "" {
		log.Info("Slurm answers again")
	}
	p.trouble, p.backOff, p.cycle = "", 0, took
	p.interval = max(p.base, min(intervalPerCycle*took, longestStretch))
	return max(p.interval-took, took)
}

// failed returns the wait after a failure, which doubles with each in a row.
func (p *pace) failed(log *slog.Logger, err error) time.Duration {
	if p.trouble != err.Error() {
		log.Warn("waiting, and trying again less and less often; Slurm's jobs are not affected", "error", err)
	}
	p.trouble = err.Error()
	p.backOff = min(max(2*p.backOff, p.base, time.Second), max(longestBackOff, p.base))
	return p.backOff
}

// allow returns how many updates may be sent now. Time in which none was needed saves up for one interval at most.
func (p *pace) allow(now time.Time) int {
	most := min(max(p.writesPerSecond*max(p.interval, p.base).Seconds(), 1), factors.MaxBatch)
	p.allowance = min(p.allowance+p.writesPerSecond*now.Sub(p.allowedAt).Seconds(), most)
	p.allowedAt = now
	return int(p.allowance)
}

// spend counts updates that were sent.
func (p *pace) spend(updates int) { p.allowance -= float64(updates) }
