package tuning

import (
	"context"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/order"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/replay"
)

// replayed is a job of a round's window.
type replayed struct {
	Job
	lifetime cluster.Millis
	record   int // its place in the round's outcomes
}

// isResident reports whether it was running when the window opened, or was found running later.
func (j *replayed) isResident(opensAt cluster.Millis) bool {
	return j.Start < opensAt || j.Arrival == -cluster.Forever
}

// precedes reports whether it was there when the window opened.
func (j *replayed) precedes(opensAt cluster.Millis) bool {
	return j.Arrival < opensAt && j.entersAt(opensAt) == opensAt
}

func (j *replayed) entersAt(opensAt cluster.Millis) cluster.Millis {
	if j.isResident(opensAt) {
		return max(j.Start, opensAt)
	}
	return max(j.Arrival, opensAt)
}

// A rollout is one replay of the window.
type rollout struct {
	waits []float32 // in milliseconds, by job
	work  int
}

// play replays the window until nobody waits.
func (r *Round) play(ctx context.Context, d queue.Discipline, o order.Order) rollout {
	out := rollout{waits: make([]float32, len(r.jobs))}
	run := replay.New(scheduler.Config{
		Cluster: r.spec, Policy: &policy.Ordered{AdmitAll: policy.AdmitAll{Placement: r.Placement}, Order: o}, Discipline: d,
	}, nil)
	// A look at a group of the queue, or a copy's seat, costs about a twentieth of what a request does.
	const looksPerRequest = 20
	looks := 0
	run.Observer = func(e *scheduler.Event, job *replay.Job) {
		looks += run.Queue().GroupsInView()
		if job != nil && e.Kind != scheduler.Queued {
			out.waits[job.Row], looks = float32(e.At-e.Arrival), looks+len(e.Seats)
		}
	}
	i := 0
	run.Pause()
	for ; i < len(r.jobs) && r.jobs[i].precedes(r.opensAt); i++ {
		r.enter(run, i)
	}
	run.Resume(r.opensAt)
	for i < len(r.jobs) && ctx.Err() == nil {
		r.Pace(func() {
			const piece = 256
			for end := min(i+piece, len(r.jobs)); i < end; i++ {
				r.enter(run, i)
			}
		})
	}
	for run.Waiting() > 0 && run.NextAt() < cluster.Forever && ctx.Err() == nil {
		run.Step()
	}
	out.work = len(r.jobs) + looks/looksPerRequest
	return out
}

func (r *Round) enter(run *replay.Run, i int) {
	j := &r.jobs[i]
	at := j.entersAt(r.opensAt)
	if !j.precedes(r.opensAt) {
		run.PassTo(at)
	}
	switch {
	case j.isResident(r.opensAt):
		rest, ranFor := *j.Request, at-j.Start
		rest.DeclaredLifetime = max(rest.DeclaredLifetime-ranFor, 0)
		run.Arrive(at, &rest, replay.Job{Lifetime: max(j.lifetime-ranFor, 0), Row: i}, true)
	case j.precedes(r.opensAt):
		run.Rejoin(j.Arrival, j.Request, replay.Job{Lifetime: j.lifetime, Row: i})
	default:
		run.Arrive(at, j.Request, replay.Job{Lifetime: j.lifetime, Row: i}, false)
	}
}
