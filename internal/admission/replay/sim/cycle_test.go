package sim_test

import (
	"math"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay/sim"
)

// With room for all, revenue is the mean offered load, but only over whole weeks.
func TestCyclesAreMeasuredWhole(t *testing.T) {
	s := lossSystem(2000, 100, exponential)
	s.Types[0].ByWeekday = []float64{7, 0, 0, 0, 0, 0, 0}
	c := compare(t, s, sim.Options{Seed: 1, Accuracy: 1}, admitAll)
	if got := c.Policies[0].Revenue.Mean; math.Abs(got-100) > 2 || c.Plan.Span%(7*cluster.Day) != 0 {
		t.Errorf("revenue %v over %v hours, want 100 over whole weeks", got, c.Plan.Span.Hours())
	}
	if got := sim.NewTrial(s, 1000).Revenue(t.Context(), admitAll(), 1); math.Abs(got-100) > 4 {
		t.Errorf("a trial earned %v, want 100", got)
	}
}

// One server takes one of each batch that finds it idle: Erlang's formula for the batches alone.
func TestBatchesOnOneServer(t *testing.T) {
	s := lossSystem(1, 4, workload.Lifetime{Distribution: workload.Fixed, Mean: cluster.Hour})
	s.Types[0].MeanBatch = 4
	if got := compare(t, s, sim.Options{Seed: 1, Accuracy: 0.005}, admitAll).Policies[0].Revenue.Mean; math.Abs(got-0.5) > 0.015 {
		t.Errorf("it is busy %v of the time, want a half", got)
	}
}
