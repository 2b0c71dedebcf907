package service

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/ledger"
)

const (
	maxBatch = 512
	// An idle loop still ends what has expired, and proves that it leads.
	tickEvery  = 200 * time.Millisecond
	pruneEvery = time.Minute
	pruneStep  = 500 // rows, few enough not to hold up a decision
)

// serve answers calls until the service stops or the ledger fails, or until it has a reload to return.
func (s *Service) serve(l *leader) (*reload, error) {
	ticker := time.NewTicker(tickEvery)
	defer ticker.Stop()
	var calls []*call
	for {
		calls = calls[:0]
		chore := func() {}
		select {
		case c := <-s.calls:
			calls = append(calls, c)
		case r := <-s.reloads:
			return r, nil
		case chore = <-l.trainer.Chores:
		case <-ticker.C:
			if err := l.pruner.step(l.ledgerCtx, s.clock.surely()-s.options.Retention); err != nil {
				return nil, err
			}
		case <-l.ctx.Done():
			s.leading.Store(false)
			return nil, s.step(l, s.takeCalls(calls, MaxQueuedCalls), l.hours.Store)
		}
		s.gather()
		calls = s.takeCalls(calls, maxBatch)
		if err := s.step(l, calls, chore); err != nil {
			return nil, err
		}
	}
}

// gather lets handlers that are ready to run join the batch, since a commit costs much the same whatever it holds.
// It never waits for a call that has yet to arrive.
func (s *Service) gather() {
	const mostYields = 8
	for queued, yields := -1, 0; len(s.calls) > queued && yields < mostYields; yields++ {
		queued = len(s.calls)
		runtime.Gosched()
	}
}

func (s *Service) takeCalls(calls []*call, most int) []*call {
	for len(calls) < most && len(s.calls) > 0 {
		calls = append(calls, <-s.calls)
	}
	return calls
}

// step carries out a batch of calls and a chore, commits them, and answers the calls.
func (s *Service) step(l *leader, calls []*call, chore func()) (err error) {
	defer func() {
		// Memory can be read again from the ledger, so a bug need not take the service down.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v\n%s", cause, debug.Stack())
		}
		answer := error(nil)
		if err != nil {
			s.leading.Store(false)
			answer = errNotStored
		}
		for _, c := range calls {
			c.done <- answer
		}
	}()
	var ended []string
	for _, c := range calls {
		for _, id := range c.ids {
			if l.book.Live(id) == nil {
				ended = append(ended, id)
			}
		}
	}
	if err := l.journal.LookUp(ended); err != nil {
		return err
	}
	l.advance(max(l.journal.Now, s.clock.now()))
	for _, c := range calls {
		c.run(l)
		l.catchUp()
	}
	chore()
	l.closeBatch()

	began, writes := time.Now(), l.journal.HasChanges()
	err = l.journal.Commit()
	if observer := s.options.Observer; observer != nil && (writes || err != nil) {
		observer.Committed(len(calls), time.Since(began), err)
	}
	return err
}

// A pruner removes what is past the retention, in short steps that outpace the arrivals.
type pruner struct {
	writer     *ledger.Leader
	restsUntil time.Time
	arrivals   int // since the last step
}

func (p *pruner) step(ctx context.Context, before cluster.Millis) error {
	limit := pruneStep + 2*p.arrivals
	p.arrivals = 0
	if time.Now().Before(p.restsUntil) {
		return nil
	}
	more, err := p.writer.Prune(ctx, before, limit)
	if !more {
		p.restsUntil = time.Now().Add(pruneEvery)
	}
	return err
}
