package service

import (
	"context"

	"github.com/usher/usher/internal/admission/live/failure"
)

var (
	errNotLeading = failure.New(failure.Unavailable, "the ledger is not available just now; send the same call again")
	errNotStored  = failure.New(failure.Unavailable, "the ledger did not confirm the call; send it again to learn its outcome")
	errBusy       = failure.New(failure.Unavailable, "%d calls are waiting already; send the same call again shortly", MaxQueuedCalls)
)

// A call is work for the loop.
type call struct {
	ids  []string // of the requests that it is about, which the loop looks up beforehand
	run  func(l *leader)
	done chan error // receives the outcome of the commit
}

// ask runs work on the loop, and returns its result once all that it saw or changed is durable.
// ids are those of the requests that it is about.
func ask[T any](ctx context.Context, s *Service, work func(l *leader) (T, error), ids ...string) (T, error) {
	var (
		none, result T
		refusal      error
	)
	if !s.Leading() {
		return none, errNotLeading
	}
	c := &call{ids: ids, done: make(chan error, 1), run: func(l *leader) { result, refusal = work(l) }}
	select {
	case s.calls <- c:
	default:
		return none, errBusy
	}
	var err error
	select {
	case err = <-c.done:
	case <-s.stopped:
		if err = errNotLeading; len(c.done) > 0 {
			err = <-c.done
		}
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return none, err
	}
	return result, refusal
}

// tell is ask for work that has no result.
func tell(ctx context.Context, s *Service, work func(l *leader) error) error {
	_, err := ask(ctx, s, func(l *leader) (struct{}, error) { return struct{}{}, work(l) })
	return err
}

// unreadable stands for a failed read of the ledger, whose cause is for the log and not for callers.
func (s *Service) unreadable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	s.log.Warn("reading the ledger failed", "error", err)
	return errNotLeading
}
