package scheduler_test

import (
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/workload"
)

func TestAHolderThatAHigherTierKeepsOutDoesNotWakeTheQueueEachMinute(t *testing.T) {
	s := newStory(1, workload.Terms{}, scheduler.Config{Discipline: queue.Slowdown})
	submit := func(atHours, cores, forHours float64, tier int32) {
		r := patient(firm(cores))
		r.DeclaredLifetime, r.PriorityTier = cluster.FromHours(forHours), tier
		s.arrive(atHours, forHours, r)
	}
	const long, taught = 1000, 25 // so that the predictor is established, and nobody is soon overdue
	for i := range taught {
		submit(float64(i*long), 8, long, 0)
	}
	submit(taught*long, 4, long, 0)
	submit(taught*long, 4, 1, 0)
	submit(taught*long, 4, 1, 0) // it holds a reservation, and soon has room
	submit(taught*long, 8, 1, 1)
	submit(taught*long, 8, 1, 1) // it has none, so it claims the node
	steps := 0
	for ; s.Waiting() > 0 && s.NextAt() < cluster.Forever; steps++ {
		s.Step()
	}
	if s.Waiting() > 0 || steps > 100 {
		t.Errorf("after %d steps, %d still wait", steps, s.Waiting())
	}
}
