package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/usher/usher/internal/seating/dispatcher"
	"github.com/usher/usher/internal/seating/remote"
	"github.com/usher/usher/internal/seating/tape"
	"github.com/usher/usher/internal/seating/transfer"
	"github.com/usher/usher/internal/seating/wire"
)

const (
	// DefaultReconnect is how long a script waits for a host that has stopped answering.
	DefaultReconnect = 45 * time.Second
	// RetryReconnect is how long a job waits that may be tried on another host.
	RetryReconnect = 15 * time.Second
	// Forever is a wait with no limit.
	Forever = 100 * 365 * 24 * time.Hour

	offlinePatience = time.Hour
	longestPause    = 3 * time.Second
	maxQueuedOrders = 64 // later ones are dropped
)

// A connection is a client's hold on a job. It goes on through as many sessions as it takes.
type connection struct {
	client         *dispatcher.Client
	host           string
	ticket         wire.Ticket
	verb           wire.Verb // with which it attaches
	patience       time.Duration
	sinks          [wire.Outputs]io.Writer // nil for a stream that is not wanted
	received       [wire.Outputs]atomic.Int64
	input          *tape.Tape // nil for none
	notice         func(string)
	onStatus       func(wire.Status)
	onOutage       func(isDown bool)
	onClosedOutput func()
	orders         chan wire.Order

	mutex    sync.Mutex
	standing map[string]wire.Order // the last of each kind, to repeat in case it was lost
	problems []error
}

func newConnection(client *dispatcher.Client, record *Record, verb wire.Verb, notice func(string)) *connection {
	return &connection{
		client: client, host: record.Host, ticket: record.Ticket, verb: verb, notice: notice,
		onStatus: func(wire.Status) {}, onOutage: func(bool) {}, onClosedOutput: func() {},
		orders: make(chan wire.Order, maxQueuedOrders), standing: map[string]wire.Order{},
	}
}

// attend returns the job's last status once all its output has arrived.
func (c *connection) attend(ctx context.Context, session *wire.Job) (status wire.Status, err error) {
	for inputFrom := int64(0); ; {
		current := session
		stop := context.AfterFunc(ctx, func() { _ = current.Close() })
		status, isWhole := c.converse(session, inputFrom)
		stop()
		if isWhole || ctx.Err() != nil {
			return status, ctx.Err()
		}
		c.onOutage(true)
		if session, inputFrom, err = c.reconnect(ctx); err != nil {
			return status, err
		}
		c.onOutage(false)
	}
}

// converse uses one session, until the job is over or the session is lost.
func (c *connection) converse(session *wire.Job, inputFrom int64) (status wire.Status, isWhole bool) {
	defer session.Close()
	go c.sendOrders(session)
	status, err := wire.Receive[wire.Status](session.Control)
	if err != nil {
		return status, false
	}
	if c.input != nil {
		go func() {
			sent := func(offset int64) { c.input.Release(offset - wire.InFlightBytes) }
			if c.input.Play(session.Stdio, inputFrom, session.CloseChan(), sent) == nil {
				_ = session.Stdio.Close()
			}
		}()
	}
	c.onStatus(status)
	var incoming sync.WaitGroup
	for i, stream := range session.Outputs() {
		if c.sinks[i] == nil {
			continue
		}
		if missed := status.Starts[i] - c.received[i].Swap(status.Starts[i]); missed > 0 {
			c.notice(fmt.Sprintf("%d bytes of the job's %s are no longer kept", missed, wire.OutputNames[i]))
		}
		incoming.Go(func() { c.relay(i, stream) })
	}
	for err == nil && !status.Complete {
		if status, err = wire.Receive[wire.Status](session.Control); err == nil {
			c.onStatus(status)
		}
	}
	incoming.Wait()
	for i, sink := range c.sinks {
		if sink != nil && c.received[i].Load() < status.Ends[i] {
			return status, false
		}
	}
	return status, err == nil
}

// relay copies output. If it cannot be written, the job finds its own end closed, as it would here.
func (c *connection) relay(i int, stream net.Conn) {
	for chunk := make([]byte, tape.ChunkBytes); ; {
		n, err := stream.Read(chunk)
		if err != nil {
			return
		}
		_, err = c.sinks[i].Write(chunk[:n])
		c.received[i].Add(int64(n))
		if err == nil {
			continue
		}
		if !errors.Is(err, syscall.EPIPE) {
			c.note(fmt.Errorf("the job's output was cut short: %w", err))
		}
		c.sinks[i] = io.Discard
		if c.verb == wire.Resume && i != wire.Files {
			var order wire.Order
			order.Close[i] = true
			c.order(wire.OutputNames[i], order)
		}
		c.onClosedOutput()
	}
}

