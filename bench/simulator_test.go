//go:build unix

package bench

import (
	"fmt"
	"testing"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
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

// BenchmarkWaitingAgainstNone plays the same requests with and without patience.
func BenchmarkWaitingAgainstNone(b *testing.B) {
	for _, nodes := range []int{8, 80, 800} {
		for _, discipline := range []queue.Discipline{queue.Revenue, queue.Slowdown, queue.EASY} {
			b.Run(fmt.Sprintf("nodes=%d/%s", nodes, discipline), func(b *testing.B) {
				plain, patient := referenceCloud(b, nodes, 1.3), referenceCloud(b, nodes, 1.3)
				for i := range patient.Types {
					patient.Types[i].Request.Patience = 10 * cluster.Minute
				}
				cost := takeTurns(b, simulation(plain, nil), simulation(patient, discipline))
				b.ReportMetric(cost[0], "plain-ns/event")
				b.ReportMetric(cost[1], "waiting-ns/event")
				b.ReportMetric(cost[1]/cost[0], "cost-ratio")
			})
		}
	}
}

// simulation runs admit-all as usher simulate does, some 100,000 events at a time. With a discipline it also sums up the waits.
func simulation(s *workload.Scenario, discipline queue.Discipline) side {
	run := replay.New(scheduler.Config{Cluster: s.Cluster, Policy: policy.AdmitAll{}, Discipline: discipline}, workload.NewPoisson(s.Types, 1))
	run.Tally.To = cluster.Forever
	if discipline != nil {
		run.Waits = account.NewWaits(s.Cluster.Capacity())
	}
	now, slice := 100*cluster.Hour, 10_000*cluster.Hour/cluster.Millis(s.Cluster.Nodes())
	run.Until(now)
	return func() int64 {
		before := run.Events
		now += slice
		run.Until(now)
		return run.Events - before
	}
}
