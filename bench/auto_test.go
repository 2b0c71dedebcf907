//go:build unix

package bench

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/learn/auto"
	"github.com/usher/usher/internal/admission/learn/train/setup"
)

func BenchmarkAutoDecisionAgainstAdmitAll(b *testing.B) {
	for _, load := range []float64{1, 1.4} {
		b.Run(fmt.Sprintf("load=%v", load), func(b *testing.B) {
			cloud := referenceCloud(b, 800, load)
			trained := auto.Train(b.Context(), cloud, setup.Options{Seed: 1, Budget: auto.DefaultBudget / 10})
			if trained == nil {
				b.Fatal("training gave admit-all")
			}
			const warmUpHours = 300
			plain, tuned := newChurn(cloud, policy.AdmitAll{}.New, warmUpHours), newChurn(cloud, trained.New, warmUpHours)
			cost := takeTurns(b, plain.prepare, plain.play, tuned.prepare, tuned.play)
			plainCost, tunedCost := cost[1]*plain.decidingShare(), cost[3]*tuned.decidingShare()
			b.ReportMetric(plainCost, "ns/admit-all")
			b.ReportMetric(tunedCost, "ns/auto")
			b.ReportMetric(tunedCost/plainCost, "cost-ratio")
		})
	}
}

// BenchmarkTraining goes by the wall clock, and so needs two idle cores.
func BenchmarkTraining(b *testing.B) {
	seconds := func(nodes, cores int) float64 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		start := time.Now()
		auto.Train(b.Context(), referenceCloud(b, nodes, 1.2), setup.Options{Seed: 1, Budget: auto.DefaultBudget})
		return time.Since(start).Seconds()
	}
	for b.Loop() {
		small, large, alone := seconds(80, 2), seconds(8000, 2), seconds(80, 1)
		b.ReportMetric(small, "s/80-nodes")
		b.ReportMetric(large/small, "8000-over-80")
		b.ReportMetric(alone/small, "two-core-speed-up")
	}
	b.ReportMetric(0, "ns/op")
}
