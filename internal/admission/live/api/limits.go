package api

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/usher/usher/internal/admission/live/service"
)

// The limits of the HTTP server. Those on ids, names and counts are the service's.
const (
	MaxBodyBytes   = 64 << 10
	MaxTraceBytes  = 256 << 20 // as sent, and unpacked
	MaxHeaderBytes = 32 << 10

	MaxLongPolls   = 10_000
	MaxTransfers   = 2 // imports and exports
	MaxConnections = 30_000
)

const (
	readTime     = 10 * time.Second // for a call's headers and body
	callTime     = 15 * time.Second
	writeTime    = 15 * time.Second // for the reply, after the call's own time
	transferTime = 30 * time.Minute
	probeTime    = 2 * time.Second
	idleTime     = 2 * time.Minute
	stopTime     = 20 * time.Second // within the 30 s that Kubernetes allows
)

// A pace says which lane a route's calls take.
type pace int

const (
	quick   pace = iota
	mayPoll      // quick, unless it asks to wait
	bulk
)

// A lane bounds one sort of call, so that slow sorts cannot crowd out decisions.
type lane struct {
	name      string
	places    chan struct{}
	time      time.Duration
	bodyBytes int64
}

type lanes struct{ calls, polls, transfers lane }

func newLanes() lanes {
	return lanes{
		calls:     lane{"calls", make(chan struct{}, service.MaxQueuedCalls), callTime, MaxBodyBytes},
		polls:     lane{"long polls", make(chan struct{}, MaxLongPolls), service.MaxWait + callTime, MaxBodyBytes},
		transfers: lane{"imports and exports", make(chan struct{}, MaxTransfers), transferTime, MaxTraceBytes},
	}
}

func (l *lanes) of(p pace, r *http.Request) *lane {
	switch {
	case p == bulk:
		return &l.transfers
	case p == mayPoll && r.URL.Query().Has("wait"):
		return &l.polls
	}
	return &l.calls
}

// limited refuses at once what its lane has no room for, and bounds the size and time of the rest.
func (rt *router) limited(p pace, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		lane := rt.lanes.of(p, r)
		if r.ContentLength > lane.bodyBytes {
			w.Header().Set("Connection", "close") // or the server would first read the body
			writeProblem(w, http.StatusRequestEntityTooLarge, tooLargeMessage(lane.bodyBytes))
			return
		}
		select {
		case lane.places <- struct{}{}:
			defer func() { <-lane.places }()
		default:
			writeProblem(w, http.StatusServiceUnavailable, fmt.Sprintf("%d %s are under way, which is the limit; try again", cap(lane.places), lane.name))
			return
		}

		deadline, control := time.Now().Add(lane.time), http.NewResponseController(w)
		ctx, cancel := context.WithDeadline(r.Context(), deadline)
		defer cancel()
		// Deadlines fail to move only on a connection that has closed.
		switch lane {
		case &rt.lanes.transfers:
			_ = control.SetReadDeadline(deadline)
			_ = control.SetWriteDeadline(deadline.Add(writeTime))
		case &rt.lanes.polls:
			_ = control.SetWriteDeadline(deadline.Add(writeTime))
			if !rt.service.Leading() { // a forwarded poll must not hold up a stop either
				defer context.AfterFunc(rt.stopping, cancel)()
			}
		}
		r = r.WithContext(ctx)
		if r.ContentLength < 0 {
			r.Body = http.MaxBytesReader(w, r.Body, lane.bodyBytes)
		}
		next.ServeHTTP(w, r)
	})
}

// untilStop returns a context that also ends when a graceful stop begins.
func (rt *router) untilStop(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	forget := context.AfterFunc(rt.stopping, cancel)
	return ctx, func() { forget(); cancel() }
}

// connections bounds the open connections, and knows those that have not yet brought a call.
type connections struct {
	limit  int
	mutex  sync.Mutex
	open   int
	unused map[net.Conn]struct{}
}

func (c *connections) changed(conn net.Conn, state http.ConnState) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	delete(c.unused, conn)
	switch state {
	case http.StateNew:
		c.unused[conn] = struct{}{}
		if c.open++; c.open > c.limit {
			_ = conn.Close()
		}
	case http.StateClosed, http.StateHijacked:
		c.open--
	default:
	}
}

// closeUnused spares a stop the 5 s that net/http grants to the connections that clients open ahead of need.
func (c *connections) closeUnused() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for conn := range c.unused {
		_ = conn.Close()
	}
}
