package slurm

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/admission/adapter/slurm/commands"
	"github.com/usher/usher/internal/admission/adapter/slurm/factors"
	"github.com/usher/usher/internal/admission/adapter/slurm/model"
	"github.com/usher/usher/internal/admission/live/service"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/fault"
)

// A controller belongs to the goroutine that runs the cycles, but for the fields that say otherwise.
type controller struct {
	Options
	log    *slog.Logger
	shadow bool
	slurm  *commands.Client
	claim  *factors.Claim // nil in shadow mode
	pace   pace

	site *model.Site
	// These are tables, as last read. They are empty where there is no accounting.
	qos, shares string
	limit       int64 // the cap in force
	learner
	status view.Slurm

	follower *follower
	// published is what the service's callers are told, from their own goroutines.
	published atomic.Pointer[publication]
}

func newController(options Options) *controller {
	return &controller{
		Options: options, log: options.Server.Service.Logger, shadow: options.Server.Service.Shadow, slurm: &commands.Client{},
		pace: pace{writesPerSecond: options.WritesPerSecond}, site: &model.Site{}, limit: -1, follower: &follower{},
		learner: learner{order: model.Prior(), ranking: model.NewRanking(model.Prior(), 0), chores: make(chan func(), 1)},
	}
}

// drive runs cycles until ctx ends, or until an admin must act.
func (c *controller) drive(ctx context.Context, s *service.Service) error {
	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	c.inBackground = background.Go
	for !s.Leading() {
		if !sleep(ctx, 20*time.Millisecond) {
			return nil
		}
	}
	c.recall(ctx, s)
	for {
		began := time.Now()
		q, err := c.cycle(ctx, s)
		var wait time.Duration
		switch {
		case errors.Is(err, commands.ErrDenied):
			return fault.Usage(err.Error(), grantFix(userName())+orShadow)
		case fault.IsInput(err) || ctx.Err() != nil:
			return err
		case err != nil:
			wait = c.pace.failed(c.log, err)
		default:
			wait = c.pace.succeeded(c.log, time.Since(began))
			c.status.Cycles++
			c.studyIfDue(ctx, q)
		}
		c.publish(q)
		for over := time.After(wait); over != nil; {
			select {
			case chore := <-c.chores:
				chore()
				c.publish(nil)
			case <-over:
				over = nil
			case <-ctx.Done():
				return nil
			}
		}
	}
}

// cycle returns the queue if it could be read.
func (c *controller) cycle(ctx context.Context, s *service.Service) (*queueView, error) {
	// A controller that has been away may have come back with other settings.
	wasAway, cycles := c.pace.trouble != "", c.status.Cycles
	if wasAway || cycles%settingsEvery == settingsEvery-1 {
		if err := c.readSettings(ctx); err != nil {
			return nil, err
		}
	}
	if wasAway || cycles%nodesEvery == nodesEvery-1 {
		if err := c.readNodes(ctx); err != nil {
			return nil, err
		}
	}
	q, err := c.readQueue(ctx)
	if err != nil {
		return nil, err
	}
	c.memory.Observe(q.at, q.jobs, q.requests)
	c.followWaiting(q)
	if !c.shadow {
		err = c.steer(ctx, q)
	}
	c.publish(q)
	return q, errors.Join(err, c.follower.follow(ctx, s, q))
}
