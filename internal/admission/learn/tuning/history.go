// Package tuning learns a queue's order by roll-outs: it replays the cluster's own recent history through the scheduler
// under orders near the present one, and moves towards those that do better. The waits of the widest are a constraint.
//
// It never sees the future. A request that has not ended is replayed with a lifetime drawn from the predictor.
package tuning

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lifetime"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/numeric"
)

// A Job is a request as far as it has come.
type Job struct {
	Request *cluster.Request
	// Start and End are cluster.Forever until then. One that left without running has only an End.
	Arrival, Start, End cluster.Millis
	// Interrupted is true where its End shows only that it would have run for longer.
	Interrupted bool
}

// A record is a job, and how it fared in the latest roll-outs that had it.
type record struct {
	Job
	outcome
}

// An outcome has the waits in milliseconds. share is 0 until there is one.
type outcome struct {
	share, usualWait, ownWait, ownSlowdown float32
}

// mostRecords bounds the history. The older half of them goes at once.
const mostRecords = 120_000

// history is the jobs in order of arrival. A job's number never changes.
type history struct {
	records []record
	first   int                        // the number of records[0]
	waiting map[int64]int              // numbers, by ticket
	running map[place.AllocationID]int // likewise
}

func (h *history) seen() int { return h.first + len(h.records) }

func (h *history) add(job Job) (number int) {
	if len(h.records) >= mostRecords {
		h.records, h.first = slices.Delete(h.records, 0, mostRecords/2), h.first+mostRecords/2
	}
	h.records = append(h.records, record{Job: job})
	return h.seen() - 1
}

// job returns a blank where the number has been forgotten.
func (h *history) job(number int) *Job {
	if number < h.first {
		return &Job{}
	}
	return &h.records[number-h.first].Job
}

func (h *history) follow(e *scheduler.Event) {
	switch e.Kind {
	case scheduler.Queued:
		h.waiting[e.Ticket] = h.add(Job{Request: e.Whole, Arrival: e.Arrival, Start: cluster.Forever, End: cluster.Forever})
	case scheduler.Started, scheduler.Rejected, scheduler.Cancelled:
		if e.Set == 0 && e.Verdict != cluster.TooLarge {
			h.answer(e)
		}
	case scheduler.Adopted:
		h.running[e.Allocation] = h.add(Job{Request: e.Request, Arrival: -cluster.Forever, Start: e.Start, End: cluster.Forever})
	case scheduler.Ended, scheduler.Evicted:
		if number, known := h.running[e.Allocation]; known {
			h.job(number).End, h.job(number).Interrupted = e.At, e.Kind == scheduler.Evicted
			delete(h.running, e.Allocation)
		}
	default:
	}
}

func (h *history) answer(e *scheduler.Event) {
	number, waited := h.waiting[e.Ticket]
	if waited && !e.AtArrival {
		delete(h.waiting, e.Ticket)
	} else {
		number = h.add(Job{Request: e.Whole, Arrival: e.Arrival, Start: cluster.Forever, End: cluster.Forever})
	}
	if e.Kind == scheduler.Started {
		h.job(number).Start, h.running[e.Allocation] = e.At, number
	} else {
		h.job(number).End = e.At
	}
}

// precede puts earlier jobs before all others, in place of any that it put there before. Theirs are the negative numbers.
func (h *history) precede(jobs []Job) {
	if h.first > 0 {
		return // it has more than enough of its own
	}
	h.records, h.first = h.records[-h.first:], 0
	jobs = jobs[max(len(jobs)-mostRecords/2, 0):]
	records := make([]record, len(jobs), len(jobs)+len(h.records))
	for i, job := range jobs {
		records[i].Job = job
	}
	h.records, h.first = append(records, h.records...), h.first-len(jobs)
}

// lifetimeAt returns the job's lifetime if that is known at now, and else draws one. A job keeps its draw.
func (j *Job) lifetimeAt(now cluster.Millis, number int, p *lifetime.Predictor, seed numeric.Seed) cluster.Millis {
	if j.End < cluster.Forever && j.Start <= j.End && !j.Interrupted {
		return j.End - j.Start
	}
	ranFor := max(min(j.End, now)-j.Start, 0)
	d := p.Predict(now, j.Request).Given(ranFor)
	// The last twentieth is left out: one request that is guessed to run for years would decide a roll-out.
	const drawn = 0.95
	return max(d.Quantile(drawn*float64(seed.Child(number)>>11)/(1<<53)), ranFor)
}
