package backtest

import (
	"context"

	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/admission/engine"
	"github.com/usher/usher/internal/admission/workload"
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
	return &replay{
		trace: trace, window: windowOf(trace), engine: engine.New(spec, learner.Policy()), learner: learner,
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
			r.departUntil(r.window.middle(period))
			for j, share := range strandedShares(r.engine.Fleet(), rows[:i], r.verdicts[:i], period) {
				r.stranded[j][period] = share
			}
		}
		r.departUntil(rows[i].Arrival)
		if err := r.arrive(ctx, i, &decision); err != nil {
			return err
		}
	}
	if r.log != nil {
		if err := r.log.flush(); err != nil {
			return err
		}
	}
	return ctx.Err() // a learner may have cut its tuning short
}

func (r *replay) departUntil(now cluster.Millis) {
	for r.departures.Due(now) {
		departure := r.departures.Pop()
		r.learner.Departed(departure.At, departure.Lease)
		r.engine.Release(departure.At, departure.Lease)
	}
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
	}
	r.engine.Decide(row.Arrival, &row.Request, d)
	r.verdicts[i] = d.Verdict
	if r.reasons != nil {
		r.reasons.note(i, row.ID, r.engine, d)
	}
	if r.log != nil {
		if err := r.log.write(row.ID, r.engine.Fleet(), d); err != nil {
			return err
		}
	}
	lease, err := r.engine.Apply(d)
	if err != nil {
		return err
	}
	if lease != engine.NoLease {
		r.departures.Push(engine.Departure{At: row.Arrival + row.Lifetime, Lease: lease})
		r.peakFullness = max(r.peakFullness, r.engine.Fleet().Fullness())
	}
	r.learner.Arrived(row.Arrival, d, lease)
	return nil
}
