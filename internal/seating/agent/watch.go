package agent

import (
	"context"
	"time"

	"github.com/usher/usher/internal/seating/hostload"
	"github.com/usher/usher/internal/seating/loadindex"
	"github.com/usher/usher/internal/seating/wire"
)

const (
	sampleEvery      = 100 * time.Millisecond
	samplesPerReport = 5
)

// Watch samples this host's load and reports it twice a second, and at once when a job has ended.
// It goes on until the context ends or a report fails.
func Watch(ctx context.Context, ended <-chan wire.Usage, send func(wire.Report) error) error {
	speed := hostload.Speed() // first, so that its own work is not sampled
	sampler, err := hostload.NewSampler()
	if err != nil {
		return err
	}
	defer sampler.Close()
	report := wire.Report{Cores: sampler.Cores(), MemoryBytes: sampler.MemoryBytes(), Speed: speed}

	var filter loadindex.Filter
	ticker, began := time.NewTicker(sampleEvery), time.Now()
	defer ticker.Stop()
	for samples := 0; ; {
		select {
		case <-ctx.Done():
			return nil
		case usage := <-ended:
			report.Ended = []wire.Usage{usage}
		case <-ticker.C:
			sample, err := sampler.Sample()
			if err != nil {
				return err
			}
			if samples == 0 {
				filter.Prefill(sampler.Averages())
			}
			filter.Push(time.Since(began).Seconds(), sample)
			isDue := samples%samplesPerReport == 0
			if samples++; !isDue {
				continue
			}
		}
		report.Window = filter.Window()
		if err := send(report); err != nil {
			return err
		}
		report.Ended = nil
	}
}
