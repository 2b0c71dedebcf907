package service

import (
	"context"
	"runtime"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/learn/auto"
	"github.com/usher/usher/internal/admission/learn/forecast"
)

// learning is the state of the work that runs beside the loop.
type learning struct {
	Training
	pace     pace
	began    termStart
	recalled bool // the learner has the ledger's history
	hasWaits bool // and the waits have it too
	recalls  int

	// prospect is the latest forecast. It is informed once it rests on arrivals.
	prospect          *forecast.Prospect
	informed          bool
	fitting, outdated bool
	fittedAt          cluster.Millis
	// Arrivals and departures in this term: all of them, and those that the prospect rests on.
	observed, fittedOn int
}

func (t *term) learns() bool { return t.options.Policy == nil }

// learn starts whatever background work is due.
func (t *term) learn() {
	const refitEvery = 10 * cluster.Minute
	l := &t.learning
	l.pace.noteBatch(len(t.batch.entries))
	if !l.recalled || t.ctx.Err() != nil {
		return
	}
	if !l.fitting && (l.outdated || t.now-l.fittedAt >= refitEvery || l.observed > 2*l.fittedOn) {
		t.refit()
	}
	if t.learns() && !t.policy.pinned && !l.Running {
		if training := t.learner.Due(t.now, t.real.Engine); training != nil {
			t.train(training)
		}
	}
}

func (t *term) refit() {
	l, fit := &t.learning, t.learner.Prospect(t.now)
	l.fitting, l.outdated, l.fittedAt, l.fittedOn = true, false, t.now, l.observed
	informed := l.observed > 0
	t.aside(func() func() {
		prospect := fit()
		return func() { l.prospect, l.informed, l.fitting = prospect, informed, false }
	})
}

// train runs on all cores but one, which is left to the decisions.
func (t *term) train(training *auto.Training) {
	t.learning.Running, training.Pace = true, t.learning.pace.do
	t.aside(func() func() {
		outcome := training.Run(t.ctx, max(runtime.GOMAXPROCS(0)-1, 1))
		return func() { t.finishTraining(outcome) }
	})
}

func (t *term) finishTraining(o auto.Outcome) {
	l := &t.learning
	if t.policy.pinned && o.Rule != nil {
		o.Rule, o.Why = nil, "a version was pinned meanwhile"
	}
	if o.Err == nil && o.Rule != nil {
		origin := learned
		if o.Planned {
			origin = planned
		}
		o.Err = t.adopt(t.fileOf(o.Rule), origin, o.Why)
	}
	l.Running, l.LastAt, l.LastOutcome = false, timeOf(t.now), o.Why
	switch {
	case o.Err != nil:
		l.Failed++
		o.Rule, l.LastOutcome = nil, "training failed, and the live policy stays: "+o.Err.Error()
		t.log.Error("training failed; the live policy stays", "error", o.Err)
	case o.Rule == nil:
		l.Discarded++
		t.log.Debug("training found nothing better", "why", o.Why)
	default:
		l.Adopted++
	}
	t.learner.Finish(t.now, o)
}

// Retrain starts a training now, unless one is under way.
func (s *Service) Retrain(ctx context.Context) error {
	return tell(ctx, s, func(t *term) error {
		switch {
		case !t.learns():
			return failure(Conflict, "the service runs a fixed policy; start it with --policy auto to have it learn")
		case t.policy.pinned:
			return failure(Conflict, "version %d is pinned; remove the pin first", t.policy.Version)
		case t.learning.Running:
			return nil
		}
		training := t.learner.Force(t.now, t.real.Engine)
		if training == nil {
			return failure(Conflict, "too few requests have been seen to train on; import a trace for a head start")
		}
		t.train(training)
		return nil
	})
}
