// Package replay is the loop that plays requests to a scheduler in simulated time. It alone knows their lifetimes.
// The simulator, the backtest, training and plan all run on it.
package replay

import (
	"slices"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/workload"
)

// Job is what a replay knows of a request, and its scheduler must not.
type Job struct {
	Lifetime cluster.Millis
	// Row is the driver's own number for it.
	Row     int
	Resizes []workload.Resize
}

// Run is one history of a cluster.
type Run struct {
	*scheduler.Scheduler
	// Tally counts from the first event on, so its span must be set before that. Waits may be nil.
	Tally account.Tally
	Waits *account.Waits
	// Observer, if set, is told of each event, and up to the verdict or at an eviction of the job that it is about.
	Observer func(e *scheduler.Event, job *Job)
	// Events counts the arrivals and departures so far.
	Events int64
	// RefusedResizes counts the times that a request could not grow.
	RefusedResizes int

	stream     workload.Stream
	next       workload.Arrival
	departures Departures
	resizes    map[place.AllocationID][]workload.Resize // those still to come
	resizeRows map[place.AllocationID]int               // the Row of each of those
	evictables []evictableRun                           // by allocation
	victim     Job
	arriving   Job
	waiting    []Job // by ticket
	unused     []int64
}

// New returns a run on an empty cluster. The stream is for Until, and may otherwise be nil.
func New(c scheduler.Config, stream workload.Stream) *Run {
	r := &Run{stream: stream, resizes: map[place.AllocationID][]workload.Resize{}, resizeRows: map[place.AllocationID]int{}}
	c.Listener = r
	r.Scheduler = scheduler.New(c)
	if stream != nil {
		r.next = stream.Next()
	}
	return r
}

// Until plays the stream up to, but not at, end.
func (r *Run) Until(end cluster.Millis) {
	for r.next.At < end {
		r.PassTo(r.next.At)
		r.arriving.Lifetime = r.next.Lifetime
		r.Submit(r.next.At, r.next.Request, r.freeTicket())
		r.Events++
		r.next = r.stream.Next()
	}
	r.PassTo(end - 1)
}

// Arrive submits a request that does not come from the stream. The run must have passed to now.
func (r *Run) Arrive(now cluster.Millis, request *cluster.Request, job Job, alreadyRunning bool) {
	r.arriving = job
	if alreadyRunning {
		r.Inherit(now, request, r.freeTicket())
	} else {
		r.Submit(now, request, r.freeTicket())
	}
	r.Events++
}

// PassTo lets time pass, up to and at until.
func (r *Run) PassTo(until cluster.Millis) {
	for r.departures.Due(until) || r.WakeAt() <= until {
		r.Step()
	}
}

// NextAt returns when the next departure or time of the queue's comes, or cluster.Forever.
func (r *Run) NextAt() cluster.Millis {
	if r.departures.Due(r.WakeAt()) {
		return r.departures.First().At
	}
	return r.WakeAt()
}

// Step handles what comes at NextAt.
func (r *Run) Step() {
	if wakeAt := r.WakeAt(); !r.departures.Due(wakeAt - 1) {
		r.Advance(wakeAt)
		return
	}
	if first := r.departures.First(); first.Evictable && r.isOff(first) {
		r.departures.Pop()
		return
	}
	r.Fleet().Prefetch(r.departures.First().Allocation)
	due := r.departures.Pop()
	if due.Resizes {
		r.resize(due.At, due.Allocation)
		return
	}
	if due.Evictable {
		r.evictables[due.Allocation].running = false
	}
	r.End(due.At, due.Allocation)
	r.Events++
}

// freeTicket returns the ticket that the arriving job will keep if it waits.
func (r *Run) freeTicket() int64 {
	if last := len(r.unused) - 1; last >= 0 {
		return r.unused[last]
	}
	return int64(len(r.waiting))
}

func (r *Run) keepTicket(job Job) {
	if last := len(r.unused) - 1; last >= 0 {
		r.waiting[r.unused[last]], r.unused = job, r.unused[:last]
	} else {
		r.waiting = append(r.waiting, job)
	}
}

// Notify implements scheduler.Listener.
func (r *Run) Notify(e *scheduler.Event) {
	r.Tally.Count(e)
	var job *Job
	if e.Kind <= scheduler.Cancelled {
		job = r.answered(e)
	} else if e.Kind == scheduler.Evicted {
		job = r.evicted(e.Allocation)
	}
	if r.Observer != nil {
		r.Observer(e, job)
	}
}

// answered follows an event up to the verdict, and returns its job.
func (r *Run) answered(e *scheduler.Event) *Job {
	job := &r.arriving
	switch {
	case e.Kind == scheduler.Queued:
		r.keepTicket(*job)
	case !e.AtArrival:
		job = &r.waiting[e.Ticket]
		if e.IsLastSet() {
			r.unused = append(r.unused, e.Ticket)
		}
	}
	if e.Kind == scheduler.Started {
		r.awaitEnd(e.Allocation, e.Request, e.At+job.Lifetime, job.Row)
		if job.Resizes != nil {
			r.resizeRows[e.Allocation] = job.Row
			r.awaitResize(e.Allocation, slices.DeleteFunc(slices.Clone(job.Resizes), func(to workload.Resize) bool { return to.After >= job.Lifetime }))
		}
	}
	if r.Waits != nil && e.At >= r.Tally.From {
		r.Waits.Count(e, job.Lifetime)
	}
	return job
}

func (r *Run) awaitResize(id place.AllocationID, toCome []workload.Resize) {
	if len(toCome) == 0 {
		delete(r.resizes, id)
		return
	}
	r.resizes[id] = toCome
	a := r.Fleet().Lookup(id)
	r.departures.Push(Departure{At: a.Start + toCome[0].After, Allocation: id, Resizes: true, Evictable: a.Request.Evictable})
}

// resize asks for an allocation's next size. One that cannot grow goes on as it is.
func (r *Run) resize(now cluster.Millis, id place.AllocationID) {
	resized, toCome := *r.Fleet().Lookup(id).Request, r.resizes[id]
	resized.Demand, resized.PricePerHour = toCome[0].Demand, toCome[0].PricePerHour
	r.awaitResize(id, toCome[1:])
	if r.Resize(now, id, &resized) != "" {
		r.RefusedResizes++
	}
}
