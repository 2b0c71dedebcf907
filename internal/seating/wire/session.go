package wire

import (
	"errors"
	"io"
	"net"
	"time"

	"github.com/hashicorp/yamux"
)

const (
	// A stream's window is all that is held for a reader that has stalled.
	jobWindowBytes  = 1 << 20
	hostWindowBytes = 2 << 20

	// InFlightBytes is the most that can have been written to a job's stream and not yet read from it.
	// So a sender that keeps this much can repeat all that a lost session dropped, with no acknowledgements.
	InFlightBytes = jobWindowBytes
	// TapeBytes is the capacity in memory of a stream's tape.
	TapeBytes = InFlightBytes + 128<<10

	heartbeatEvery = time.Second
	forever        = 100 * 365 * 24 * time.Hour
)

// HostConfig is for the session between the helper and an agent.
// Either side ends it when a heartbeat goes unanswered for the timeout.
func HostConfig(timeout time.Duration) *yamux.Config {
	return &yamux.Config{
		AcceptBacklog:          256,
		EnableKeepAlive:        true,
		KeepAliveInterval:      heartbeatEvery,
		ConnectionWriteTimeout: timeout,
		MaxStreamWindowSize:    hostWindowBytes,
		LogOutput:              io.Discard,
	}
}

// jobConfig has no timeouts: a client may be suspended for as long as its user likes.
func jobConfig() *yamux.Config {
	config := HostConfig(forever)
	config.EnableKeepAlive, config.MaxStreamWindowSize = false, jobWindowBytes
	return config
}

// Job is one end of a job's session. Each stream has its own flow control, so a signal gets past
// output that nobody reads. Closing a stream ends only this side's writing.
type Job struct {
	*yamux.Session
	Control net.Conn // a Spec or a Position, and Orders, one way, Statuses the other
	Stdio   net.Conn // standard input one way, standard output the other
	Stderr  net.Conn
	Files   net.Conn // a tar archive each way, if the job has a scratch directory
}

// OpenJob makes the client's end.
func OpenJob(conn io.ReadWriteCloser) (*Job, error) {
	session, err := yamux.Client(conn, jobConfig())
	if err != nil {
		return nil, err
	}
	return newJob(session, session.Open)
}

// AcceptJob makes the agent's end.
func AcceptJob(conn net.Conn) (*Job, error) {
	session, err := yamux.Server(abruptConn{conn}, jobConfig())
	if err != nil {
		return nil, err
	}
	return newJob(session, session.Accept)
}

func newJob(session *yamux.Session, next func() (net.Conn, error)) (job *Job, err error) {
	job = &Job{Session: session}
	for _, stream := range []*net.Conn{&job.Control, &job.Stdio, &job.Stderr, &job.Files} {
		if *stream, err = next(); err != nil {
			return nil, errors.Join(err, session.Close())
		}
	}
	return job, nil
}

// Outputs returns the streams that come from the job.
func (j *Job) Outputs() [Outputs]net.Conn { return [Outputs]net.Conn{j.Stdio, j.Stderr, j.Files} }

// An abruptConn stops its reads and writes as it closes. A yamux stream would wait for a peer that may be dead.
type abruptConn struct{ net.Conn }

func (c abruptConn) Close() error {
	go c.Conn.Close() //nolint:errcheck // nobody is left to tell
	return c.SetDeadline(time.Now())
}

// Splice passes bytes both ways between a client and an agent, until the client leaves.
func Splice(client, agent net.Conn) {
	go func() {
		_, _ = io.Copy(client, agent)
		_ = client.Close()
		_, _ = io.Copy(io.Discard, agent) // an agent that cannot write would never see the end
	}()
	_, _ = io.Copy(agent, client)
	_ = agent.Close()
}

// Pipes joins two one-way pipes into a connection.
type Pipes struct {
	io.Reader
	io.Writer
	Ends [2]io.Closer
}

// Close closes both ends.
func (p Pipes) Close() error { return errors.Join(p.Ends[0].Close(), p.Ends[1].Close()) }

// IsClosed reports whether a channel that marks an event has been closed.
func IsClosed(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}
