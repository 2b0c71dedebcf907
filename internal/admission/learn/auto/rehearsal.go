package auto

import (
	"context"
	"runtime"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/scheduler"
)

// DefaultDelay is how long a training takes in trace time, unless the user says otherwise.
const DefaultDelay = cluster.Minute

// Rehearsal runs a Learner's loop in trace time, where every training takes the same delay.
// It is the backtest's Learner.
type Rehearsal struct {
	*Learner
	delay   cluster.Millis
	pending *Outcome
	readyAt cluster.Millis
}

// Rehearse hands the learner over to a backtest.
func (l *Learner) Rehearse(delay cluster.Millis) *Rehearsal {
	l.inTraceTime = true
	return &Rehearsal{Learner: l, delay: delay}
}

// Policy returns a fresh instance of the live policy.
func (r *Rehearsal) Policy() policy.Policy { return r.Live().New() }

// Retune turns the loop. It returns why the policy is new, or "" if it is not.
func (r *Rehearsal) Retune(ctx context.Context, now cluster.Millis, s *scheduler.Scheduler) (why string, err error) {
	if r.pending == nil {
		training := r.Due(now, s)
		if training == nil {
			return "", nil
		}
		outcome := training.Run(ctx, runtime.GOMAXPROCS(0))
		r.pending, r.readyAt = &outcome, now+r.delay
	}
	if now < r.readyAt {
		return "", nil
	}
	outcome := *r.pending
	r.pending = nil
	if r.Finish(r.readyAt, outcome); outcome.Rule == nil {
		return "", outcome.Err
	}
	return outcome.Why, nil
}
