package service

import "context"

var (
	errNotLeading = failure(Unavailable, "the ledger is not available just now; send the same call again")
	errNotStored  = failure(Unavailable, "the ledger did not confirm the call; send it again to learn its outcome")
	errBusy       = failure(Unavailable, "%d calls are waiting already; send the same call again shortly", MaxQueuedCalls)
)

// A call is work for the loop.
type call struct {
	ids  []string // of the requests that it is about, which the loop looks up beforehand
	run  func(t *term)
	done chan error // receives the outcome of the commit
}

// ask runs work on the loop, and returns its result once all that it saw or changed is durable.
func ask[T any](ctx context.Context, s *Service, id string, work func(t *term) (T, error)) (T, error) {
	if id == "" {
		return askAbout(ctx, s, nil, work)
	}
	return askAbout(ctx, s, []string{id}, work)
}

func askAbout[T any](ctx context.Context, s *Service, ids []string, work func(t *term) (T, error)) (T, error) {
	var (
		none, result T
		refusal      error
	)
	if !s.Leading() {
		return none, errNotLeading
	}
	c := &call{ids: ids, done: make(chan error, 1), run: func(t *term) { result, refusal = work(t) }}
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
func tell(ctx context.Context, s *Service, work func(t *term) error) error {
	_, err := ask(ctx, s, "", func(t *term) (struct{}, error) { return struct{}{}, work(t) })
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
