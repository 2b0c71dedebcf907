// Package job is the client's side of a job: it carries the streams, signals and files.
package job

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/usher/usher/internal/seating/dispatcher"
	"github.com/usher/usher/internal/seating/transfer"
	"github.com/usher/usher/internal/seating/wire"
)

const (
	drainTimeout    = 3 * time.Second // for an interrupted job's output, in case nobody is reading it
	maxQueuedOrders = 64              // later ones are dropped
)

// Job is a command, with what surrounds it.
type Job struct {
	Command     []string
	Directory   string   // absolute
	Workdir     string   // where it runs instead, on the host: absolute, or under the home there
	Env         []string // NAME=VALUE
	Umask       int
	Send, Fetch []string             // relative to Directory
	Repository  *transfer.Repository // that is sent too, or nil
	Fetched     *transfer.Fetched    // shared by the jobs of a batch
	Number      int                  // in its batch, or 0

	Stdin          io.Reader // nil for none
	Stdout, Stderr io.Writer
	MergeOutput    bool // all output goes to Stdout, in the order written
}

// Exit is how a job ended.
type Exit struct {
	Code   int            // 128 + the signal's number, if one killed it
	Signal syscall.Signal // that killed it, or 0
	Host   string
}

// KilledBy is the exit of a job that a signal killed.
func KilledBy(signal syscall.Signal) Exit { return Exit{Code: 128 + int(signal), Signal: signal} }

// Needs fills in what the job asks of a host's directories.
func (j *Job) Needs(need dispatcher.Need) dispatcher.Need {
	switch {
	case j.UsesScratch():
	case j.Workdir != "":
		need.Directory = j.Workdir
	default:
		need.Directory, need.Shared = j.Directory, wire.IdentifyFolder(j.Directory)
		need.RealPath, _ = filepath.EvalSymlinks(j.Directory)
	}
	return need
}

// A run is a job under way.
type run struct {
	*Job
	session *wire.Job
	host    string
	orders  chan wire.Order

	mutex    sync.Mutex
	problems []error
}

// A startFailure is why a host could not start a job, which has therefore done nothing.
type startFailure struct{ error }

// Run runs the job in its seat or, if it cannot start there, in the next best. It passes signals to it. A second
// signal to end it gives up on it, and the agent then kills it. With an error, the exit code is never 0.
func (j *Job) Run(ctx context.Context, client *dispatcher.Client, seat *dispatcher.Seat, signals <-chan syscall.Signal) (Exit, error) {
	need := seat.Need
	need.Refusals = map[string]string{}
	for {
		exit, err := j.runIn(seat, signals)
		exit.Host = seat.Host
		failure, ok := errors.AsType[startFailure](err)
		if !ok {
			return exit, err
		}
		need.Refusals[seat.Host] = failure.Error()
		if seat, err = client.Seat(ctx, need); err != nil {
			return exit, err
		}
	}
}

func (j *Job) runIn(seat *dispatcher.Seat, signals <-chan syscall.Signal) (Exit, error) {
	defer seat.Close()
	session, err := wire.OpenJob(seat)
	if err != nil {
		return Exit{Code: 1}, startFailure{errors.New("the connection was lost")}
	}
	defer session.Close()
	r := &run{Job: j, session: session, host: seat.Host, orders: make(chan wire.Order, maxQueuedOrders)}
	started, exited, done := make(chan struct{}), make(chan struct{}), make(chan Exit, 1)
	go r.ping()
	go func() { done <- r.see(started, exited) }()

	exit := r.forward(signals, started, exited, done)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if len(r.problems) > 0 && exit.Code == 0 {
		exit.Code = 1
	}
	return exit, errors.Join(r.problems...)
}

// forward passes signals on until the job is done, or is given up.
func (r *run) forward(signals <-chan syscall.Signal, started, exited <-chan struct{}, done <-chan Exit) Exit {
	var ending syscall.Signal
	var endingExited <-chan struct{}
	var overdue <-chan time.Time
	for {
		select {
		case exit := <-done:
			return exit
		case <-endingExited:
			endingExited, overdue = nil, time.After(drainTimeout)
		case <-overdue:
			return KilledBy(ending)
		case signal := <-signals:
			if wire.Ends(signal) {
				if ending != 0 || !wire.IsClosed(started) {
					return KilledBy(signal)
				}
				ending, endingExited = signal, exited
			}
			if wire.IsClosed(started) {
				r.order(wire.Order{Signal: unix.SignalName(signal)})
			}
		}
	}
}
