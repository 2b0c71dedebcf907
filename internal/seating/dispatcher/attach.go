package dispatcher

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/usher/usher/internal/seating/balance"
	"github.com/usher/usher/internal/seating/remote"
	"github.com/usher/usher/internal/seating/wire"
)

// releaseTimeout is how long the helper goes on trying to end a job on a host that cannot be reached.
const releaseTimeout = 24 * time.Hour

// ErrGone means that a host answers, but has neither the job nor its output.
var ErrGone = errors.New("it no longer has the job")

// attach returns a stream to a job that has a seat already. The pool is that job's host alone.
func (s *search) attach(ctx context.Context) (net.Conn, reply, error) {
	for l := s.links[0]; ; {
		s.pulse()
		if health, _ := l.health(); health == Up {
			session := l.session
			s.mutex.Unlock()
			stream, answer, err := propose(session, s.Offer, "", s.Pool.SSH.Timeout)
			s.mutex.Lock()
			switch {
			case answer.IsGone:
				return nil, reply{}, ErrGone
			case answer.Refusal != "":
				return nil, reply{}, errors.New(answer.Refusal)
			case err == nil:
				return stream, reply{Host: l.host.Name, Ticket: answer.Ticket}, nil
			}
		} else if s.Offer.Verb != wire.Release { // which waits for the link's own retries
			isRefused := errors.Is(l.failure, remote.ErrLogin) && time.Since(l.failedAt) < time.Minute
			if isRefused || !l.mayRecover(s.since) {
				return nil, reply{}, l.failure
			}
		}
		if !s.await(ctx) {
			return nil, reply{}, ctx.Err()
		}
	}
}

// release ends a job whose client has given it up, as soon as its host can be reached.
func (h *helper) release(client net.Conn, r request) {
	_ = wire.Send(client, reply{})
	ctx, cancel := context.WithTimeout(h.serving, releaseTimeout)
	defer cancel()
	h.mutex.Lock()
	defer h.mutex.Unlock()
	s, done := h.newSearch(client, r)
	defer done()
	if stream, _, err := s.attach(ctx); err == nil {
		go stream.Close() //nolint:errcheck // the agent has acted on the offer
	}
}

// watchAdrift goes on counting a job from an earlier session against its host's limits, until it exits.
func (h *helper) watchAdrift(l *link, session *yamux.Session, id balance.ID, ticket wire.Ticket) {
	stream, _, _ := propose(session, wire.Offer{Verb: wire.Await, Ticket: ticket}, "", time.Minute)
	if stream != nil {
		_, _ = io.Copy(io.Discard, stream)
		_ = stream.Close()
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if !session.IsClosed() {
		h.abandon(l, id)
	}
}
