package dispatcher

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/usher/usher/internal/seating/wire"
)

const (
	offerTimeout      = 2 * time.Second
	roundTripsToStart = 2 // the offer and its answer, then the command and its status
)

// propose makes an offer, and gives up on it after the timeout. The stream is nil unless the agent accepts.
func propose(session *yamux.Session, offer wire.Offer, realPath string, timeout time.Duration) (net.Conn, wire.Answer, error) {
	type outcome struct {
		stream net.Conn
		answer wire.Answer
		err    error
	}
	// Even opening a stream can block, once a hung host's pipe is full.
	outcomes, gaveUp := make(chan outcome), make(chan struct{})
	go func() {
		var o outcome
		if o.stream, o.err = session.Open(); o.err == nil {
			if o.err = wire.Send(o.stream, offer); o.err == nil {
				o.answer, o.err = wire.Receive[wire.Answer](o.stream)
			}
			if o.err == nil && o.answer.WantsMarker {
				o.answer, o.err = showMarker(o.stream, realPath)
			}
			if o.err != nil || o.answer.Refusal != "" {
				_ = o.stream.Close()
				o.stream = nil
			}
		}
		select {
		case outcomes <- o:
		case <-gaveUp:
			if o.stream != nil {
				_ = o.stream.Close()
			}
		}
	}()
	select {
	case o := <-outcomes:
		return o.stream, o.answer, o.err
	case <-time.After(timeout):
		close(gaveUp)
		return nil, wire.Answer{}, os.ErrDeadlineExceeded
	}
}

// showMarker keeps an empty file in the user's folder while an agent looks for it.
func showMarker(agent net.Conn, folder string) (wire.Answer, error) {
	marker := wire.Marker{Name: ".usher-" + rand.Text()}
	path := filepath.Join(folder, marker.Name)
	if os.WriteFile(path, nil, 0o600) != nil {
		marker.Name = ""
	}
	defer func() { _ = os.Remove(path) }()
	_ = agent.SetDeadline(time.Now().Add(offerTimeout))
	defer func() { _ = agent.SetDeadline(time.Time{}) }()
	if err := wire.Send(agent, marker); err != nil {
		return wire.Answer{}, err
	}
	return wire.Receive[wire.Answer](agent)
}

// watchForHangUp returns a context that ends if a client leaves while it should be waiting in silence.
func watchForHangUp(ctx context.Context, client net.Conn) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		if _, err := client.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
			cancel()
		}
	}()
	return ctx, func() {
		_ = client.SetReadDeadline(time.Now())
		<-done
		_ = client.SetReadDeadline(time.Time{})
		cancel()
	}
}
