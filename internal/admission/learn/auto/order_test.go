package auto_test

import (
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/auto"
	"github.com/usher/usher/internal/admission/replay"
	"github.com/usher/usher/internal/numeric"
)

// busyQueue keeps 32 processors about 90% full.
func busyQueue(jobs int) (arrivals []workload.Arrival) {
	random, job, now := numeric.Seed(1).Random(), &cluster.Name{Text: "job"}, cluster.Millis(0)
	for range jobs {
		usual := []cluster.Millis{2 * cluster.Minute, cluster.Hour}[random.IntN(2)]
		now += cluster.Millis(random.ExpFloat64() * float64(11*cluster.Minute))
		arrivals = append(arrivals, workload.Arrival{
			At: now, Lifetime: cluster.Millis(float64(usual) * math.Exp(random.NormFloat64())),
			Request: &cluster.Request{
				Type: job, Customer: &cluster.Name{Text: usual.InWords()}, Count: 1, Patience: cluster.Forever,
				Demand: cluster.Vector{cluster.Unit << random.IntN(5)},
			},
		})
	}
	return arrivals
}

// learnOrder returns when each job started, up to the last arrival, and the rule in charge by then.
func learnOrder(t *testing.T, arrivals []workload.Arrival) (starts []cluster.Millis, live policy.Rule) {
	t.Helper()
	spec := &cluster.Spec{Resources: []string{"cpu"}, Pools: []cluster.Pool{{Name: "pool", Count: 1, Capacity: cluster.Vector{32 * cluster.Unit}}}}
	learner := auto.NewLearner(nil, place.MostUtilised, 1).Rehearse(auto.DefaultDelay)
	learner.Serving(queue.Slowdown, nil)
	run, starts := replay.New(scheduler.Config{Cluster: spec, Policy: learner.Policy(), Discipline: queue.Slowdown}, nil), make([]cluster.Millis, len(arrivals))
	run.Observer = func(e *scheduler.Event, job *replay.Job) {
		learner.Notify(e)
		if e.Kind == scheduler.Started {
			starts[job.Row] = e.At
		}
	}
	for i, a := range arrivals {
		run.PassTo(a.At)
		why, err := learner.Retune(t.Context(), a.At, run.Scheduler)
		if err != nil {
			t.Fatal(err)
		}
		if why != "" {
			run.SetPolicy(a.At, learner.Policy(), 0)
		}
		run.Arrive(a.At, a.Request, replay.Job{Lifetime: a.Lifetime, Row: i}, false)
	}
	return starts, learner.Live()
}

func TestTheOrderIsTunedWithoutLookaheadAndAlikeOnAnyCores(t *testing.T) {
	arrivals := busyQueue(1200)
	starts, live := learnOrder(t, arrivals)
	if tuned := live.(*policy.Ordered).Order; tuned.Rollouts == 0 || tuned.DueMillis == 0 || tuned.WideShare < 0.4 {
		t.Fatalf("it was not tuned to this cluster: %+v", tuned)
	}
	// Whatever had not ended by the last arrival is given another lifetime.
	last, changed := arrivals[len(arrivals)-1].At, 0
	for i := range arrivals {
		if starts[i] == 0 || starts[i]+arrivals[i].Lifetime > last {
			arrivals[i].Lifetime, changed = 10*arrivals[i].Lifetime, changed+1
		}
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	again, liveAgain := learnOrder(t, arrivals)
	if changed == 0 || !slices.Equal(starts, again) || *live.(*policy.Ordered) != *liveAgain.(*policy.Ordered) {
		t.Errorf("with %d later ends, the starts or the order differ", changed)
	}
}
