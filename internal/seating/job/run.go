package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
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
	drainTimeout = 3 * time.Second // for an interrupted job's output, in case nobody is reading it
	maxCutOffs   = 3
	recordAfter  = 50 * time.Millisecond // a job that is over sooner is spared the writing of its record
)

// A startFailure is why a host could not start a job, which has therefore done nothing.
type startFailure struct{ error }

// Run runs the job in its seat or, if it cannot start there, in the next best. It passes signals to it. A second
// signal to end it gives up on it, and the agent then kills it. With an error, the exit code is never 0.
func (j *Job) Run(ctx context.Context, client *dispatcher.Client, seat *dispatcher.Seat, signals <-chan syscall.Signal) (Exit, error) {
	need := seat.Need
	need.Refusals = map[string]string{}
	for cutOffs := 0; ; {
		exit, err := j.runIn(client, seat, signals)
		failure, ok := errors.AsType[startFailure](err)
		if !ok {
			return exit, err
		}
		if failure.Error() == wire.NoCommand && cutOffs < maxCutOffs { // which is no fault of the host's
			cutOffs++
		} else {
			need.Refusals[seat.Host] = failure.Error()
		}
		if seat, err = client.Seat(ctx, need); err != nil {
			return exit, err
		}
	}
}

// A run is a job under way in one seat.
type run struct {
	*Job
	*connection
	record Record

	sent, exited, readsInput chan struct{} // each is closed as that comes to pass
	isDown, isEnding         atomic.Bool
	heard                    wire.Status // the last
}

func (j *Job) runIn(client *dispatcher.Client, seat *dispatcher.Seat, signals <-chan syscall.Signal) (Exit, error) {
	defer seat.Close()
	r := &run{Job: j, sent: make(chan struct{}), exited: make(chan struct{}), readsInput: make(chan struct{})}
	r.record = Record{
		Ticket: seat.Ticket, Host: seat.Host, SSHConfig: client.SSHConfig(), Command: j.Command, Directory: j.Directory,
		Fetch: j.Fetch, StartedAt: time.Now(), IsDetached: j.Detach,
	}
	r.connection = newConnection(client, &r.record, wire.Resume, j.Notice)
	r.patience, r.onStatus, r.onOutage = j.Reconnect, r.hear, r.noteOutage
	defer j.terminal.wantRaw(false)

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	done := make(chan Exit, 1)
	go func() { done <- r.see(ctx, seat) }()
	exit, isGivenUp := r.forward(signals, done)
	if isGivenUp && wire.IsClosed(r.sent) {
		client.Release(r.host, r.ticket) // in case its host cannot see this client leave
	}
	exit.IsTyped = exit.Signal == syscall.SIGINT && j.terminal.hasSeenInterrupt()
	return r.conclude(exit)
}

// see sees the job through, from its files going out to its files coming back.
func (r *run) see(ctx context.Context, seat *dispatcher.Seat) Exit {
	session, err := r.send(seat)
	if err != nil {
		r.note(err)
		return Exit{Code: 1}
	}
	if r.Detach {
		return r.leave(session)
	}
	r.sinks, r.input = [wire.Outputs]io.Writer{r.Stdout, r.Stderr}, tape.New(wire.TapeBytes)
	if len(r.Fetch) > 0 {
		receiver := r.record.receiver(r.Fetched)
		receiver.Job = r.Number
		defer r.fetchInto(receiver)()
	}
	saved := make(chan struct{})
	saving := time.AfterFunc(recordAfter, func() { _ = r.record.save(); close(saved) }) // only usher jobs needs it
	status, err := r.attend(ctx, session)
	isSaved := !saving.Stop()
	if isSaved {
		<-saved
	}
	if err != nil {
		if ctx.Err() == nil {
			r.note(r.lose(err))
		}
		return Exit{Code: 1}
	}
	if isSaved {
		r.record.remove()
	}
	if !status.Started {
		r.note(startFailure{errors.New(status.Problem)})
		return Exit{Code: status.Code}
	}
	return r.exitOf(status)
}

// send sends the files, and then the command.
func (r *run) send(seat *dispatcher.Seat) (*wire.Job, error) {
	errCutOff := startFailure{errors.New(wire.NoCommand)}
	session, err := openSession(seat)
	if err != nil {
		return nil, errCutOff
	}
	spec := wire.Spec{
		Command: r.Command, Umask: r.Umask, MergeOutput: r.MergeOutput, Fetch: r.Fetch, Detach: r.Detach,
		IsOfBatch: r.Number > 0, Timeout: r.Timeout.Get(),
	}
	if r.UsesScratch() {
		r.record.Before = transfer.StampFiles(r.Directory, r.Fetch)
		spec.Inside, err = r.pack(session)
		if session.IsClosed() {
			return nil, errCutOff
		}
		if err != nil {
			return nil, fmt.Errorf("sending files to %s: %w; the job was not started", r.host, err)
		}
	}
	if r.host == remote.Local {
		spec.Env, spec.OnlyEnv = os.Environ(), true
	}
	r.terminal.describe(&spec)
	spec.Env = slices.Concat(spec.Env, seat.Env, r.Env, []string{hostVariable(r.host)})
	if r.Detach {
		if err := r.record.save(); err != nil {
			return nil, fmt.Errorf("%w; the job was not started, as nobody could find it again", err)
		}
	}
	close(r.sent)
	_ = wire.Send(session.Control, spec) // a failure shows as the loss of the connection
	return session, nil
}

