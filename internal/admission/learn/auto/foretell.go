package auto

import (
	"context"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/learn/forecast"
)

// Foretell trains at once on the true demand in place of the forecast, and takes the result as live.
// It gives benchmarks the yardstick for the loop: the same tuner, with nothing left to estimate.
func (l *Learner) Foretell(ctx context.Context, now cluster.Millis, s *scheduler.Scheduler, truth *forecast.Truth, budget int) error {
	l.live = l.live.at(now)
	training := l.begin(now, s, "", budget)
	training.budget = budget
	outcome := training.tune(ctx, truth.Outlook(now, training.seed.Named("truth")), crew{size: 1})
	if outcome.plan != nil {
		outcome.Rule = outcome.plan[0].rule
	}
	l.Finish(now, outcome)
	l.notBefore = cluster.Forever // Due now only steps through the plan
	return ctx.Err()
}
