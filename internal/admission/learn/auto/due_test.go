package auto_test

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/auto"
	"github.com/usher/usher/internal/admission/replay"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/testrun"
)

// A rig drives a learner as the service does.
type rig struct {
	*auto.Learner
	run *replay.Run
	now cluster.Millis
}

func newRig(spec *cluster.Spec) *rig {
	r := &rig{Learner: auto.NewLearner(nil, place.MostUtilised, 1), run: replay.New(scheduler.Config{Cluster: spec, Policy: policy.AdmitAll{}}, nil)}
	r.run.Observer = func(e *scheduler.Event, _ *replay.Job) { r.Notify(e) }
	return r
}

// feed plays the demand for a span, and calls after, if set, after each arrival until that returns true.
func (r *rig) feed(s *workload.Scenario, span cluster.Millis, after func() bool) {
	start, stream := r.now, workload.NewPoisson(s.Types, numeric.Seed(1).Child(int(r.now)))
	for a := stream.Next(); a.At < span; a = stream.Next() {
		r.now = start + a.At
		r.run.PassTo(r.now)
		r.run.Arrive(r.now, a.Request, replay.Job{Lifetime: a.Lifetime}, false)
		if after != nil && after() {
			return
		}
	}
}

// turn runs the training that is due, if one is, and returns its reason.
func (r *rig) turn(t *testing.T) (why string) {
	t.Helper()
	training := r.Due(r.now, r.run.Scheduler)
	if training == nil {
		return ""
	}
	outcome := training.Run(t.Context(), 2)
	if outcome.Err != nil {
		t.Fatal(outcome.Err)
	}
	if outcome.Planned != strings.Contains(outcome.Why, "as planned") {
		t.Fatalf("Planned is %t where %q", outcome.Planned, outcome.Why)
	}
	if outcome.Rule != nil {
		r.run.SetPolicy(r.now, outcome.Rule.New(), terms.Enforced)
		r.SetLive(outcome.Rule)
	}
	r.Finish(r.now, outcome)
	return outcome.Why
}

// settled has seen two weeks of s and trained once, so that the next routine training is days away.
func settled(t *testing.T, s *workload.Scenario) *rig {
	t.Helper()
	r := newRig(s.Cluster)
	r.feed(s, 12*cluster.Day, nil)
	r.feed(s, 2*cluster.Day, func() bool { // the learner keeps watch only when it is asked what is due
		if training := r.Due(r.now, r.run.Scheduler); training != nil {
			r.Finish(r.now, auto.Outcome{})
		}
		return false
	})
	r.now += cluster.Minute
	if why := r.turn(t); !strings.Contains(why, "the new policy earns") {
		t.Fatalf("the first training says %q", why)
	}
	return r
}

func TestWhatCallsForATraining(t *testing.T) {
	testrun.Long(t)
	s := reference(t, 16, 1.3)
	const g2 = 2
	more, longer := s.WithLoad(1), s.WithLoad(1)
	more.Types[g2].ArrivalsPerHour *= 4
	longer.Types[0].Lifetime.Mean *= 8
	for _, c := range []struct {
		name, want string
		demand     *workload.Scenario
		change     func(*rig)
	}{
		{"nothing", "", s, nil},
		{"arrivals", "G2 arrivals are at", more, nil},
		{"lifetimes", "B2 requests run", longer, nil},
		{"capacity", "capacity has changed", s, func(r *rig) {
			r.run.AddNode(r.now, "new", &s.Cluster.Pools[0], true)
			for id := range place.NodeID(4) {
				r.run.SetOpen(r.now, id, false)
			}
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r, why := settled(t, s), ""
			if c.change != nil {
				c.change(r)
			}
			r.feed(c.demand, 36*cluster.Hour, func() bool {
				if why = r.turn(t); strings.Contains(why, "as planned") {
					why = ""
				}
				return why != ""
			})
			if !strings.Contains(why, c.want) || c.want == "" && why != "" {
				t.Errorf("the reason is %q, want %q", why, c.want)
			}
		})
	}
}