// leave waits until a detached job has started, and prints its ID.
func (r *run) leave(session *wire.Job) Exit {
	status, err := wire.Receive[wire.Status](session.Control)
	if err == nil && !status.Started {
		r.record.remove()
		r.note(startFailure{errors.New(status.Problem)})
		return Exit{Code: status.Code}
	}
	if err != nil {
		r.note(fmt.Errorf("lost %s as the job was starting; see whether it runs with: usher jobs", r.host))
	}
	r.tellNotice(status)
	if _, err := fmt.Fprintln(r.Stdout, r.ticket.ID); err != nil {
		r.note(fmt.Errorf("job %s has started, but its ID could not be printed: %w", r.ticket.ID, err))
	}
	return Exit{}
}

// lose leaves a job that cannot be reached for its user to follow. One that was told to end is ended instead,
// as is one of a batch, whose output has nowhere to go and which may be run again.
func (r *run) lose(cause error) error {
	lost := fmt.Errorf("lost %s while the job was running (%w); it may have done some or all of its work, and was not run again", r.host, cause)
	switch {
	case errors.Is(cause, dispatcher.ErrGone):
		r.record.remove()
	case r.Number > 0 || r.isEnding.Load():
		r.client.Release(r.host, r.ticket)
	default:
		r.record.Printed = [2]int64{r.received[wire.Stdout].Load(), r.received[wire.Stderr].Load()}
		if r.record.save() == nil {
			return fmt.Errorf("%w. If the host is well it goes on; see the rest with: usher jobs follow %s", lost, r.ticket.ID)
		}
	}
	return lost
}

// hear acts on what is new in a status.
func (r *run) hear(status wire.Status) {
	if status.Started && !r.heard.Started {
		r.tellNotice(status)
		r.terminal.wantRaw(true)
		go r.readInput()
	}
	if status.ReadsInput && !wire.IsClosed(r.readsInput) {
		close(r.readsInput)
	}
	if status.Stops > r.heard.Stops && !status.Exited {
		go r.stopWithJob()
	}
	if status.Exited && !wire.IsClosed(r.exited) {
		close(r.exited)
	}
	r.heard = status
}

func (r *run) tellNotice(status wire.Status) {
	if status.Notice != "" {
		r.Notice("on " + placeName(r.host) + ": " + status.Notice)
	}
}

// noteOutage gives the keys back to this machine while there is no connection, so that Ctrl-C works.
func (r *run) noteOutage(isDown bool) {
	r.isDown.Store(isDown)
	r.terminal.wantRaw(!isDown)
}

// stopWithJob stops this process's group, as Ctrl-Z would have if the job ran here.
func (r *run) stopWithJob() {
	if signal.Ignored(syscall.SIGTSTP) {
		r.order("stop", wire.Order{Signal: "SIGCONT"})
		return
	}
	time.Sleep(stopDelay) // for the output with which it restored the screen
	r.terminal.wantRaw(false)
	_ = syscall.Kill(0, syscall.SIGTSTP)
}

// forward passes signals on until the job is done, or is given up.
func (r *run) forward(signals <-chan syscall.Signal, done <-chan Exit) (_ Exit, isGivenUp bool) {
	var ending syscall.Signal
	var endingExited <-chan struct{}
	var overdue <-chan time.Time
	for timeoutChanged, kill := r.Timeout.changed(), r.Kill; ; {
		select {
		case exit := <-done:
			return exit, false
		case <-endingExited:
			endingExited, overdue = nil, time.After(drainTimeout)
		case <-overdue:
			return KilledBy(ending), true
		case <-kill:
			if !wire.IsClosed(r.sent) || r.isDown.Load() {
				return KilledBy(syscall.SIGTERM), true
			}
			kill = nil
			r.order("end", wire.Order{End: true})
		case <-timeoutChanged:
			timeoutChanged = r.Timeout.changed()
			r.order("timeout", wire.Order{Timeout: r.Timeout.Get()})
		case signal := <-signals:
			if wire.Ends(signal) {
				if ending != 0 || !wire.IsClosed(r.sent) || r.isDown.Load() || r.Detach {
					return KilledBy(signal), true
				}
				ending, endingExited = signal, r.exited
				r.isEnding.Store(true)
			}
			r.pass(signal)
		}
	}
}

func (r *run) pass(signal syscall.Signal) {
	order := wire.Order{Signal: unix.SignalName(signal)}
	switch {
	case !wire.IsClosed(r.sent):
	case signal == syscall.SIGWINCH:
		r.order("size", wire.Order{Size: r.terminal.size()})
	case signal == syscall.SIGSTOP, signal == syscall.SIGCONT:
		r.terminal.wantRaw(signal == syscall.SIGCONT && !r.isDown.Load())
		order.Size = r.terminal.size() // no signal tells a stopped process of a new one
		r.order("stop", order)
	case wire.Ends(signal):
		r.order("end", order)
	default:
		r.order("", order)
	}
}

func hostVariable(host string) string { return "USHER_HOST=" + host }
