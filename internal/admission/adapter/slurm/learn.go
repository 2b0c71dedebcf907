package slurm

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/usher/usher/internal/admission/adapter/slurm/commands"
	"github.com/usher/usher/internal/admission/adapter/slurm/model"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/order"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/live/api"
	"github.com/usher/usher/internal/admission/live/service"
	"github.com/usher/usher/internal/admission/live/view"
)

// restPerStudy keeps the simulations to about a tenth of a core, on a login node that others share.
const restPerStudy = 9

// A learner is the part of a controller that learns. Its long work runs in the background, and hands back chores.
type learner struct {
	memory  model.Memory
	order   order.Order
	ranking *model.Ranking

	inBackground func(func())
	chores       chan func()
	studying     bool
	restsUntil   time.Time
	lastStudy    time.Time // when it ended
	// These are the memory's count of ends at the last study, and how many of those ends have paid for a round of tuning.
	studiedAt, tunedOn int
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
			err := c.recallOnce(ctx, s, site, now)
			if err == nil {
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

func (c *controller) recallOnce(ctx context.Context, s *service.Service, site *model.Site, now cluster.Millis) error {
	whole, public, err := historyRights(ctx, site.Config)
	if err != nil {
		return err
	}
	if !whole {
		c.log.Warn("PrivateData in slurmdbd.conf hides other users' past jobs, so usher learns only from the jobs that end from now on",
			"fix", grantFix(userName()))
		return nil
	}
	history, err := readHistory(ctx, now)
	if err != nil {
		return err
	}
	if public || c.Server.Tokens != (api.Tokens{}) {
		// Only a new ledger takes a history, for its forecast and its estimates. One that has its own refuses it.
		_, _ = s.Import(ctx, traceOf(site, history))
	} else {
		c.log.Info("the accounting history may be private and there is no token, so usher learns from it but keeps it out of the ledger")
	}
	c.hand(ctx, func() {
		c.memory.Recall(site, history)
		c.log.Info("read the accounting history", "jobs", len(history))
	})
	return nil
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

// A round of tuning is due when a sixth of the history is new, within these bounds. More rounds would only learn the same
// jobs by heart. A long history that is read at the start pays for one round after another.
const fewestJobsPerRound, mostJobsPerRound = 150, 1500

// studyIfDue renews the prediction once more jobs have ended, and tunes the order first if that is due.
func (c *controller) studyIfDue(ctx context.Context, q *queueView) {
	learned, untuned := c.memory.Learned, c.memory.Learned-c.tunedOn
	// The first prediction does not wait for a round.
	tunes := c.status.Prediction != nil && untuned >= min(max(c.memory.Ended()/6, fewestJobsPerRound), mostJobsPerRound)
	if c.studying || time.Now().Before(c.restsUntil) || c.memory.Ended() < model.LeastStudied || learned == c.studiedAt && !tunes {
		return
	}
	const fewEndsEvery = 30 * time.Second // since they change little
	if !tunes && learned-c.studiedAt < c.memory.Ended()/20 && time.Since(c.lastStudy) < fewEndsEvery {
		return
	}
	history, tuned := c.memory.History(q.at, q.jobs), c.order
	settings := model.Settings{Cap: c.limit, Interval: cluster.Millis(c.pace.base.Milliseconds()), Seed: c.Server.Service.Seed}
	c.studying = true
	c.inBackground(func() {
		began := time.Now()
		var prediction *view.SlurmPrediction
		if study := model.NewStudy(q.site, history, settings); study != nil {
			if tunes {
				tuned = study.Tune(ctx, tuned)
			}
			tuned, prediction = study.Predict(ctx, tuned)
			prediction.To = view.Time(q.at)
		}
		c.hand(ctx, func() {
			c.studying, c.studiedAt, c.restsUntil = false, learned, time.Now().Add(restPerStudy*time.Since(began))
			c.lastStudy = time.Now()
			if tunes {
				c.tunedOn += min(untuned, mostJobsPerRound)
			}
			if prediction != nil {
				c.adopt(tuned, prediction)
			}
		})
	})
}

// adopt puts a study's outcome in force.
func (c *controller) adopt(tuned order.Order, p *view.SlurmPrediction) {
	log, standsAside := c.log.With("jobs", p.Jobs, "predicted_slowdown_change_share", p.SlowdownChange), model.StandsAside(p, c.status.StandsAside)
	if tuned.Rollouts > c.order.Rollouts {
		log.Info("tuned the order", "exponents", tuned.Reservation, "due_factor", tuned.DueFactor, "rollouts", tuned.Rollouts)
	}
	if standsAside != c.status.StandsAside {
		log.Info("usher sets factors only while they are not predicted to do harm", "stands_aside", standsAside)
	}
	c.order = tuned
	c.ranking.Adopt(tuned, p.Jobs)
	c.status.Prediction, c.status.StandsAside = p, standsAside
}
