// Package slurm runs usher beside a Slurm controller. It mirrors the cluster into the live service, and orders the queue by
// setting the site factors of pending jobs. Slurm alone starts jobs.
//
// One goroutine makes every call to Slurm, in cycles: it reads the queue, brings the service up to date, and writes the
// factors that have changed. Another simulates the recent history, to tune the order and to predict its effect.
package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/usher/usher/internal/admission/adapter/slurm/commands"
	"github.com/usher/usher/internal/admission/adapter/slurm/factors"
	"github.com/usher/usher/internal/admission/adapter/slurm/model"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/policyfile"
	"github.com/usher/usher/internal/admission/live/api"
	"github.com/usher/usher/internal/admission/live/service"
	"github.com/usher/usher/internal/fault"
)

// DefaultWritesPerSecond is the rate of updates that usher keeps under unless told.
const DefaultWritesPerSecond = 20

// Options says how to run.
type Options struct {
	// Server has all but the scenario and the policy.
	// The record of the factors is in its Folder, also where the ledger is in a database.
	Server api.Config
	// Cap and Interval are chosen from Slurm's settings where they are 0.
	Cap             int64
	Interval        time.Duration
	WritesPerSecond float64
}

// Run follows the cluster until ctx ends, and then removes its factors.
func Run(ctx context.Context, options Options) (err error) {
	if err := commands.Find(); err != nil {
		return err
	}
	c := newController(options)
	defer func() { err = errors.Join(err, c.leave(context.WithoutCancel(ctx))) }()
	err = c.standingBy(ctx, c.begin)
	if err != nil && errors.Is(err, ctx.Err()) {
		return nil
	}
	if err != nil {
		return err
	}
	config := c.Server
	config.Service, config.Driver, config.Ready = c.serviceOptions(), c.drive, c.follower.caughtUp.Load
	server, err := api.Open(ctx, config)
	if err != nil {
		return err
	}
	return server.Run(ctx)
}

// standingBy answers at the service's address, with 503, until work is done.
func (c *controller) standingBy(ctx context.Context, work func(context.Context) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var address string
	stood := make(chan error, 1)
	go func() {
		var err error
		address, err = api.StandBy(ctx, c.Server, func() bool { return false })
		stood <- err
		if fault.IsInput(err) {
			stop()
		}
	}()
	err := work(ctx)
	stop()
	standbyErr := <-stood
	if fault.IsInput(err) { // a second usher should hear that it is one, and not that its address is taken
		return err
	}
	c.Server.Listen = address
	return cmp.Or(standbyErr, err)
}

// begin reads the cluster for the first time. It waits for a controller that is away, and fails only where an admin must act.
func (c *controller) begin(ctx context.Context) error {
	for {
		err := c.readAll(ctx)
		if err == nil || fault.IsInput(err) || ctx.Err() != nil {
			return err
		}
		if !sleep(ctx, c.pace.failed(c.log, err)) {
			return ctx.Err()
		}
	}
}

func (c *controller) serviceOptions() service.Options {
	options := c.Server.Service
	options.Mirror, options.Steerer, options.OnlyWatches = c.follower, c, true
	options.Scenario = &workload.Scenario{Cluster: c.site.Spec(nil)}
	// The service decides nothing here, so it has no policy to learn.
	options.Policy, options.Baseline = &policyfile.File{Scenario: options.Scenario, Rule: policy.AdmitAll{}}, true
	options.Discipline = queue.Slowdown // which the estimates of starts begin from
	if c.shadow {
		options.Discipline = queue.EASY
	}
	return options
}

// leave removes the factors, and gives up the claim.
func (c *controller) leave(ctx context.Context) error {
	if c.claim == nil {
		return nil
	}
	hadFactors := c.claim.Len() > 0
	removed, err := removeAll(ctx, c.slurm, c.claim)
	if err == nil && hadFactors {
		c.log.Info("removed usher's site factors", "jobs", removed)
	}
	return errors.Join(err, c.claim.Release())
}

func removeAll(ctx context.Context, slurm *commands.Client, claim *factors.Claim) (int, error) {
	removed, err := claim.RemoveAll(ctx, slurm)
	if errors.Is(err, commands.ErrDenied) {
		return removed, fault.Usage(err.Error(), grantFix(userName()))
	}
	if err != nil {
		return removed, fmt.Errorf("%d jobs may still have usher's site factor, since %w; they will run all the same, "+
			"and `usher slurm reset` removes the factors once the controller takes the updates", claim.Len(), err)
	}
	return removed, nil
}

// Reset removes the factors that an usher has left, and returns how many jobs had one.
func Reset(ctx context.Context, folder string) (removed int, err error) {
	if err := commands.Find(); err != nil {
		return 0, err
	}
	slurm := &commands.Client{}
	config, err := slurm.Config(ctx)
	if err != nil {
		return 0, err
	}
	claim, err := factors.NewClaim(config, folder)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, claim.Release()) }()
	removed, err = removeAll(ctx, slurm, claim)
	if err != nil || config.Value("PriorityType") != "priority/multifactor" {
		return removed, err
	}
	jobs, err := slurm.Queue(ctx)
	if err != nil {
		return removed, err
	}
	shown, err := slurm.SiteFactors(ctx)
	if err != nil {
		return removed, err
	}
	limit, err := defaultCap(ctx, slurm, config)
	if others, _ := claim.OfAnotherUsher(jobs, shown, limit); others > 0 {
		return removed, fault.Usage(fmt.Sprintf("%d waiting jobs have site factors that seem to be an usher's, but %s does not record them, "+
			"so they were left as they are", others, folder), "give that usher's data folder as --data")
	}
	return removed, err
}

// defaultCap returns the cap of an usher that was given none.
func defaultCap(ctx context.Context, slurm *commands.Client, config commands.Config) (limit int64, err error) {
	c := &controller{log: slog.New(slog.DiscardHandler), shadow: true, slurm: slurm, site: &model.Site{Config: config}}
	if config.HasAccounting() {
		c.qos, err = slurm.QOS(ctx)
		if err != nil {
			return 0, err
		}
	}
	err = c.readNodes(ctx)
	return c.limit, err
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, span time.Duration) bool {
	select {
	case <-time.After(span):
		return true
	case <-ctx.Done():
		return false
	}
}
