package backtest

import (
	"context"
	"fmt"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lifetime"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay"
	"github.com/usher/usher/internal/fault"
)

// copiesPerCheck is how often a replay looks for Ctrl-C and reports progress. It counts
// copies, since one wide request is as much work as many rows.
const copiesPerCheck = 256

// A history is what all sides of a comparison share.
type history struct {
	trace     *workload.Trace
	scenario  *workload.Scenario
	window    window
	patient   bool // whether any request would wait
	evictable bool // whether any could be evicted
	// types and customers start with those who ask for the most revenue.
	types, customers []Group
}

func newHistory(trace *workload.Trace, spec *cluster.Spec, options *Options) *history {
	h := &history{
		trace: trace, scenario: &workload.Scenario{Cluster: spec, Types: options.Types, Terms: options.Terms},
		window: windowOf(trace), patient: HasPatience(trace), evictable: HasEvictable(trace),
	}
	h.types, h.customers = h.groupBy(typeOf, &trace.Types), h.groupBy(customerOf, &trace.Customers)
	return h
}

// A side replays the history under one policy, and consumes the events.
type side struct {
	*history
	run         *replay.Run
	learner     Learner
	keeper      *terms.Keeper
	enforcement terms.Enforcement
	discipline  queue.Discipline
	onlyWaits   bool // it is a rival, of which nothing else is reported

	verdicts     []cluster.Verdict // by row
	starts       []cluster.Millis  // by row; nil unless some request has patience
	waits        *account.Waits    // likewise
	timeline     *timeline
	versions     []Version
	peakFullness float64

	// A baseline has none of these.
	progress   func(done float64)
	reasons    *reasons
	log        *decisionLog
	estimates  *estimates
	placements *placements
}

func (h *history) newSide(learner Learner, enforcement terms.Enforcement, discipline queue.Discipline) *side {
	spec := h.scenario.Cluster
	s := &side{
		history: h, learner: learner, keeper: terms.New(h.scenario, terms.Calendar(h.trace.Dated)), enforcement: enforcement,
		verdicts: make([]cluster.Verdict, len(h.trace.Rows)), timeline: newTimeline(h), discipline: discipline,
	}
	if enforcement == terms.Enforced && h.scenario.Terms.Bind() {
		learner.Heed(s.keeper)
	}
	config := scheduler.Config{
		Cluster: spec, Policy: learner.Policy(), Terms: s.keeper, Enforcement: enforcement, Predictor: &lifetime.Predictor{}, RealLifetimes: true,
	}
	if h.patient {
		config.Discipline, s.waits, s.starts = discipline, account.NewWaits(spec.Capacity()), make([]cluster.Millis, len(h.trace.Rows))
	}
	s.run = replay.New(config, nil)
	s.run.Tally, s.run.Observer = account.Tally{From: h.window.from, To: h.window.to}, s.observe
	if len(h.customers) > 0 {
		s.run.Tally.ByCustomer = []account.Row{}
	}
	return s
}

func (s *side) play(ctx context.Context) error {
	rows, period, copies := s.trace.Rows, 0, copiesPerCheck
	for i := range rows {
		copies += rows[i].Request.Count
		if copies >= copiesPerCheck {
			copies = 0
			if err := ctx.Err(); err != nil {
				return err
			}
			if s.progress != nil {
				s.progress(float64(i) / float64(len(rows)))
			}
		}
		for ; !s.onlyWaits && period < Periods && s.window.middle(period) < rows[i].Arrival; period++ {
			s.run.PassTo(s.window.middle(period))
			s.timeline.noteStranded(period, s.run.Fleet(), rows[:i], s.verdicts[:i])
		}
		if err := s.arrive(ctx, i); err != nil {
			return err
		}
	}
	s.run.PassTo(s.window.to)
	if err := s.drain(ctx); err != nil {
		return err
	}
	if s.log != nil {
		if err := s.log.flush(); err != nil {
			return err
		}
	}
	return ctx.Err() // a learner may have cut its tuning short
}

func (s *side) arrive(ctx context.Context, i int) error {
	row := &s.trace.Rows[i]
	s.run.PassTo(row.Arrival)
	why, err := s.learner.Retune(ctx, row.Arrival, s.run.Scheduler)
	if err != nil {
		return err
	}
	if why != "" {
		hours := (row.Arrival - s.trace.Rows[0].Arrival).Hours()
		s.versions = append(s.versions, Version{Number: len(s.versions) + 1, Hours: hours, FirstRequest: row.ID, Why: why})
		s.run.SetPolicy(row.Arrival, s.learner.Policy(), s.enforcement)
		if s.placements != nil {
			s.placements.add(i, s.learner.Policy())
		}
	}
	s.run.Arrive(row.Arrival, &row.Request, replay.Job{Lifetime: row.Lifetime, Row: i, Resizes: s.trace.Resizes[row.ID]}, row.AlreadyRunning)
	if s.log != nil {
		return s.log.err
	}
	return nil
}

// drain goes on after the last arrival until nobody waits.
func (s *side) drain(ctx context.Context) error {
	for s.run.Waiting() > 0 && ctx.Err() == nil {
		if s.run.NextAt() >= cluster.Forever {
			return fault.Usage(fmt.Sprintf("%d requests would wait for millions of years", s.run.Waiting()), "check the unit of the lifetimes")
		}
		s.run.Step()
	}
	return ctx.Err()
}

func (s *side) observe(e *scheduler.Event, job *replay.Job) {
	s.learner.Notify(e)
	if !s.onlyWaits {
		s.timeline.count(e)
	}
	if s.estimates != nil {
		s.estimates.notify(e, job)
	}
	if e.Kind == scheduler.Started || e.Kind == scheduler.Resized {
		s.peakFullness = max(s.peakFullness, s.run.Fleet().Fullness())
	}
	if job == nil {
		return
	}
	if e.Kind == scheduler.Evicted {
		s.noteEviction(job.Row, e)
		return
	}
	row := &s.trace.Rows[job.Row]
	if s.reasons != nil && e.Set == 0 {
		s.reasons.note(job.Row, row.ID, e)
	}
	if e.Kind == scheduler.Queued {
		return
	}
	s.verdicts[job.Row] = e.Verdict
	if s.log != nil {
		s.log.write(job.Row, row.ID, s.run.Fleet(), e)
	}
	if s.patient && e.Set == 0 {
		s.countWait(job.Row, e)
	}
}
