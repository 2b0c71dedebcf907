package queue

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
)

const (
	minute, hour, forever = cluster.Minute, cluster.Hour, cluster.Forever
	// undecided is the time of an outcome that is yet to come.
	undecided cluster.Millis = -1
)

var (
	disciplines = []Discipline{Revenue, Slowdown, EASY, FCFS}
	backfilling = disciplines[:3]
	someType    = &cluster.Name{Text: "job"}
)

// A job is a request with what the line must not know, and its outcome.
type job struct {
	cluster.Request
	arrival, lifetime cluster.Millis

	settled cluster.Millis
	verdict engine.Verdict
	seats   []place.Seat
	why     string
}

func (j *job) ran() bool { return j.settled != undecided && j.verdict == engine.Admitted }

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

// A rig drives a line as the package's documentation says.
type rig struct {
	*Line
	now        cluster.Millis
	jobs       []*job // by ticket
	departures engine.Departures
	afterEvent func()
}

func newRig(spec *cluster.Spec, p policy.Policy, discipline Discipline) *rig {
	return &rig{Line: New(engine.New(spec, p), discipline)}
}

func (r *rig) submit(at cluster.Millis, j *job) *job {
	r.until(at)
	j.arrival, j.settled, r.jobs = at, undecided, append(r.jobs, j)
	var d engine.Decision
	if r.Decide(at, &j.Request, &d) {
		r.Join(at, &j.Request, int64(len(r.jobs)-1))
	} else {
		r.settle(j, &d)
	}
	r.serve()
	return j
}

// occupy seats a job on a node without asking.
func (r *rig) occupy(node place.NodeID, j *job) {
	r.settle(j, &engine.Decision{Request: &j.Request, Seats: []place.Seat{r.engine.Fleet().SeatOn(node, j.Demand)}})
}

func (r *rig) settle(j *job, d *engine.Decision) {
	j.settled, j.verdict, j.seats, j.why = r.now, d.Verdict, slices.Clone(d.Seats), r.Explain(d)
	if d.Verdict == engine.Admitted {
		lease := r.engine.Restore(engine.Running{Request: d.Request, Seats: d.Seats, Start: r.now})
		r.Started(lease)
		r.departures.Push(engine.Departure{At: r.now + j.lifetime, Lease: lease})
	}
}

func (r *rig) serve() {
	for ticket, d, ok := r.Next(r.now); ok; ticket, d, ok = r.Next(r.now) {
		r.settle(r.jobs[ticket], d)
	}
	if r.afterEvent != nil {
		r.afterEvent()
	}
}

func (r *rig) until(end cluster.Millis) {
	for {
		r.now = r.WakeAt()
		if r.departures.Due(min(end, r.now-1)) {
			departure := r.departures.Pop()
			r.now = departure.At
			r.Ended(r.now, departure.Lease)
			r.engine.Release(r.now, departure.Lease)
		} else if r.now > end {
			r.now = end
			return
		}
		r.serve()
	}
}

func (r *rig) drain() { r.until(forever - 1) }

// choosy refuses what pays less than its price, and keeps some GPUs free.
type choosy struct {
	policy.AdmitAll
	leastPrice float64
	keptGPUs   cluster.Amount
}

func (p choosy) Admit(s *policy.State, r *cluster.Request, _ []place.Seat) bool {
	left := s.Fleet.TotalCapacity()[1] - s.Fleet.TotalUsed()[1] - r.Demand[1]*cluster.Amount(r.Count)
	return r.PricePerHour >= p.leastPrice && (r.Demand[1] == 0 || left >= p.KeptFree(s.Fleet, 1))
}

func (p choosy) KeptFree(_ *place.Fleet, resource int) cluster.Amount {
	return cluster.Amount(resource) * p.keptGPUs * cluster.Unit
}
