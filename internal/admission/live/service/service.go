// Package service is the live loop: it decides on the scheduler, keeps every change in the ledger
// before it answers, and retrains in the background.
//
// One goroutine owns the state. It takes the calls that are waiting, carries them out in memory,
// commits them together, and only then answers. If a commit fails, memory is ahead of the ledger:
// the calls get Unavailable, and the state is dropped and read again.
package service

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/policyfile"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/history"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/mirror"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/numeric"
)

// Limits on what callers may send.
const (
	MaxQueuedCalls = 4096
	MaxPage        = 10_000
	MaxWait        = 5 * time.Minute
)

// Defaults of Options.
const (
	DefaultRemember  = cluster.Day
	DefaultRetention = 90 * cluster.Day
)

// Options says what to serve.
type Options struct {
	Scenario *workload.Scenario
	Store    *ledger.Store
	// Address is how other replicas reach this one.
	Address string

	// Policy is fixed. Without one the service learns, and places by Placement.
	Policy *policyfile.File
	// Baseline is true if Policy is only counted against the terms, and not held to them.
	Baseline  bool
	Placement place.Rule
	Seed      numeric.Seed
	// Discipline is the order in which waiting requests are served.
	Discipline queue.Discipline
	// Patience is that of a request that has none, of its own or from its type.
	Patience cluster.Millis
	// Shadow refuses nothing that fits, and records what the policy would have done.
	Shadow bool
	// EvictionNotice is how long an evicted request may go on running.
	EvictionNotice cluster.Millis

	// Mirror, if set, has the nodes. Scenario then gives only the resources, and nodes to measure shares by.
	Mirror mirror.Source
	// SeatsHeeded says that the Mirror runs a request on the nodes that the service gives it.
	SeatsHeeded bool
	// OnlyWatches says that the Mirror alone starts requests, as it does in shadow mode. Its adapter orders them by Consult.
	OnlyWatches bool
	// Steerer, which may be nil, adds what the Mirror's own scheduler says to the answers.
	Steerer mirror.Steerer

	// Once a request has ended, its id is known for Remember and its row is kept for Retention.
	Remember, Retention cluster.Millis

	// Demo says that the traffic and the clock are generated, so that nobody takes the figures for a real cluster's.
	Demo bool

	// TrustClock lets a start end live requests after a gap of over a week in the ledger.
	TrustClock bool

	// Reread, if set, puts in a copy of the options what the cluster file and the policy file now say.
	Reread func(*Options) error

	Now      func() cluster.Millis // nil for the wall clock
	Logger   *slog.Logger          // may be nil
	Observer Observer              // may be nil
}

// realSide returns the rule that is in charge of the cluster.
func (o *Options) realSide() history.Side {
	if o.Shadow {
		return history.AdmitAll
	}
	return history.Policy
}

// Observer is told what the loop does, after each commit. It must be quick.
type Observer interface {
	Decided(typeName, verdict string)
	Evicted(typeName string)
	Committed(calls int, took time.Duration, err error)
}

// Service is one replica. Its methods may be called from any goroutine.
type Service struct {
	options Options // as it was started; what a reload can change is in files
	files   atomic.Pointer[files]
	log     *slog.Logger
	clock   *clock
	calls   chan *call
	stopped chan struct{}
	leading atomic.Bool

	reloads chan *reload
	// swapping is held while a replica that does not lead may change its files, and while one takes the lead.
	swapping sync.Mutex
	rereadAt time.Time
}

// New returns a service that answers once Run has recovered the ledger.
func New(options Options) (*Service, error) {
	options.Retention = cmp.Or(options.Retention, max(DefaultRetention, options.Remember))
	options.Remember = cmp.Or(options.Remember, min(DefaultRemember, options.Retention))
	if options.Remember < 0 || options.Retention < options.Remember {
		return nil, fault.Usage("ids cannot be remembered for longer than requests are kept", "raise --retention or lower --remember")
	}
	log := cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	s := &Service{
		options: options, log: log, clock: newClock(options.Now, log),
		calls: make(chan *call, MaxQueuedCalls), stopped: make(chan struct{}), reloads: make(chan *reload),
	}
	s.files.Store(filesOf(&options))
	return s, nil
}

// Scenario returns the cluster file's contents.
func (s *Service) Scenario() *workload.Scenario { return s.files.Load().options.Scenario }

// catalog may be replaced by a reload before a call reaches the loop. There, it is the leader's.
func (s *Service) catalog() *catalog.Catalog { return s.files.Load().catalog }

// Mirrored reports whether the service follows another scheduler, which alone may then book and release.
func (s *Service) Mirrored() bool { return s.options.Mirror != nil }

// Leading reports whether this replica leads and has recovered.
func (s *Service) Leading() bool { return s.leading.Load() }

// Run leads whenever it can, until ctx ends. It fails only where an operator must act: the ledger does not fit
// the cluster file, or the clock is in doubt, or the ledger has lost data.
func (s *Service) Run(ctx context.Context) error {
	const retryEvery = 250 * time.Millisecond
	defer close(s.stopped)
	lastTrouble := ""
	for starting := true; ctx.Err() == nil; starting = false {
		led, err := s.lead(ctx)
		if errors.Is(err, ledger.ErrLost) && (led || !starting) {
			// Were the process to exit, its supervisor would start it again, perhaps on a new and empty ledger.
			s.log.Error("no longer deciding", "error", err)
			for ctx.Err() == nil {
				s.turnAway(ctx, time.Hour)
			}
			return err
		}
		if fault.IsInput(err) || errors.Is(err, ledger.ErrLost) {
			return err
		}
		if err != nil && ctx.Err() == nil && (led || err.Error() != lastTrouble) {
			if lastTrouble = err.Error(); errors.Is(err, ledger.ErrNotLeader) {
				s.log.Info("following another replica")
			} else {
				s.log.Error("the ledger is unavailable; trying again", "error", err)
			}
		}
		s.turnAway(ctx, retryEvery)
	}
	return nil
}

// lead leads for as long as it can, and reports whether that got as far as answering calls.
func (s *Service) lead(ctx context.Context) (led bool, err error) {
	writer, err := s.options.Store.Lead(ctx, s.options.Address)
	if err != nil {
		return false, err
	}
	defer writer.Close()
	began := time.Now()
	s.swapping.Lock()
	l, err := s.recover(ctx, writer, nil, s.files.Load())
	defer func() { l.end() }()
	s.leading.Store(err == nil)
	s.swapping.Unlock()
	defer s.leading.Store(false)
	if err != nil {
		return false, err
	}
	running, waiting := l.book.Count()
	s.log.Info("leading", "position", l.journal.Head.Position, "live_requests", running+waiting, "policy_version", l.journal.Version,
		"shadow", s.options.Shadow, "recovery_seconds", time.Since(began).Seconds())
	for {
		r, err := s.serve(l)
		if r == nil {
			return true, err
		}
		if l, err = s.reload(ctx, writer, l, r); err != nil {
			return true, err
		}
	}
}

// turnAway answers the calls that were queued just as the lead ended.
func (s *Service) turnAway(ctx context.Context, span time.Duration) {
	for over := time.After(span); ; {
		select {
		case c := <-s.calls:
			c.done <- errNotLeading
		case r := <-s.reloads:
			r.done <- errNotLeading
		case <-over:
			return
		case <-ctx.Done():
			return
		}
	}
}
