// Package lifetime predicts how long requests run, from what is known when they arrive. The queue, admission and
// eviction all ask the one Predictor that their scheduler feeds.
//
// It answers two questions. Predict gives the distribution of a request's lifetime, to rank and to plan by.
// Stretch and Correct say how far its declared lifetime can be relied on, which must also hold against a liar.
// For both, a running request counts as far as it has come, so nothing waits for the long ones to end. Time is an input.
package lifetime

import (
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/timers"
)

// Predictor learns from the starts and ends of one cluster. Its zero value is ready. It is not safe for concurrent use.
// A nil Predictor learns nothing, and takes every declaration at its word.
type Predictor struct {
	hazards  hazards
	overruns overruns

	byID   []*run
	due    timers.Queue[*run]
	unused []*run
}

// never is later than any lifetime, and still adds to a start without overflow.
const never = math.MaxInt64 / 2

// A run is a running request, and how far it has been counted.
type run struct {
	start, declared cluster.Millis
	features        features
	doubling        int             // of the lifetime, which it has reached
	records         [scopes]*record // nil where it does not count
	overrunBin      int
	// It will have outlived its doubling and its overrun bin after so long. dueAt is the sooner, as an instant.
	doublingEnd, overrunEnd, dueAt cluster.Millis
	timer                          timers.Timer[*run]
}

// Started notes a request that runs since start, under a small number that no other running one has.
// It ignores a number that is running already, so a request may be moved or resized.
func (p *Predictor) Started(id int, r *cluster.Request, start cluster.Millis) {
	if p == nil {
		return
	}
	for id >= len(p.byID) {
		p.byID = append(p.byID, nil)
	}
	if p.byID[id] != nil {
		return
	}
	var started *run
	if last := len(p.unused) - 1; last >= 0 {
		started, p.unused = p.unused[last], p.unused[:last]
	} else {
		started = new(run)
	}
	p.begin(started, r, start)
	started.timer.Position, started.timer.Owner, p.byID[id] = int64(id), started, started
	p.due.Set(&started.timer, started.dueAt)
}

func (p *Predictor) begin(started *run, r *cluster.Request, start cluster.Millis) {
	*started = run{start: start, declared: r.DeclaredLifetime, features: p.hazards.likeOf(r).features(), overrunEnd: never}
	if r.DeclaredLifetime > 0 {
		started.records, started.overrunEnd = p.overruns.recordsOf(r), heldUntil(r.DeclaredLifetime)
	}
	started.doublingEnd = doublingEnd(0, r.DeclaredLifetime)
	started.dueAt = start + min(started.doublingEnd, started.overrunEnd)
}

// Ended notes that the request that Started under id has come to its own end.
func (p *Predictor) Ended(id int, now cluster.Millis) {
	if ended := p.stop(id, now); ended != nil {
		p.countEnd(ended)
	}
}

// Interrupted notes that the request that Started under id was ended early, so that it shows only how long it ran.
func (p *Predictor) Interrupted(id int, now cluster.Millis) { p.stop(id, now) }

// Learn takes in a request that ran and ended out of the predictor's sight, as before a restart.
func (p *Predictor) Learn(r *cluster.Request, lifetime cluster.Millis) {
	if p == nil {
		return
	}
	var past run
	p.begin(&past, r, 0)
	for past.dueAt < lifetime {
		p.outlive(&past)
	}
	p.countEnd(&past)
}

// IsEstablished reports whether enough requests have ended for predictions to be more than the prior.
func (p *Predictor) IsEstablished() bool {
	const ends = 20
	return p != nil && p.hazards.shared != nil && p.hazards.shared.ends >= ends
}

// Adopt takes over what a predictor has learned of an earlier time, except where p knows better.
// The earlier one must not be used afterwards.
func (p *Predictor) Adopt(earlier *Predictor) {
	p.overruns.adopt(&earlier.overruns)
	p.hazards.adopt(&earlier.hazards)
}

// stop returns the run, which holds until the next start, or nil.
func (p *Predictor) stop(id int, now cluster.Millis) *run {
	if p == nil || id >= len(p.byID) || p.byID[id] == nil {
		return nil
	}
	p.passTime(now)
	stopped := p.byID[id]
	p.due.Clear(&stopped.timer)
	p.byID[id], p.unused = nil, append(p.unused, stopped)
	return stopped
}

func (p *Predictor) countEnd(r *run) {
	p.hazards.observe(&r.features, r.doubling, true)
	r.countOverrun(true)
}

// passTime counts the running requests that have outlived another bin.
// It does so in order of time, so that how often the predictor is asked makes no difference to what it learns.
func (p *Predictor) passTime(now cluster.Millis) {
	for p.due.NextAt() < now {
		r := p.due.Next()
		p.outlive(r)
		p.due.Set(&r.timer, r.dueAt)
	}
}

func (p *Predictor) outlive(r *run) {
	if r.doublingEnd <= r.overrunEnd {
		p.hazards.observe(&r.features, r.doubling, false)
		r.doubling++
		r.doublingEnd = doublingEnd(r.doubling, r.declared)
	} else {
		r.countOverrun(false)
		r.overrunBin++
		r.overrunEnd, p.overruns.anyOverran = overrunBinEnd(r.declared, r.overrunBin), true
	}
	r.dueAt = r.start + min(r.doublingEnd, r.overrunEnd)
}

func (r *run) countOverrun(ended bool) {
	for _, rec := range r.records {
		if rec != nil {
			rec.observe(r.overrunBin, ended)
		}
	}
}
