package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/seating/dispatcher"
	"github.com/usher/usher/internal/seating/transfer"
	"github.com/usher/usher/internal/seating/wire"
)

const lookTimeout = 15 * time.Second

// A Visit is a look at a job that another usher started. Ending the visit leaves the job as it is.
type Visit struct {
	Record
	Client    *dispatcher.Client
	Reconnect time.Duration
	Notice    func(string)
}

// State is what has become of a job.
type State string

// The states.
const (
	Running     State = "running"
	Ended       State = "ended"
	Lost        State = "lost"        // with its agent
	Unreachable State = "unreachable" // its host is
)

// Summary is a job as usher jobs lists it.
type Summary struct {
	Record
	State   State
	Exit    Exit // of one that has ended
	Problem string
}

func (v *Visit) connection() *connection {
	c := newConnection(v.Client, &v.Record, wire.Visit, v.Notice)
	c.patience = v.Reconnect
	return c
}

// Look asks the host for the job's state. If the host no longer has it, Look drops the record and is false.
func (v *Visit) Look(ctx context.Context) (summary Summary, exists bool) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	c := v.connection()
	var status wire.Status
	session, _, err := c.attach(ctx)
	if err == nil {
		defer session.Close()
		defer context.AfterFunc(ctx, func() { _ = session.Close() })()
		status, err = wire.Receive[wire.Status](session.Control)
	}
	summary = Summary{Record: v.Record, State: Running, Problem: status.Problem}
	switch {
	case errors.Is(err, dispatcher.ErrGone):
		v.remove()
		return summary, false
	case ctx.Err() != nil:
		summary.State, summary.Problem = Unreachable, "it does not answer"
	case err != nil:
		summary.State, summary.Problem = Unreachable, err.Error()
	case status.IsLost:
		summary.State = Lost
	case status.Exited || status.Complete:
		summary.State, summary.Exit = Ended, c.exitOf(status)
	}
	return summary, true
}

// Follow prints the job's output until it ends: all that is kept, less what its usher run had printed.
func (v *Visit) Follow(ctx context.Context, stdout, stderr io.Writer) (Exit, error) {
	c := v.connection()
	c.sinks = [wire.Outputs]io.Writer{stdout, stderr}
	for i, printed := range v.Printed {
		c.received[i].Store(printed)
	}
	status, err := v.attend(ctx, c)
	if err != nil {
		return Exit{Code: 1}, err
	}
	if len(v.Fetch) > 0 && !status.IsLost {
		v.Notice("bring its files back with: usher jobs fetch " + v.Ticket.ID)
	}
	return c.conclude(c.exitOf(status))
}

// FetchFiles waits for the job's end, and writes its files to the folder in which it was started.
func (v *Visit) FetchFiles(ctx context.Context) error {
	if len(v.Fetch) == 0 {
		return fault.Usage("job "+v.Ticket.ID+" has no files to fetch", "name them with --fetch when you start a job")
	}
	c := v.connection()
	c.onStatus = func(status wire.Status) {
		if !status.Exited {
			v.Notice("waiting for the job to end")
		}
		c.onStatus = func(wire.Status) {}
	}
	finish := c.fetchInto(v.receiver(&transfer.Fetched{}))
	status, err := v.attend(ctx, c)
	finish()
	c.exitOf(status)
	_, problems := c.conclude(Exit{})
	return errors.Join(err, problems)
}

// Kill ends the job's process group, and waits for that. Its output stays.
func (v *Visit) Kill(ctx context.Context) error {
	c := v.connection()
	c.order("end", wire.Order{End: true})
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	hasExited := false
	c.onStatus = func(status wire.Status) {
		if hasExited = status.Exited; hasExited {
			time.AfterFunc(drainTimeout, cancel) // its output cannot end while it waits for a reader
		}
	}
	if _, err := v.attend(ctx, c); !hasExited {
		return err
	}
	return nil
}

// Forget drops the output and the record of a job that does not run. If its host cannot be reached,
// the helper ends and drops it there when it can.
func (v *Visit) Forget(ctx context.Context) error {
	switch summary, exists := v.Look(ctx); {
	case summary.State == Running && exists:
		return fault.Usage("job "+v.Ticket.ID+" is running", "end it first with: usher jobs kill "+v.Ticket.ID)
	case exists:
		v.Client.Release(v.Host, v.Ticket)
		v.remove()
	}
	return nil
}

func (v *Visit) attend(ctx context.Context, c *connection) (status wire.Status, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	c.onClosedOutput = func() { cancel(errors.New("its output was closed")) }
	session, _, err := c.attach(ctx)
	if err == nil {
		status, err = c.attend(ctx, session)
	}
	if err != nil {
		return status, fmt.Errorf("job %s on %s: %w", v.Ticket.ID, placeName(v.Host), cmp.Or(context.Cause(ctx), err))
	}
	return status, nil
}

func (r *Record) receiver(fetched *transfer.Fetched) *transfer.Receiver {
	return &transfer.Receiver{Directory: r.Directory, Patterns: r.Fetch, Before: r.Before, Fetched: fetched}
}