func TestRoomIsKeptBeforeAnEventAndNotAfter(t *testing.T) {
	testrun.Long(t)
	s := reference(t, 32, 0.7)
	r := newRig(s.Cluster)
	r.feed(s, 5*cluster.Day, nil)
	keptByS2 := func(span cluster.Millis) float64 {
		r.feed(s, span, func() bool { r.turn(t); return false })
		if rule, reserves := r.Live().(*policy.Reserve); reserves {
			return rule.KeepFor(&s.Types[1].Request).FreeShare
		}
		return 0
	}
	if r.SetEvents([]workload.Event{{From: 0, To: cluster.Hour, Factor: 2}}); r.turn(t) != "" {
		t.Error("it trains for an event that is over")
	}
	r.SetEvents([]workload.Event{{Type: "G2", From: r.now + 2*cluster.Day, To: r.now + 2*cluster.Day + 8*cluster.Hour, Factor: 6}})
	early, near, after := keptByS2(20*cluster.Hour), keptByS2(27*cluster.Hour), keptByS2(40*cluster.Hour)
	if near < 0.1 || early > near/3 || after > near/3 {
		t.Errorf("a long, cheap request must leave %.2f a day before, %.2f an hour before and %.2f a day after", early, near, after)
	}
}

func TestAQuietClusterIsNotStarvedOfTraining(t *testing.T) {
	s := reference(t, 2, 1.5)
	r := newRig(s.Cluster)
	r.feed(s, 12*cluster.Hour, nil)
	// Each of these costs half a million events or more, and no arrival pays for them.
	for i := range 30 {
		r.now += 3 * cluster.Day
		r.feed(s.WithLoad(1e6), cluster.Second, func() bool { return true })
		r.SetLive(&policy.Reserve{Prices: []float64{1, 1, 1}, Tiers: []policy.Tier{{}}, StayHours: float64(i + 1)})
		if r.turn(t) == "" {
			t.Fatalf("training %d is not due", i)
		}
	}
}

// The service's admit-all is a pointer, as any rule from a file is.
func TestAClusterWithRoomIsNotTrainedForUnderAStoredAdmitAll(t *testing.T) {
	s := reference(t, 16, 0.2)
	r := newRig(s.Cluster)
	r.SetLive(&policy.AdmitAll{})
	if r.feed(s, cluster.Day, nil); r.Due(r.now, r.run.Scheduler) != nil {
		t.Error("a training is due")
	}
}

// broken is a live rule whose simulation panics.
type broken struct{ policy.AdmitAll }

func (broken) New() policy.Policy { panic("broken") }

func TestTrainingIsRepeatableAndFailsSafely(t *testing.T) {
	s := reference(t, 16, 1.4)
	r := newRig(s.Cluster)
	if r.Force(0, r.run.Scheduler) != nil {
		t.Error("it trains on nothing")
	}
	r.feed(s, cluster.Day, nil)
	training := r.Force(r.now, r.run.Scheduler)
	if r.Force(r.now, r.run.Scheduler) != nil || r.Due(r.now, r.run.Scheduler) != nil {
		t.Error("a second training starts beside the first")
	}
	one, done := training.Run(t.Context(), 1), make(chan auto.Outcome)
	go func() { done <- training.Run(t.Context(), 3) }()
	r.feed(s, cluster.Day, nil)
	if three := <-done; one.Rule == nil || !reflect.DeepEqual(one, three) {
		t.Errorf("one worker says %q; three, with decisions going on, say %q", one.Why, three.Why)
	}

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	outcome := training.Run(cancelled, 1)
	if r.Finish(r.now, outcome); !errors.Is(outcome.Err, context.Canceled) || r.Live() != (policy.AdmitAll{}) {
		t.Errorf("cancelled, it gives %v and leaves %v live", outcome.Err, r.Live())
	}
	if r.Due(r.now+cluster.Minute, r.run.Scheduler) != nil {
		t.Error("it tries again at once")
	}
	r.SetLive(broken{})
	if outcome := r.Force(r.now, r.run.Scheduler).Run(t.Context(), 2); outcome.Err == nil || outcome.Rule != nil {
		t.Errorf("a panic gives %+v", outcome)
	}
}

// BenchmarkCopy times what holds up decisions, with a full window and some 300,000 requests running.
func BenchmarkCopy(b *testing.B) {
	s := reference(b, 36_000, 1)
	r := newRig(s.Cluster)
	r.feed(s, 12*cluster.Hour, nil)
	running := len(r.run.Residents())
	b.Run("Force", func(b *testing.B) {
		for b.Loop() {
			r.Force(r.now, r.run.Scheduler)
			r.Finish(r.now, auto.Outcome{})
		}
		b.ReportMetric(float64(running), "running")
	})
	b.Run("Prospect", func(b *testing.B) {
		for b.Loop() {
			r.Prospect(r.now)
		}
	})
}
