//go:build unix

// Package bench holds the benchmarks whose results are ratios; README.md says how they measure.
package bench

import (
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
)

// A side does a slice of work, some tens of milliseconds long, and returns how many operations that was.
type side func() (operations int64)

// takeTurns runs the sides in turn on one core, so that a noisy machine slows all alike,
// and returns the processor time that each took for one operation.
func takeTurns(b *testing.B, sides ...side) (nanoseconds []float64) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	runtime.GC()
	spent, operations := make([]time.Duration, len(sides)), make([]int64, len(sides))
	for b.Loop() {
		for i, work := range sides {
			start := processorTime(b)
			operations[i] += work()
			spent[i] += processorTime(b) - start
		}
	}
	b.ReportMetric(0, "ns/op") // that of a whole turn means nothing
	for i := range sides {
		nanoseconds = append(nanoseconds, float64(spent[i])/float64(operations[i]))
	}
	return nanoseconds
}

func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func referenceCloud(b *testing.B, nodes int, load float64) *workload.Scenario {
	scenario, err := config.Load("reference")
	if err != nil {
		b.Fatal(err)
	}
	return scenario.WithNodes(nodes).WithLoad(load)
}
