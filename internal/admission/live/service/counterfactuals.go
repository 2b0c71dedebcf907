package service

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/live/counterfactual"
	"github.com/usher/usher/internal/admission/live/history"
	"github.com/usher/usher/internal/admission/live/requests"
)

// assembleCounterfactuals makes those beside the real scheduler, and returns all the schedulers, the real one first.
func (l *leader) assembleCounterfactuals(inCharge *scheduler.Scheduler, imagined scheduler.Config) []*scheduler.Scheduler {
	o := l.options
	guesses := o.Seed.Named("guesses")
	config := counterfactual.Config{
		Journal: l.journal, Timers: &l.timers, Real: inCharge.Fleet(), Shadow: o.Shadow, Listener: counterfactualEvents{l},
		GuessLifetime: func(e *requests.Entry, ranFor cluster.Millis) cluster.Millis {
			// Seeded by the request, it is the same in both counterfactuals, and a restart repeats no earlier draws.
			random := guesses.Child(int(e.Position)).Random()
			return min(l.guesser.Lifetime(e.Asked, e.ExpiresAfter, ranFor, l.trainer.Lifetimes(), random), ranFor+o.Retention)
		},
	}
	l.counterfactual = counterfactual.New(config, imagined)
	l.counterfactuals = []*counterfactual.Counterfactual{l.counterfactual}
	if o.Steerer != nil { // it makes its own comparison, so this one is told of nothing
		l.counterfactuals = nil
		return []*scheduler.Scheduler{inCharge}
	}
	if o.Mirror != nil { // there the other scheduler places, so no gain is due to usher's placement
		return []*scheduler.Scheduler{inCharge, l.counterfactual.Scheduler}
	}
	config.PlacementOnly, config.Listener = true, placementOnlyEvents{l.hours}
	placed := counterfactual.New(config, scheduler.Config{
		Cluster: imagined.Cluster, Policy: policy.AdmitAll{}, Discipline: queue.EASY, Predictor: imagined.Predictor,
	})
	l.counterfactuals, l.placementOnly, l.hours.Splits = append(l.counterfactuals, placed), placed.Scheduler, true
	return []*scheduler.Scheduler{inCharge, l.counterfactual.Scheduler, placed.Scheduler}
}

// catchUp lets the counterfactuals' queues move, once the real one has.
func (l *leader) catchUp() {
	for _, f := range l.counterfactuals {
		f.CatchUp()
	}
}

// counterfactualEvents is a leader as the listener to its counterfactual.
type counterfactualEvents struct{ *leader }

func (l counterfactualEvents) Notify(event *scheduler.Event) {
	if !l.options.Shadow {
		l.hours.Count(history.AdmitAll, event)
		return
	}
	l.hours.Count(history.Policy, event)
	countWait(l.shadowWaits, event)
}

type placementOnlyEvents struct{ hours *history.Hours }

func (p placementOnlyEvents) Notify(event *scheduler.Event) {
	p.hours.Count(history.PlacementOnly, event)
}

// countReported counts an order whose real outcome the caller has stated. Shadow mode needs that of nearly all.
func (l *leader) countReported(e *requests.Entry) {
	if l.options.Shadow {
		l.hours.CountReported(e.Asked, e.Arrival)
	}
}
