package service

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/formats/policyfile"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
)

const twoNodes = `
nodes:
  - {name: node, count: 2, capacity: {cpu: 8, memory: 16}}
types:
  - {name: cheap, demand: {cpu: 2, memory: 2}, price_per_hour: 1}
  - {name: dear, demand: {cpu: 4, memory: 4}, price_per_hour: 10}
`

// monday is 2026-01-05 00:00 UTC.
const monday = cluster.Millis(1_767_571_200_000)

// A rig is a service on a SQLite ledger, with a clock that the test moves.
type rig struct {
	*Service
	t       *testing.T
	ctx     context.Context
	dir     string
	options Options
	clock   atomic.Int64
	stop    func()
}

func scenarioOf(t *testing.T, yaml string) *workload.Scenario {
	t.Helper()
	s, err := config.Parse("cluster.yaml", []byte(yaml))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func fixed(s *workload.Scenario, rule policy.Rule) *policyfile.File {
	return &policyfile.File{Training: policyfile.Training{Method: "auto"}, Scenario: s, Rule: rule}
}

// keepHalf refuses the cheap type of twoNodes once it would leave under half the cluster free.
func keepHalf() *policy.Reserve {
	return &policy.Reserve{Prices: []float64{1, 0}, StayHours: 1, MaxFreeShare: 1, Tiers: []policy.Tier{{Keep: policy.Keep{FreeShare: 0.5}}, {FromWorth: 1}}}
}

func start(t *testing.T, options Options) *rig {
	t.Helper()
	r := &rig{t: t, ctx: t.Context(), dir: t.TempDir(), options: options}
	r.clock.Store(int64(monday))
	if err := r.run(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.stop() })
	return r
}

func startFixed(t *testing.T, yaml string, rule policy.Rule) *rig {
	t.Helper()
	s := scenarioOf(t, yaml)
	return start(t, Options{Scenario: s, Policy: fixed(s, rule)})
}

func (r *rig) run() error {
	r.t.Helper()
	store := must(ledger.OpenFolder(r.ctx, r.dir))
	r.options.Store, r.options.Now = store, func() cluster.Millis { return cluster.Millis(r.clock.Load()) }
	r.options.Logger = slog.New(slog.NewTextHandler(r.t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	service := must(New(r.options))
	ctx, cancel := context.WithCancel(r.ctx)
	var err error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		err = service.Run(ctx)
	}()
	r.Service, r.stop = service, func() {
		cancel()
		<-ended
		_ = store.Close()
	}
	for deadline := time.Now().Add(time.Minute); !service.Leading(); {
		select {
		case <-ended:
			r.stop()
			return err
		case <-time.After(time.Millisecond):
			if time.Now().After(deadline) {
				return errors.New("the service never came to lead")
			}
		}
	}
	return nil
}

func (r *rig) restart() {
	r.t.Helper()
	r.stop()
	if err := r.run(); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) pass(span cluster.Millis) { r.clock.Add(int64(span)) }

// expect submits an order, and checks its status.
func (r *rig) expect(id string, o catalog.Order, want ledger.Status) view.Request {
	r.t.Helper()
	got := must(r.Submit(r.ctx, id, o))
	if got.Status != want {
		r.t.Fatalf("%s is %s (%v), want %s", id, got.Status, got.Reasons, want)
	}
	return got
}

func (r *rig) statusOf(id string) ledger.Status { return must(r.Request(r.ctx, id, 0)).Status }

func (r *rig) eventually(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatal("never saw " + what)
		}
	}
}

// inOneBatch holds the loop up until each of the calls has queued, in order.
func (r *rig) inOneBatch(calls ...func()) {
	var callers sync.WaitGroup
	must(0, tell(r.ctx, r.Service, func(*leader) error {
		for i, call := range calls {
			callers.Go(call)
			for len(r.calls) <= i {
				time.Sleep(50 * time.Microsecond)
			}
		}
		return nil
	}))
	callers.Wait()
}

func (r *rig) crash() {
	wantKind(r.t, failure.Unavailable, tell(r.ctx, r.Service, func(l *leader) error {
		for _, e := range l.book.All() {
			l.book.Release(e)
		}
		l.journal.Fail(errors.New("the test pulled the plug"))
		return nil
	}))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func wantKind(t *testing.T, want failure.Kind, err error) {
	t.Helper()
	if failed, ok := errors.AsType[*failure.Error](err); !ok || failed.Kind != want {
		t.Fatalf("got %v, want an error of kind %d", err, want)
	}
}

func cpu(cores cluster.Amount) ledger.Amounts { return ledger.Amounts{"cpu": cores * cluster.Unit} }

func orderOf(resources []string, r *cluster.Request) catalog.Order {
	o := catalog.Order{
		Type: r.Type.Text, Selector: r.Selector.String(), Demand: ledger.Amounts{}, PricePerHour: &r.PricePerHour, Count: r.Count,
		DeclaredLifetime: r.DeclaredLifetime, Patience: r.Patience, Evictable: &r.Evictable,
	}
	if r.Customer != nil {
		o.Customer = r.Customer.Text
	}
	for j, name := range resources {
		o.Demand[name] = r.Demand[j]
	}
	return o
}
