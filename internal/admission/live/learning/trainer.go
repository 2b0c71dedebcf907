// Package learning runs the learner beside the service's loop: it recalls the history, refits the forecast and
// retrains, each on another goroutine, and hands the results back to the loop.
package learning

import (
	"context"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lifetime"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/learn/auto"
	"github.com/usher/usher/internal/admission/learn/forecast"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/history"
	"github.com/usher/usher/internal/admission/live/journal"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/versions"
	"github.com/usher/usher/internal/admission/live/view"
)

// Config is what a Trainer works with.
type Config struct {
	Store     *ledger.Store
	Catalog   *catalog.Catalog
	Journal   *journal.Journal
	Learner   *auto.Learner
	Predictor *lifetime.Predictor
	Versions  *versions.Versions
	// Real is the scheduler whose present the trainings start from.
	Real *scheduler.Scheduler
	Log  *slog.Logger
}

// Trainer starts the work that is due. Only the loop may call its methods.
type Trainer struct {
	Config
	Status view.Training
	// Chores has what background work leaves for the loop to do.
	Chores chan func()

	ctx        context.Context
	background sync.WaitGroup
	pace       pace
	recalled   bool // the learner has the ledger's history
	recalls    int

	// prospect is the latest forecast. It is informed once it rests on arrivals.
	prospect          *forecast.Prospect
	informed          bool
	fitting, outdated bool
	fittedAt          cluster.Millis
	// Arrivals and departures under this leader: all of them, and those that the prospect rests on.
	observed, fittedOn int
	upToDate           chan struct{} // nil while nobody waits for that
}

// NewTrainer returns a trainer whose work ends with ctx.
func NewTrainer(ctx context.Context, c Config) *Trainer {
	return &Trainer{Config: c, Chores: make(chan func()), ctx: ctx, prospect: c.Learner.Prospect(c.Journal.Now)(), outdated: true}
}

// Wait returns once the context has ended, and all background work with it.
func (t *Trainer) Wait() { t.background.Wait() }

// aside runs work on another goroutine, and then what it returns on the loop.
func (t *Trainer) aside(work func() (then func())) {
	t.background.Go(func() {
		select {
		case t.Chores <- work():
		case <-t.ctx.Done():
		}
	})
}

// Observe counts an arrival or a departure towards the next fit of the forecast.
func (t *Trainer) Observe() { t.observed++ }

// Lifetimes returns what is known of them, even before any arrival.
func (t *Trainer) Lifetimes() *forecast.Lifetimes { return t.prospect.Lifetimes }

// Prospect returns the forecast, or nil until it rests on arrivals.
func (t *Trainer) Prospect() *forecast.Prospect {
	if !t.informed {
		return nil
	}
	return t.prospect
}

// Refit has the forecast fitted again soon.
func (t *Trainer) Refit() { t.outdated = true }

// UpToDate returns a channel that is closed once the forecast rests on all of the history.
func (t *Trainer) UpToDate() <-chan struct{} {
	if t.upToDate == nil {
		t.upToDate = make(chan struct{})
	}
	return t.upToDate
}

// Recall gives the learner the history from before a watershed, and then hands it to done.
// No training starts until then.
func (t *Trainer) Recall(began history.Watershed, done func(*history.Past)) {
	t.recalled = false
	t.recalls++
	number := t.recalls
	t.aside(func() func() {
		past, err := history.Recall(t.ctx, t.Store, t.Catalog, began)
		for err != nil {
			select {
			case <-t.ctx.Done():
				return func() {}
			case <-time.After(5 * time.Second):
				t.Log.Warn("reading the history failed; trying again", "error", err)
			}
			past, err = history.Recall(t.ctx, t.Store, t.Catalog, began)
		}
		trusted := past.Demand.CorrectDeclarations()
		return func() {
			if number != t.recalls {
				return // an import came meanwhile
			}
			t.Learner.Recall(t.Journal.Now, past.Demand)
			t.Predictor.Adopt(trusted)
			t.recalled, t.outdated = true, true
			t.observed += len(past.Demand.Arrivals)
			done(past)
		}
	})
}

// StartDue starts whatever background work is due.
func (t *Trainer) StartDue() {
	const refitEvery = 10 * cluster.Minute
	_, written := t.Journal.Rows()
	t.pace.noteBatch(written)
	if !t.recalled || t.ctx.Err() != nil {
		return
	}
	if t.upToDate != nil && !t.fitting && !t.outdated {
		close(t.upToDate)
		t.upToDate = nil
	}
	now := t.Journal.Now
	if !t.fitting && (t.outdated || now-t.fittedAt >= refitEvery || t.observed > 2*t.fittedOn) {
		t.refit(now)
	}
	if t.Versions.Fixed == nil && !t.Versions.Live.Pinned && !t.Status.Running {
		if training := t.Learner.Due(now, t.Real); training != nil {
			t.train(training)
		}
	}
}

func (t *Trainer) refit(now cluster.Millis) {
	fit, informed := t.Learner.Prospect(now), t.observed > 0
	t.fitting, t.outdated, t.fittedAt, t.fittedOn = true, false, now, t.observed
	t.aside(func() func() {
		prospect := fit()
		return func() { t.prospect, t.informed, t.fitting = prospect, informed, false }
	})
}

// Retrain starts a training now, unless one is under way.
func (t *Trainer) Retrain() error {
	switch {
	case t.Versions.Fixed != nil:
		return failure.New(failure.Conflict, "the service runs a fixed policy; start it with --policy auto to have it learn")
	case t.Versions.Live.Pinned:
		return failure.New(failure.Conflict, "version %d is pinned; remove the pin first", t.Journal.Version)
	case t.Status.Running:
		return nil
	}
	training := t.Learner.Force(t.Journal.Now, t.Real)
	if training == nil {
		return failure.New(failure.Conflict, "too few requests have been seen to train on; import a trace for a head start")
	}
	t.train(training)
	return nil
}

// train runs on all cores but one, which is left to the decisions.
func (t *Trainer) train(training *auto.Training) {
	t.Status.Running, training.Pace = true, t.pace.do
	t.aside(func() func() {
		outcome := training.Run(t.ctx, max(runtime.GOMAXPROCS(0)-1, 1))
		return func() { t.Finish(outcome) }
	})
}

// Finish puts the rule that a training has found in charge, if it has found one.
func (t *Trainer) Finish(o auto.Outcome) {
	if t.Versions.Live.Pinned && o.Rule != nil {
		o.Rule, o.Why = nil, "a version was pinned meanwhile"
	}
	if o.Err == nil && o.Rule != nil {
		origin := versions.Learned
		if o.Planned {
			origin = versions.Planned
		}
		o.Err = t.Versions.Adopt(o.Rule, origin, o.Why)
	}
	status := &t.Status
	status.Running, status.LastAt, status.LastOutcome = false, view.Time(t.Journal.Now), o.Why
	switch {
	case o.Err != nil:
		status.Failed++
		o.Rule, status.LastOutcome = nil, "training failed, and the live policy stays: "+o.Err.Error()
		t.Log.Error("training failed; the live policy stays", "error", o.Err)
	case o.Rule == nil:
		status.Discarded++
		t.Log.Debug("training found nothing better", "why", o.Why)
	default:
		status.Adopted++
	}
	t.Learner.Finish(t.Journal.Now, o)
}
