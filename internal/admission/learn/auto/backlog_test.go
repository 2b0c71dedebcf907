package auto

import (
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay"
	"github.com/usher/usher/internal/numeric"
)

// backlog plays a day of twice the demand that ten cores can serve, all of which waits.
func backlog() (*Learner, *replay.Run) {
	job := workload.Type{
		Request:         cluster.Request{Type: &cluster.Name{Text: "job"}, Demand: cluster.Vector{cluster.Unit}, Count: 1, PricePerHour: 1, Patience: cluster.Forever},
		ArrivalsPerHour: 20, Lifetime: workload.Lifetime{Distribution: workload.Fixed, Mean: cluster.Hour},
	}
	spec := &cluster.Spec{Resources: []string{"cpu"}, Pools: []cluster.Pool{{Count: 1, Capacity: cluster.Vector{10 * cluster.Unit}}}}
	l := NewLearner(nil, place.MostUtilised, 1)
	run := replay.New(scheduler.Config{Cluster: spec, Policy: policy.AdmitAll{}}, workload.NewPoisson([]workload.Type{job}, 1))
	run.Observer = func(e *scheduler.Event, _ *replay.Job) { l.Notify(e) }
	run.Until(cluster.Day)
	return l, run
}

func TestABacklogIsForecastAsDemandAndNotAsThroughput(t *testing.T) {
	l, _ := backlog()
	outlook := l.history.Snapshot(cluster.Day, nil).Outlook(cluster.Vector{10 * cluster.Unit})
	if perHour := outlook.ArrivalsPerHour(); perHour < 17 || perHour > 23 {
		t.Errorf("it expects %.1f arrivals an hour, where 20 come and 10 start", perHour)
	}
	for _, a := range outlook.Resample(3*cluster.Day, 1, numeric.Seed(1).Random()) {
		if a.Lifetime > 10*cluster.Hour {
			t.Fatalf("a wait is taken for time run: it draws a lifetime of %.1f hours", a.Lifetime.Hours())
		}
	}
}

func TestTrainingsStartFromTheQueue(t *testing.T) {
	l, run := backlog()
	training := l.Force(cluster.Day, run.Scheduler)
	outlook := training.snapshot.Outlook(cluster.Vector{10 * cluster.Unit})
	stage := training.newStage(outlook, bulkOf(outlook.Classes(cluster.Day), training.present.spec), 10*cluster.Hour)
	f := stage.draw(1, numeric.Seed(1).Random())
	f.arrivals = nil
	if earned, _ := f.play(training.admitAll()); len(f.waiting) != run.Waiting() || earned < 85 {
		t.Errorf("%d of the %d who wait are in its future, and earn %.0f in ten hours on ten cores", len(f.waiting), run.Waiting(), earned)
	}
}
