package estimate_test

import (
	"math"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/estimate"
	"github.com/usher/usher/internal/admission/core/lifetime"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/numeric"
)

const hour = cluster.Hour

// A rig is a scheduler with two partitions of one node of 4 cpu each. With no predictor, lifetimes are as declared.
type rig struct {
	*estimate.Estimator
	scheduler *scheduler.Scheduler
	tickets   int64
}

func newRig(predictor *lifetime.Predictor) *rig {
	r, spec := &rig{}, &cluster.Spec{Resources: []string{"cpu"}}
	for _, name := range []string{"a", "b"} {
		spec.Pools = append(spec.Pools, cluster.Pool{Name: name, Count: 1, Capacity: cluster.Vector{4 * cluster.Unit}, Labels: map[string]string{"in": name}})
	}
	r.scheduler = scheduler.New(scheduler.Config{Cluster: spec, Policy: policy.AdmitAll{}, Discipline: queue.EASY, Listener: r, Predictor: predictor})
	r.Estimator = estimate.New(r.scheduler, estimate.Options{Thrifty: true})
	return r
}

func job(tb testing.TB, partition string, cpus cluster.Amount, declared cluster.Millis) *cluster.Request {
	tb.Helper()
	selector, err := cluster.ParseSelector("in=" + partition)
	if err != nil {
		tb.Fatal(err)
	}
	return &cluster.Request{
		Type: &cluster.Name{Text: "job"}, Demand: cluster.Vector{cpus * cluster.Unit}, Count: 1, Selector: selector,
		DeclaredLifetime: declared, Patience: cluster.Forever,
	}
}

func (r *rig) submit(now cluster.Millis, request *cluster.Request) int64 {
	r.tickets++
	r.scheduler.Submit(now, request, r.tickets)
	return r.tickets
}

func (r *rig) want(t *testing.T, ticket int64, start cluster.Millis, ahead int) {
	t.Helper()
	got, ok := r.Of(0, ticket)
	if !ok || math.Abs(float64(got.Expected)/float64(start)-1) > 0.01 || got.Latest < got.Expected || got.Ahead != ahead || got.Resource != "cpu" {
		t.Errorf("request %d is told %+v, want a start at %d behind %d", ticket, got, start, ahead)
	}
}

func TestWithNothingLearnedTheEstimateIsThePlan(t *testing.T) {
	r := newRig(nil)
	r.submit(0, job(t, "a", 4, hour))
	r.submit(0, job(t, "b", 4, 5*hour))
	first, second := r.submit(0, job(t, "a", 4, 2*hour)), r.submit(0, job(t, "a", 4, hour))
	elsewhere := r.submit(0, job(t, "b", 1, hour))
	r.want(t, first, hour, 0)
	r.want(t, second, 3*hour, 1)
	r.want(t, elsewhere, 5*hour, 0)

	urgent := job(t, "a", 4, 4*hour)
	urgent.PriorityTier = 1
	r.want(t, r.submit(0, urgent), hour, 0)
	r.want(t, second, 7*hour, 2)
	if got, ok := r.Try(0, job(t, "a", 5, hour)); ok {
		t.Errorf("one that fits no node is told %+v", got)
	}
}

func TestThePlanFromLimitsFillsGaps(t *testing.T) {
	r := newRig(nil)
	r.submit(0, job(t, "a", 2, hour))
	r.submit(0, job(t, "a", 2, 4*hour))
	for _, c := range []struct {
		cpus           cluster.Amount
		declared, want cluster.Millis
	}{{4, hour, 4 * hour}, {2, 5 * hour, 5 * hour}, {2, 2 * hour, hour}} {
		if got := r.ByLimits(0, r.submit(0, job(t, "a", c.cpus, c.declared))); got != c.want {
			t.Errorf("%d cpu for %v hours are planned at hour %v", c.cpus, c.declared.Hours(), got.Hours())
		}
	}
}

// One operation is an arrival and an estimate of another, with over 10,000 waiting.
func BenchmarkWithTenThousandWaiting(b *testing.B) {
	r, random := newRig(&lifetime.Predictor{}), numeric.Seed(1).Random()
	next := func() *cluster.Request {
		return job(b, "a", 1+cluster.Amount(random.IntN(4)), hour*cluster.Millis(1+random.IntN(48)))
	}
	for range 10_000 {
		r.submit(0, next())
	}
	for now := cluster.Millis(1); b.Loop(); now++ {
		r.Of(now, 1+random.Int64N(r.submit(now, next())))
	}
}
