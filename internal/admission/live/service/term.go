package service

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
	"github.com/usher/usher/internal/admission/core/promise"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/auto"
	"github.com/usher/usher/internal/admission/live/ledger"
)

const (
	maxBatch = 512
	// An idle loop still ends what has expired, and proves that it leads.
	tickEvery  = 200 * time.Millisecond
	pruneEvery = time.Minute
	pruneStep  = 500 // rows, few enough not to hold up a decision
)

// A term is a spell as leader, and the state that the loop owns during it.
type term struct {
	*Service
	leader *ledger.Leader
	// ctx ends with the term or when the service is told to stop. The ledger's calls outlast it,
	// so that a batch in hand is committed.
	ctx, ledgerCtx context.Context
	cancel         context.CancelFunc
	background     sync.WaitGroup
	finished       chan func() // what background work leaves for the loop to do

	now  cluster.Millis
	head ledger.Head
	// real holds the nodes as they are; twin, as they would be under the rule to compare with.
	real, twin             *hall
	decision, twinDecision engine.Decision
	nodes                  nodeTable
	live                   map[string]*entry
	strangers              map[string]stranger
	parked                 []*entry
	timers                 timers
	tallies                tallies
	waits, shadowWaits     waits
	events                 map[string]ledger.Event
	guesser                guesser
	random                 *rand.Rand

	policy       livePolicy
	lastVersion  int64
	keeper       *promise.Keeper
	storedTotals promise.Totals
	learner      *auto.Learner
	learning     learning

	batch             batch
	pruneAt           time.Time
	arrivedSincePrune int
}

func newTerm(ctx context.Context, s *Service, leader *ledger.Leader) *term {
	t := &term{
		Service: s, leader: leader, ledgerCtx: context.WithoutCancel(ctx), finished: make(chan func()),
		live: map[string]*entry{}, strangers: map[string]stranger{}, events: map[string]ledger.Event{}, random: s.options.Seed.Named("twin").Random(),
		keeper: promise.New(s.options.Scenario, promise.Dated), waits: s.catalog.newWaits(), shadowWaits: s.catalog.newWaits(),
		learner: auto.NewLearner(workload.OnUnixClock(promise.MarkedUp(s.options.Scenario).Types), s.options.Placement, s.options.Seed),
	}
	t.learner.Heed(t.keeper)
	t.batch.reset()
	t.ctx, t.cancel = context.WithCancel(ctx)
	return t
}

func (t *term) end() {
	t.cancel()
	t.background.Wait()
}

// aside runs work on another goroutine, and then what it returns on the loop.
func (t *term) aside(work func() (then func())) {
	t.background.Go(func() {
		select {
		case t.finished <- work():
		case <-t.ctx.Done():
		}
	})
}

// serve answers calls until the service stops or the ledger fails.
func (t *term) serve() error {
	ticker := time.NewTicker(tickEvery)
	defer ticker.Stop()
	var calls []*call
	for {
		calls = calls[:0]
		chore := func() {}
		select {
		case c := <-t.calls:
			calls = append(calls, c)
		case chore = <-t.finished:
		case <-ticker.C:
			if err := t.prune(); err != nil {
				return err
			}
		case <-t.ctx.Done():
			t.leading.Store(false)
			return t.step(t.takeCalls(calls, MaxQueuedCalls), t.storeTallies)
		}
		t.gather()
		calls = t.takeCalls(calls, maxBatch)
		if err := t.step(calls, chore); err != nil {
			return err
		}
	}
}

// gather lets handlers that are ready to run join the batch, since a commit costs much the same whatever it holds.
// It never waits for a call that has yet to arrive.
func (t *term) gather() {
	const mostYields = 8
	for queued, yields := -1, 0; len(t.calls) > queued && yields < mostYields; yields++ {
		queued = len(t.calls)
		runtime.Gosched()
	}
}

func (t *term) takeCalls(calls []*call, most int) []*call {
	for len(calls) < most && len(t.calls) > 0 {
		calls = append(calls, <-t.calls)
	}
	return calls
}

// step carries out a batch of calls and a chore, and answers the calls.
func (t *term) step(calls []*call, chore func()) (err error) {
	defer func() {
		// Memory can be read again from the ledger, so a bug need not take the service down.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v\n%s", cause, debug.Stack())
		}
		answer := error(nil)
		if err != nil {
			t.leading.Store(false)
			answer = errNotStored
		}
		for _, c := range calls {
			c.done <- answer
		}
	}()
	if err := t.lookUp(calls); err != nil {
		return err
	}
	t.advance(max(t.now, t.clock.now()))
	for _, c := range calls {
		c.run(t)
	}
	chore()
	if t.batch.broken != nil {
		return t.batch.broken
	}
	t.learn()
	if t.tallies.urgent || time.Since(t.tallies.storedAt) > storeTalliesEvery {
		t.storeTallies()
	}
	return t.commit(len(calls))
}

// advance moves time on, and ends each thing that falls due at its own instant.
func (t *term) advance(to cluster.Millis) {
	for {
		wake := min(t.real.wakeAt(), t.twin.wakeAt())
		at := min(wake, t.timers.next())
		if at > to {
			break
		}
		if t.passTo(max(at, t.now)); wake == at {
			t.serveLines()
		} else {
			t.fallDue(t.timers.first())
		}
	}
	t.passTo(to)
}

// prune takes one short step at removing what is past the retention, and outpaces the arrivals.
func (t *term) prune() error {
	defer func() { t.arrivedSincePrune = 0 }()
	if time.Now().Before(t.pruneAt) {
		return nil
	}
	more, err := t.leader.Prune(t.ledgerCtx, t.clock.surely()-t.options.Retention, pruneStep+2*t.arrivedSincePrune)
	if !more {
		t.pruneAt = time.Now().Add(pruneEvery)
	}
	return err
}
