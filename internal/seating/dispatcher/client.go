package dispatcher

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/usher/usher/internal/seating/remote"
	"github.com/usher/usher/internal/seating/wire"
)

const (
	dialTimeout = 15 * time.Second
	maxAttempts = 10
)

// Client talks to the helper, and starts one when there is none. It is safe for concurrent use.
type Client struct {
	pool    Pool
	notice  func(string)
	paths   paths
	program stamp
}

// NewClient returns a client for a pool. Notice is told what the user should know.
func NewClient(pool Pool, notice func(string)) (*Client, error) {
	p, err := findPaths()
	if err != nil {
		return nil, err
	}
	program, err := ownStamp()
	return &Client{pool: pool, notice: notice, paths: p, program: program}, err
}

func ownStamp() (stamp, error) {
	path, err := os.Executable()
	if err != nil {
		return stamp{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}, err
	}
	return stamp{Path: path, Bytes: info.Size(), ModifiedNano: info.ModTime().UnixNano()}, nil
}

// Seat is a host's promise to run one job. Closing it gives the seat up, and ends the job.
type Seat struct {
	net.Conn // to the host's agent
	Need     Need
	Host     string
	Ticket   wire.Ticket
	Env      []string // for the job, such as the GPUs that it may use
	Why      string
	Slots    int // how many jobs of a batch the hosts that are up run at once
}

// Seat waits for the best host that can take a job. Nothing has started when it returns.
func (c *Client) Seat(ctx context.Context, need Need) (*Seat, error) {
	conn, answer, err := c.ask(ctx, request{Verb: seatVerb, Need: need})
	if err != nil {
		return nil, err
	}
	return &Seat{Conn: conn, Need: need, Host: answer.Host, Why: answer.Why, Slots: answer.Slots, Ticket: answer.Ticket, Env: answer.Env}, nil
}

// Attach connects to a job that has a seat already. It tries once to reach a host that is down.
func (c *Client) Attach(ctx context.Context, host string, offer wire.Offer) (net.Conn, error) {
	alone := *c
	alone.pool.Hosts = []remote.Host{{Name: host}}
	conn, _, err := alone.ask(ctx, request{Verb: attachVerb, Offer: offer})
	return conn, err
}

// Release has the helper end a job and drop its output, now or when its host can next be reached.
func (c *Client) Release(host string, ticket wire.Ticket) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if conn, err := c.Attach(ctx, host, wire.Offer{Verb: wire.Release, Ticket: ticket}); err == nil {
		_ = conn.Close()
	}
}

// Clean has a host remove the workspaces that no job is using.
func (c *Client) Clean(ctx context.Context, host string) error {
	conn, err := c.Attach(ctx, host, wire.Offer{Verb: wire.Clean})
	if err != nil {
		return err
	}
	return conn.Close()
}

// SSHConfig returns the absolute path of the ssh config, or "" for the user's own.
func (c *Client) SSHConfig() string { return c.pool.SSH.Config }

// Status tries again any host that is down, and returns the state of each.
func (c *Client) Status(ctx context.Context) ([]HostStatus, error) {
	conn, answer, err := c.ask(ctx, request{Verb: statusVerb})
	if err != nil {
		return nil, err
	}
	return answer.Hosts, conn.Close()
}

// Retry has a helper that is running try again the hosts that are down.
func (c *Client) Retry(ctx context.Context) {
	if conn, err := c.connect(); err == nil {
		defer conn.Close()
		_, _ = c.exchange(ctx, conn, request{Verb: statusVerb})
	}
}

// Stop has the helper save its model and take no more jobs. If none is running, it waits until the
// helper and its agents are gone; else it returns their number, and the helper exits after them.
func (c *Client) Stop(ctx context.Context) (wasRunning bool, jobs int, err error) {
	conn, dialErr := c.connect()
	if dialErr == nil {
		defer conn.Close()
		var answer reply
		if answer, err = c.exchange(ctx, conn, request{Verb: stopVerb}); err == nil && answer.Jobs == 0 {
			_ = conn.SetDeadline(time.Now().Add(dialTimeout))
			_, _ = io.Copy(io.Discard, conn)
		}
		jobs = answer.Jobs
	}
	return dialErr == nil, jobs, err
}

// ask repeats a request that a helper dropped, as one does that is exiting or of another build.
func (c *Client) ask(ctx context.Context, r request) (net.Conn, reply, error) {
	for range maxAttempts {
		conn, err := c.dial(ctx)
		if err != nil {
			return nil, reply{}, fmt.Errorf("starting usher's helper: %w", err)
		}
		answer, err := c.exchange(ctx, conn, r)
		if err == nil && answer.Failure == "" {
			return conn, answer, nil
		}
		_ = conn.Close()
		if ctx.Err() != nil {
			return nil, reply{}, ctx.Err()
		}
		if errors.Is(err, errHelperSilent) {
			return nil, reply{}, err
		}
		if answer.IsGone {
			return nil, reply{}, ErrGone
		}
		if answer.Failure != "" {
			return nil, reply{}, errors.New(answer.Failure)
		}
	}
	return nil, reply{}, fmt.Errorf("usher's helper keeps exiting; see %s", c.paths.log)
}

func (c *Client) exchange(ctx context.Context, conn net.Conn, r request) (reply, error) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	r.Program, r.Pool = c.program, c.pool
	if err := wire.Send(conn, r); err != nil {
		return reply{}, err
	}
	for {
		answer, err := wire.Receive[reply](conn)
		if err != nil || answer.Notice == "" && !answer.Pending {
			return answer, errors.Join(err, ctx.Err())
		}
		if !answer.Pending {
			c.notice(answer.Notice)
		}
	}
}

func (c *Client) dial(ctx context.Context) (net.Conn, error) {
	for deadline := time.Now().Add(dialTimeout); ctx.Err() == nil; {
		conn, err := c.connect()
		if err == nil || time.Now().After(deadline) {
			return conn, err
		}
		started, err := c.spawn()
		if err != nil {
			return nil, err
		}
		if !started {
			time.Sleep(10 * time.Millisecond)
		}
	}
	return nil, ctx.Err()
}
