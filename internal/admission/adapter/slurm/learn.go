package slurm

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/usher/usher/internal/admission/adapter/slurm/commands"
	"github.com/usher/usher/internal/admission/adapter/slurm/model"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/live/service"
	"github.com/usher/usher/internal/admission/live/view"
)

// restPerStudy keeps the simulations to about a tenth of a core, on a login node that others share.
const restPerStudy = 9

// A learner is the part of a controller that learns. Its long work runs in the background, and hands back chores.
type learner struct {
	memory     model.Memory
	boost      model.Boost
	ranking    model.Ranking
	hasStudied bool

	inBackground func(func())
	chores       chan func()
	studying     bool
	restsUntil   time.Time
	lastStudy    time.Time // when it ended
	// These are the memory's count of ends at the last study, and at the last round of tuning that found nothing better.
	studiedAt, settledAt int
}

// hand has the cycles' goroutine do a chore.
func (l *learner) hand(ctx context.Context, chore func()) {
	select {
	case l.chores <- chore:
	case <-ctx.Done():
	}
}

// recall reads the accounting history in the background, so that a slow database holds up no cycle.
func (c *controller) recall(ctx context.Context, s *service.Service) {
	if !c.site.Config.HasAccounting() {
		c.log.Warn("Slurm keeps no accounting, so usher learns only from the jobs that end from now on")
		return
	}
	now, site := cluster.Millis(time.Now().UnixMilli()), c.site
	c.inBackground(func() {
		for retry := time.Minute; ; retry = min(2*retry, time.Hour) {
			history, err := readHistory(ctx, now)
			if err == nil {
				// Only a new ledger takes a history, for its forecast and its estimates. One that has its own refuses it.
				_, _ = s.Import(ctx, traceOf(site, history))
				c.hand(ctx, func() {
					c.memory.Recall(site, history)
					c.log.Info("read the accounting history", "jobs", len(history))
				})
				return
			}
			if ctx.Err() == nil {
				c.log.Warn("going on without the accounting history for now", "error", err)
			}
			if !sleep(ctx, retry) {
				return
			}
		}
	})
}

func traceOf(site *model.Site, history []commands.Job) *workload.Trace {
	trace, translator := &workload.Trace{Resources: model.Resources, Dated: true}, model.NewTranslator(site)
	for i := range history {
		j := &history[i]
		trace.Rows = append(trace.Rows, workload.Row{ID: j.ID, Arrival: j.Start, Lifetime: j.End - j.Start, Request: *translator.Request(j)})
	}
	slices.SortStableFunc(trace.Rows, func(a, b workload.Row) int { return cmp.Compare(a.Arrival, b.Arrival) })
	return trace
}

// studyIfDue renews the prediction once more jobs have ended. It tunes until that gains nothing, and again when a tenth
// of the history is new.
func (c *controller) studyIfDue(ctx context.Context, q *queueView) {
	learned := c.memory.Learned
	tunes := c.hasStudied && learned-c.settledAt > c.memory.Ended()/10
	if c.studying || time.Now().Before(c.restsUntil) || c.memory.Ended() < model.LeastStudied || learned == c.studiedAt && !tunes {
		return
	}
	const fewEndsEvery = 30 * time.Second // since they change little
	if !tunes && learned-c.studiedAt < c.memory.Ended()/20 && time.Since(c.lastStudy) < fewEndsEvery {
		return
	}
	history, boost := c.memory.History(q.at, q.jobs), c.boost
	settings := model.Settings{Cap: c.limit, Interval: cluster.Millis(c.pace.base.Milliseconds()), Seed: c.Server.Service.Seed}
	c.studying = true
	c.inBackground(func() {
		began, moved := time.Now(), false
		var ranking model.Ranking
		var prediction *view.SlurmPrediction
		if study := model.NewStudy(q.site, history, settings); study != nil {
			if tunes {
				boost, moved = study.Tune(ctx, boost)
			}
			ranking, prediction = study.Predict(ctx, boost)
			prediction.To = view.Time(q.at)
		}
		c.hand(ctx, func() {
			c.studying, c.studiedAt, c.restsUntil = false, learned, time.Now().Add(restPerStudy*time.Since(began))
			c.lastStudy = time.Now()
			if tunes && !moved {
				c.settledAt = learned
			}
			if prediction != nil {
				c.adopt(boost, ranking, prediction)
			}
		})
	})
}

// adopt puts a study's outcome in force.
func (c *controller) adopt(boost model.Boost, ranking model.Ranking, p *view.SlurmPrediction) {
	log, standsAside := c.log.With("jobs", p.Jobs, "predicted_slowdown_change_share", p.SlowdownChange), model.StandsAside(p, c.status.StandsAside)
	if boost != c.boost {
		log.Info("tuned the order", "exponents", boost.Reservation, "lead", boost.Lead, "due_factor", boost.DueFactor)
	}
	if standsAside != c.status.StandsAside {
		log.Info("usher sets factors only while they are not predicted to do harm", "stands_aside", standsAside)
	}
	c.boost, c.ranking, c.hasStudied = boost, ranking, true
	c.status.Prediction, c.status.StandsAside = p, standsAside
}
