package auto

import (
	"context"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/order"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/learn/forecast"
	"github.com/usher/usher/internal/admission/learn/tuning"
)

// Serving tells the learner, before anything else, which discipline serves the queue. Where that goes by a learned
// order, no refusal would help, so the loop tunes the order and admits all. usual is how the cluster is served
// without usher, or nil for EASY.
func (l *Learner) Serving(d, usual queue.Discipline) {
	if d == nil || !d.Rules().Predicts {
		return
	}
	l.tuner = tuning.New(tuning.Config{Discipline: d, Usual: usual, Placement: l.placement, Seed: l.seed.Named("order")})
	l.SetLive(l.Untrained())
}

// TunesOrder reports whether the loop tunes the queue's order, and not admission.
func (l *Learner) TunesOrder() bool { return l.tuner != nil }

// Untrained returns the rule that decides until something has been learned.
func (l *Learner) Untrained() policy.Rule {
	admitAll := policy.AdmitAll{Placement: l.placement}
	if l.TunesOrder() {
		return &policy.Ordered{AdmitAll: admitAll, Order: order.Prior()}
	}
	return &admitAll
}

func (l *Learner) liveOrder() order.Order {
	if ordered, is := l.Live().(*policy.Ordered); is {
		return ordered.Order
	}
	return order.Prior()
}

// recallJobs gives the tuner the requests that have ended. Those that still run or wait come as events.
func (l *Learner) recallJobs(past forecast.Past) {
	var jobs []tuning.Job
	for _, a := range past.Arrivals {
		if a.Fate == forecast.Ended || a.Fate == forecast.Outlasted {
			jobs = append(jobs, tuning.Job{
				Request: a.Request, Arrival: a.At, Start: a.At, End: a.At + a.Lifetime, Interrupted: a.Fate == forecast.Outlasted,
			})
		}
	}
	l.tuner.Recall(jobs)
}

// beginRound goes on from where the last round ended, unless another rule has been put in charge since.
func (l *Learner) beginRound(now cluster.Millis, s *scheduler.Scheduler, cause string) *Training {
	spec, _ := s.Fleet().OpenNodes()
	if spec.Nodes() == 0 {
		return nil
	}
	spec.Site = s.Site(now)
	if l.replaced {
		l.replaced, l.tuned = false, l.liveOrder()
	}
	l.underWay = true
	return &Training{cause: cause, placement: l.placement, liveOrder: l.liveOrder(), round: l.tuner.Begin(now, l.tuned, spec, s.Predictor())}
}

// tuneOrder puts a new order in charge only once the small steps of the tuning add up to a difference.
func (t *Training) tuneOrder(ctx context.Context, workers int) Outcome {
	t.round.Pace = t.Pace
	result := t.round.Run(ctx, workers)
	outcome := Outcome{Why: t.cause + "; " + result.Why + ".", round: result}
	if tuning.Differ(result.Order, t.liveOrder) {
		outcome.Rule = &policy.Ordered{AdmitAll: policy.AdmitAll{Placement: t.placement}, Order: result.Order}
		outcome.plan = fixed(outcome.Rule)
	}
	return outcome
}