// attach opens a new session, which goes on from what has been received.
func (c *connection) attach(ctx context.Context) (session *wire.Job, inputFrom int64, err error) {
	seat, err := c.client.Attach(ctx, c.host, wire.Offer{Verb: c.verb, Ticket: c.ticket})
	if err != nil {
		return nil, 0, err
	}
	var from wire.Position
	for i, sink := range c.sinks {
		if from.Outputs[i] = c.received[i].Load(); sink == nil {
			from.Outputs[i] = wire.Unwanted
		}
	}
	if c.input != nil {
		from.Input = c.input.Hold()
	}
	if session, err = openSession(seat); err != nil {
		return nil, 0, errors.Join(err, seat.Close())
	}
	c.mutex.Lock()
	standing := slices.Collect(maps.Values(c.standing))
	c.mutex.Unlock()
	_ = wire.Send(session.Control, from) // a failure shows as another loss
	for _, order := range standing {
		_ = wire.Send(session.Control, order)
	}
	return session, from.Input, nil
}

// reconnect tries for as long as its patience lasts. That is longer while this machine is
// offline, or after it has slept: then the fault is here, and the host is likely to be well.
func (c *connection) reconnect(ctx context.Context) (session *wire.Job, inputFrom int64, err error) {
	if c.patience == 0 {
		return nil, 0, errors.New("the connection was lost")
	}
	c.notice("lost the connection to " + placeName(c.host) + "; reconnecting")
	began := time.Now()
	deadline := began.Add(c.patience)
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, longestPause) {
		attempt, cancel := context.WithTimeout(ctx, max(time.Until(deadline), longestPause))
		session, inputFrom, err = c.attach(attempt)
		cancel()
		if err == nil {
			c.notice("reconnected to " + placeName(c.host))
			return session, inputFrom, nil
		}
		if errors.Is(err, context.DeadlineExceeded) {
			err = errors.New("it does not answer")
		}
		if (isOffline(err) || hasSlept()) && time.Since(began) < offlinePatience {
			deadline = time.Now().Add(c.patience)
		}
		if errors.Is(err, dispatcher.ErrGone) || ctx.Err() != nil || time.Now().After(deadline) {
			return nil, 0, err
		}
		time.Sleep(pause)
	}
}

// isOffline goes by ssh's words.
func isOffline(err error) bool {
	return strings.Contains(err.Error(), "Network is unreachable") || strings.Contains(err.Error(), "Could not resolve hostname")
}

var processStart = time.Now()

// hasSlept compares the wall clock with the monotonic one, which stands still during a sleep.
func hasSlept() bool {
	return time.Now().Round(0).Sub(processStart.Round(0))-time.Since(processStart) > 10*time.Second
}

// order does not wait, since a hung host may never take the order. One with a kind stands until the next of that kind.
func (c *connection) order(kind string, order wire.Order) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if kind != "" {
		c.standing[kind] = order
	}
	select {
	case c.orders <- order:
	default:
	}
}

func (c *connection) sendOrders(session *wire.Job) {
	for {
		select {
		case order := <-c.orders:
			_ = wire.Send(session.Control, order)
		case <-session.CloseChan():
			return
		}
	}
}

// openSession also draws signs of life from a quiet job's agent, without which the seat would be given up.
func openSession(seat net.Conn) (*wire.Job, error) {
	session, err := wire.OpenJob(seat)
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			select {
			case <-time.After(dispatcher.PulseEvery):
				_, _ = session.Ping()
			case <-session.CloseChan():
				return
			}
		}
	}()
	return session, nil
}

func (c *connection) note(problem error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.problems = append(c.problems, problem)
}

// conclude adds the problems that were noted to an exit, whose code is then never 0.
func (c *connection) conclude(exit Exit) (Exit, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if len(c.problems) > 0 && exit.Code == 0 {
		isOther := func(problem error) bool { return !errors.Is(problem, transfer.ErrKeptBoth) }
		exit.Code, exit.OnlyClashed = 1, !slices.ContainsFunc(c.problems, isOther)
	}
	exit.Host = c.host
	return exit, errors.Join(c.problems...)
}

// exitOf notes a status's problem, if it has one.
func (c *connection) exitOf(status wire.Status) Exit {
	if status.Problem != "" {
		c.note(fmt.Errorf("on %s: %s", placeName(c.host), status.Problem))
	}
	exit := Exit{Code: status.Code}
	if signal := unix.SignalNum(status.Signal); signal != 0 {
		exit = KilledBy(signal)
	}
	if exit.Seconds = status.Seconds; status.TimedOut {
		c.note(fmt.Errorf("the job timed out on %s, and was ended", placeName(c.host)))
		exit.Code = TimedOut
	}
	return exit
}

// fetchInto has the job's files written as they arrive. Call finish once no more can.
func (c *connection) fetchInto(receiver *transfer.Receiver) (finish func()) {
	reader, writer := io.Pipe()
	c.sinks[wire.Files] = writer
	var receiving sync.WaitGroup
	receiving.Go(func() {
		if err := receiver.Receive(reader); err != nil {
			c.note(fmt.Errorf("fetching files from %s: %w", placeName(c.host), err))
		}
	})
	return func() { _ = writer.Close(); receiving.Wait() }
}

func placeName(host string) string {
	if host == remote.Local {
		return "this machine"
	}
	return host
}
