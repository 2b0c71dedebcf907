// Package demo feeds a service generated traffic on a fast clock, so that the dashboard can be
// tried without a cluster. It is a caller like any other: the service decides, forecasts and learns.
package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/numeric"
)

const (
	// The clock moves in steps, and the calls of one step are sent together, to share commits.
	step = 10 * cluster.Minute
	// The clock starts that far in the past, and runs flat out until it has made it up.
	headStart = 54 * cluster.Hour
	// After that a step takes this long.
	stepPause = 600 * time.Millisecond

	pollPause  = 10 * time.Millisecond
	maxCallers = 128
)

//go:embed cloud.yaml
var cloud []byte

// Demo is the traffic and the clock of one run.
type Demo struct {
	scenario *workload.Scenario
	seed     numeric.Seed
	start    cluster.Millis
	now      atomic.Int64

	mutex   sync.Mutex
	leaving map[cluster.Millis][]string // the ids of admitted requests, by the step at which they end
	waiting map[string]cluster.Millis   // by id, how long each will run once it starts
}

// New returns a demo of the scenario's types, or of a built-in cloud if it is nil.
func New(scenario *workload.Scenario, seed numeric.Seed) *Demo {
	if scenario == nil {
		var err error
		if scenario, err = config.Parse("cloud.yaml", cloud); err != nil {
			panic(err) // it is embedded, and the tests read it
		}
	}
	start := cluster.Millis(time.Now().Truncate(time.Hour).UnixMilli()) - headStart
	d := &Demo{
		scenario: scenario, seed: seed.Named("demo"), start: start,
		leaving: map[cluster.Millis][]string{}, waiting: map[string]cluster.Millis{},
	}
	d.now.Store(int64(start))
	return d
}

// Scenario returns the cluster and the types to start the service with.
func (d *Demo) Scenario() *workload.Scenario { return d.scenario }

// Now is the clock to start the service with.
func (d *Demo) Now() cluster.Millis { return cluster.Millis(d.now.Load()) }

// Service is what the demo calls, as any client would.
type Service interface {
	Submit(ctx context.Context, id string, order catalog.Order) (view.Request, error)
	Request(ctx context.Context, id string, wait time.Duration) (view.Request, error)
	Release(ctx context.Context, id string) (view.Request, error)
	Announce(ctx context.Context, event view.Event) (view.Event, error)
	Events(ctx context.Context) ([]view.Event, error)
	Status(ctx context.Context) (view.Status, error)
}

// Run sends traffic to a service with an empty ledger until ctx ends, and then returns nil.
func (d *Demo) Run(ctx context.Context, s Service) error {
	if load, _ := d.scenario.LoadFactor(); load == 0 {
		return fault.Usage("the demo has no traffic to generate, since no type in the cluster file has arrivals",
			"give the types arrivals_per_hour and mean_lifetime, or leave out --cluster")
	}
	for ctx.Err() == nil {
		if err := d.playStep(ctx, s); err != nil && ctx.Err() == nil {
			return fmt.Errorf("the demo's traffic: %w", err)
		}
		if d.Now() >= d.start+headStart {
			pause(ctx, stepPause)
		}
		d.now.Add(int64(step))
	}
	return nil
}

func (d *Demo) playStep(ctx context.Context, s Service) error {
	if surge, due := d.surgeToAnnounce(); due {
		if _, err := insist(ctx, func() (view.Event, error) { return s.Announce(ctx, surge) }); err != nil {
			return err
		}
	}
	events, err := insist(ctx, func() ([]view.Event, error) { return s.Events(ctx) })
	if err != nil {
		return err
	}
	if err := d.askAfterWaiting(ctx, s); err != nil {
		return err
	}
	if err := d.arrive(ctx, s, events); err != nil {
		return err
	}
	if err := d.depart(ctx, s); err != nil {
		return err
	}
	return awaitTraining(ctx, s)
}

func (d *Demo) arrive(ctx context.Context, s Service, events []view.Event) error {
	now := d.Now()
	var callers errgroup.Group
	callers.SetLimit(maxCallers)
	for i, arrival := range d.arrivals(events) {
		callers.Go(func() error {
			id := fmt.Sprintf("demo-%d-%d", now/step, i)
			order := catalog.Order{
				Type: arrival.Request.Type.Text, Customer: d.customerOf(arrival), DeclaredLifetime: arrival.Request.DeclaredLifetime,
			}
			request, err := insist(ctx, func() (view.Request, error) { return s.Submit(ctx, id, order) })
			// Rounding down from a random point of the step keeps the mean lifetime.
			d.note(id, request.Status, (arrival.At+arrival.Lifetime)/step*step)
			return err
		})
	}
	return callers.Wait()
}

// askAfterWaiting finds out which of the waiting requests have started, or have run out of patience.
func (d *Demo) askAfterWaiting(ctx context.Context, s Service) error {
	var callers errgroup.Group
	callers.SetLimit(maxCallers)
	for id, lifetime := range maps.Clone(d.waiting) {
		callers.Go(func() error {
			request, err := insist(ctx, func() (view.Request, error) { return s.Request(ctx, id, 0) })
			d.note(id, request.Status, lifetime)
			return unlessForgotten(err)
		})
	}
	return callers.Wait()
}

// note takes in a request's status. Its lifetime counts from its start.
func (d *Demo) note(id string, status ledger.Status, lifetime cluster.Millis) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	delete(d.waiting, id)
	switch end := d.Now() + lifetime; status {
	case ledger.Waiting:
		d.waiting[id] = lifetime
	case ledger.Admitted:
		d.leaving[end] = append(d.leaving[end], id)
	default:
	}
}

func (d *Demo) depart(ctx context.Context, s Service) error {
	var callers errgroup.Group
	callers.SetLimit(maxCallers)
	for _, id := range d.leaving[d.Now()] {
		callers.Go(func() error {
			_, err := insist(ctx, func() (view.Request, error) { return s.Release(ctx, id) })
			return unlessForgotten(err)
		})
	}
	delete(d.leaving, d.Now())
	return callers.Wait()
}

// unlessForgotten allows for a request that a user has released, long enough ago for the service to forget it.
func unlessForgotten(err error) error {
	if failure.Is(err, failure.NotFound) {
		return nil
	}
	return err
}

// awaitTraining holds the clock while the service trains. That takes moments in real life,
// and would take hours on this clock.
func awaitTraining(ctx context.Context, s Service) error {
	for {
		status, err := insist(ctx, func() (view.Status, error) { return s.Status(ctx) })
		if err != nil || !status.Training.Running {
			return err
		}
		pause(ctx, pollPause)
	}
}

// insist repeats a call for as long as the service is unavailable.
func insist[T any](ctx context.Context, call func() (T, error)) (T, error) {
	for {
		result, err := call()
		if !failure.Is(err, failure.Unavailable) || ctx.Err() != nil {
			return result, errors.Join(err, ctx.Err())
		}
		pause(ctx, 5*pollPause)
	}
}

func pause(ctx context.Context, span time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(span):
	}
}
