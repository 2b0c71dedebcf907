package backtest

import (
	"context"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/workload"
)

// copiesPerCheck is how often a replay looks for Ctrl-C and reports progress. It counts
// copies, since one wide request is as much work as many rows.
const copiesPerCheck = 256

// A replay drives one engine through the trace. It keeps a byte a row, from which the
// accounts are drawn up afterwards.
type replay struct {
	trace      *workload.Trace
	window     window
	engine     *engine.Engine
	learner    Learner
	departures engine.Departures

	// These are nil unless some request has patience. A ticket is the number of a row.
	line   *queue.Line
	waits  *queue.Book
	starts []cluster.Millis

	verdicts     []engine.Verdict
	versions     []Version
	peakFullness float64
	stranded     [][]float64 // by resource and period

	// The baseline's replay has none of these.
	progress func(done float64)
	reasons  *reasons
	log      *decisionLog
}

func newReplay(trace *workload.Trace, spec *cluster.Spec, learner Learner) *replay {
	e := engine.New(spec, learner.Policy())
	e.CheckDeclarations()
	return &replay{
		trace: trace, window: windowOf(trace), engine: e, learner: learner,
		verdicts: make([]engine.Verdict, len(trace.Rows)), stranded: newSeries(len(spec.Resources)),
	}
}

func (r *replay) run(ctx context.Context) error {
	rows, period, copies := r.trace.Rows, 0, copiesPerCheck
	var decision engine.Decision
	for i := range rows {
		if copies += rows[i].Request.Count; copies >= copiesPerCheck {
			copies = 0
			if err := ctx.Err(); err != nil {
				return err
			}
			if r.progress != nil {
				r.progress(float64(i) / float64(len(rows)))
			}
		}
		for ; period < Periods && r.window.middle(period) < rows[i].Arrival; period++ {
			r.passTime(r.window.middle(period))
			for j, share := range strandedShares(r.engine.Fleet(), rows[:i], r.verdicts[:i], period) {
				r.stranded[j][period] = share
			}
		}
		r.passTime(rows[i].Arrival)
		if err := r.arrive(ctx, i, &decision); err != nil {
			return err
		}
	}
	if err := r.drain(ctx); err != nil {
		return err
	}
	if r.log != nil {
		if err := r.log.flush(); err != nil {
			return err
		}
	}
	return ctx.Err() // a learner may have cut its tuning short
}

func (r *replay) passTime(until cluster.Millis) {
	for more := true; more; {
		more = r.step(until)
	}
}

// step handles the next departure or time of the line's, if one comes by until.
func (r *replay) step(until cluster.Millis) bool {
	now := r.wakeAt()
	if r.departures.Due(min(until, now-1)) {
		departure := r.departures.Pop()
		now = departure.At
		if r.learner.Departed(now, departure.Lease); r.line != nil {
			r.line.Ended(now, departure.Lease)
		}
		r.engine.Release(now, departure.Lease)
	} else if now > until {
		return false
	}
	r.serve(now)
	return true
}

func (r *replay) arrive(ctx context.Context, i int, d *engine.Decision) error {
	row := &r.trace.Rows[i]
	why, err := r.learner.Retune(ctx, row.Arrival, r.engine)
	if err != nil {
		return err
	}
	if why != "" {
		r.engine.SetPolicy(r.learner.Policy())
		hours := (row.Arrival - r.trace.Rows[0].Arrival).Hours()
		r.versions = append(r.versions, Version{Number: len(r.versions) + 1, Hours: hours, FirstRequest: row.ID, Why: why})
		r.serve(row.Arrival)
	}
	switch {
	case row.AlreadyRunning:
		r.engine.Decide(row.Arrival, &row.Request, d)
		if d.Verdict == engine.Refused {
			d.Verdict = engine.Admitted
		}
		r.settle(row.Arrival, i, d)
	case r.line == nil:
		r.engine.Decide(row.Arrival, &row.Request, d)
		r.settle(row.Arrival, i, d)
	case r.line.Decide(row.Arrival, &row.Request, d):
		if r.reasons != nil {
			r.reasons.noteWaiting(i, r.line, d)
		}
		r.line.Join(row.Arrival, &row.Request, int64(i))
	default:
		r.settle(row.Arrival, i, d)
	}
	r.serve(row.Arrival)
	if r.log != nil {
		return r.log.err
	}
	return nil
}

// settle carries out the final decision for a row. Only then do the policy and the learner count it.
func (r *replay) settle(now cluster.Millis, i int, d *engine.Decision) {
	row, lease := &r.trace.Rows[i], engine.NoLease
	r.verdicts[i] = d.Verdict
	if r.reasons != nil {
		r.reasons.note(i, row.ID, now-row.Arrival, r.explainer(), d)
	}
	if r.log != nil {
		r.log.write(i, row.ID, now, r.engine.Fleet(), d)
	}
	r.engine.Conclude(now, d.Request, d.Verdict)
	if d.Verdict == engine.Admitted {
		lease = r.engine.Restore(engine.Running{Request: d.Request, Seats: d.Seats, Start: now})
		r.departures.Push(engine.Departure{At: now + row.Lifetime, Lease: lease})
		r.peakFullness = max(r.peakFullness, r.engine.Fleet().Fullness())
	}
	r.learner.Arrived(now, d, lease)
	switch {
	case r.line == nil:
	case lease != engine.NoLease:
		r.line.Started(lease)
		r.starts[i] = now
		r.waits.Start(d.Request, r.waitOf(i), row.Lifetime)
	default:
		if r.starts[i] = row.Arrival; now > row.Arrival {
			r.waits.Drop(d.Request)
		}
	}
}

func (r *replay) explainer() explainer {
	if r.line == nil {
		return r.engine
	}
	return r.line
}
