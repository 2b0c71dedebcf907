//go:build unix

package bench

import (
	"fmt"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay"
)

// A bareLoop makes the simulator's draws and keeps its heap of departures, but places nothing.
type bareLoop struct {
	stream     *workload.Poisson
	departures replay.Departures
	now        cluster.Millis
}

func (l *bareLoop) runFor(span cluster.Millis) (events int64) {
	for end := l.now + span; l.now < end; events++ {
		arrival := l.stream.Next()
		for l.now = arrival.At; l.departures.Due(l.now); events++ {
			l.departures.Pop()
		}
		l.departures.Push(replay.Departure{At: arrival.At + arrival.Lifetime})
	}
	return events
}

func BenchmarkSimulatorAgainstBareLoop(b *testing.B) {
	const warmUp, slice = 400 * cluster.Hour, 20 * cluster.Hour
	for _, load := range []float64{1, 1.4} {
		b.Run(fmt.Sprint("load=", load), func(b *testing.B) {
			scenario := referenceCloud(b, 800, load)
			bare := bareLoop{stream: workload.NewPoisson(scenario.Types, 1)}
			run := replay.New(scheduler.Config{Cluster: scenario.Cluster, Policy: policy.AdmitAll{}}, workload.NewPoisson(scenario.Types, 1))
			now := warmUp
			run.Tally.To = cluster.Forever
			bare.runFor(warmUp)
			run.Until(warmUp)
			cost := takeTurns(b, func() int64 { return bare.runFor(slice) }, func() int64 {
				before := run.Events
				now += slice
				run.Until(now)
				return run.Events - before
			})
			b.ReportMetric(cost[0], "bare-ns/event")
			b.ReportMetric(cost[1], "simulator-ns/event")
			b.ReportMetric(cost[0]/cost[1], "speed-ratio")
		})
	}
}
