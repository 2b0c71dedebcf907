package queue_test

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay"
)

const (
	minute, hour, forever = cluster.Minute, cluster.Hour, cluster.Forever
	// undecided is the time of an outcome that is yet to come.
	undecided cluster.Millis = -1
)

var (
	disciplines = []queue.Discipline{queue.Revenue, queue.Slowdown, queue.EASY, queue.FCFS}
	backfilling = disciplines[:3]
	someType    = &cluster.Name{Text: "job"}
)

// A job is a request with what the scheduler must not know, and its outcome.
type job struct {
	cluster.Request
	arrival, lifetime cluster.Millis

	waiting *queue.Entry // nil unless it waits
	settled cluster.Millis
	verdict cluster.Verdict
	seats   []place.Seat
	why     string
}

func (j *job) ran() bool { return j.settled != undecided && j.verdict == cluster.Admitted }

// gpus returns a job that waits for ever and declares nothing.
func gpus(amount float64, lifetime cluster.Millis) *job {
	demand := cluster.Vector{cluster.Unit, cluster.Amount(amount * float64(cluster.Unit))}
	return &job{Request: cluster.Request{Type: someType, Demand: demand, Count: 1, PricePerHour: amount, Patience: forever}, lifetime: lifetime}
}

func (j *job) times(count int) *job                  { j.Count = count; return j }
func (j *job) declares(lifetime cluster.Millis) *job { j.DeclaredLifetime = lifetime; return j }
func (j *job) waitsFor(patience cluster.Millis) *job { j.Patience = patience; return j }
func (j *job) pays(pricePerHour float64) *job        { j.PricePerHour = pricePerHour; return j }

func gpuNodes(count int) *cluster.Spec {
	return &cluster.Spec{Resources: []string{"cpu", "gpu"}, Pools: []cluster.Pool{
		{Name: "n", Count: count, Capacity: cluster.Vector{64 * cluster.Unit, 8 * cluster.Unit}, Devices: []int{1}},
	}}
}

// A rig drives a scheduler as its documentation says, and notes what becomes of each job.
type rig struct {
	*scheduler.Scheduler
	config       scheduler.Config
	now          cluster.Millis
	jobs         []*job // by ticket
	departures   replay.Departures
	afterCommand func()
}

func newRig(spec *cluster.Spec, p policy.Policy, discipline queue.Discipline) *rig {
	return newRigUnder(workload.Terms{}, spec, p, discipline)
}

func newRigUnder(held workload.Terms, spec *cluster.Spec, p policy.Policy, discipline queue.Discipline) *rig {
	r, keeper := &rig{}, terms.New(&workload.Scenario{Cluster: spec, Terms: held}, terms.Undated)
	r.config = scheduler.Config{Cluster: spec, Policy: p, Terms: keeper, Discipline: discipline, Listener: r}
	r.Scheduler = scheduler.New(r.config)
	return r
}

func (r *rig) Notify(e *scheduler.Event) {
	if e.Kind == scheduler.Ended {
		return
	}
	j := r.jobs[e.Ticket]
	if e.Kind == scheduler.Queued {
		j.waiting = e.Waiting
		return
	}
	if e.Kind != scheduler.Adopted {
		j.waiting, j.settled, j.verdict, j.seats, j.why = nil, e.At, e.Verdict, slices.Clone(e.Seats), e.Explain()
	}
	if e.Allocation != place.NoAllocation {
		r.departures.Push(replay.Departure{At: e.Start + j.lifetime, Allocation: e.Allocation})
	}
}

func (r *rig) ticketFor(j *job) int64 {
	j.arrival, j.settled, r.jobs = r.now, undecided, append(r.jobs, j)
	return int64(len(r.jobs) - 1)
}

func (r *rig) submit(at cluster.Millis, j *job) *job {
	r.until(at)
	r.Submit(at, &j.Request, r.ticketFor(j))
	r.commanded()
	return j
}

// occupy seats a job on a node without asking.
func (r *rig) occupy(node place.NodeID, j *job) {
	seats := []place.Seat{r.Fleet().SeatOn(node, j.Demand)}
	r.Adopt(r.now, place.Allocation{Request: &j.Request, Seats: seats, Start: r.now}, r.ticketFor(j))
}

// restart goes on with a new scheduler, which is told only what ran and what waited.
func (r *rig) restart(at cluster.Millis) {
	r.Scheduler, r.departures, r.now = scheduler.New(r.config), replay.Departures{}, at
	r.Pause()
	for ticket, j := range r.jobs {
		if j.waiting != nil {
			j.waiting = r.Requeue(j.arrival, &j.Request, int64(ticket), false)
		} else if j.ran() && j.settled+j.lifetime > at {
			r.Adopt(at, place.Allocation{Request: &j.Request, Seats: j.seats, Start: j.settled}, int64(ticket))
		}
	}
	r.Resume(at)
}

func (r *rig) commanded() {
	if r.afterCommand != nil {
		r.afterCommand()
	}
}

func (r *rig) until(end cluster.Millis) {
	for {
		r.now = r.WakeAt()
		switch {
		case r.departures.Due(min(end, r.now-1)):
			departure := r.departures.Pop()
			r.now = departure.At
			r.End(r.now, departure.Allocation)
		case r.now <= end:
			r.Advance(r.now)
		default:
			r.now = end
			return
		}
		r.commanded()
	}
}

func (r *rig) drain() { r.until(forever - 1) }

// choosy refuses what pays less than its price.
type choosy struct {
	policy.AdmitAll
	leastPrice float64
}

func (p choosy) Admit(_ *policy.State, r *cluster.Request, _ []place.Seat) bool {
	return r.PricePerHour >= p.leastPrice
}
