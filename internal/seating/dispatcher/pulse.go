package dispatcher

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/seating/wire"
)

const (
	// PulseEvery is how often a client that waits, or whose job is quiet, must get a sign of life.
	PulseEvery = 2 * time.Second
	// The helper notices a hung host first, and has the better message.
	silenceMargin = 5 * time.Second
)

var errHelperSilent = errors.New(`usher's helper does not answer; continue or kill the process "usher hosts helper"`)

// pulse tells a waiting client that the search goes on.
func (s *search) pulse() {
	if time.Since(s.pulsedAt) < PulseEvery {
		return
	}
	s.mutex.Unlock()
	defer s.mutex.Lock()
	_ = wire.Send(s.client, reply{Pending: true})
	s.pulsedAt = time.Now()
}

// A watchedConn closes itself when the helper has long been silent, as a stopped one is.
type watchedConn struct {
	net.Conn
	stopWatching context.CancelFunc
	silentSec    atomic.Int64
	hasGivenUp   atomic.Bool
}

func (c *Client) connect() (net.Conn, error) {
	conn, err := net.Dial("unix", c.paths.socket)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	watched := &watchedConn{Conn: conn, stopWatching: cancel}
	go watched.watch(ctx, cmp.Or(c.pool.SSH.Timeout, DefaultHostTimeout)+silenceMargin)
	return watched, nil
}

// watch counts ticks, since a deadline would also pass while this process is itself suspended.
func (w *watchedConn) watch(ctx context.Context, limit time.Duration) {
	for w.silentSec.Add(1) <= int64(limit.Seconds()) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
	}
	w.hasGivenUp.Store(true)
	_ = w.Close()
}

func (w *watchedConn) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	w.silentSec.Store(0)
	if err != nil && w.hasGivenUp.Load() {
		err = errHelperSilent
	}
	return n, err
}

func (w *watchedConn) Close() error {
	w.stopWatching()
	return w.Conn.Close()
}
