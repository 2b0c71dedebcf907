package job

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/usher/usher/internal/seating/dispatcher"
	"github.com/usher/usher/internal/seating/remote"
	"github.com/usher/usher/internal/seating/transfer"
	"github.com/usher/usher/internal/seating/wire"
)

// see sees the job through, from its files going out to its files coming back.
func (r *run) see(started, exited chan<- struct{}) Exit {
	receiver := transfer.Receiver{
		Directory: r.Directory, Patterns: r.Fetch, Before: transfer.StampFiles(r.Directory, r.Fetch), Fetched: r.Fetched, Suffix: ".usher",
	}
	if r.Number > 0 {
		receiver.Suffix = fmt.Sprint(".usher-job", r.Number)
	}
	if err := r.start(started); err != nil {
		r.note(err)
		return Exit{Code: 1}
	}
	go r.sendOrders()
	status, err := wire.Receive[wire.Status](r.session.Control)
	if err == nil && !status.Started {
		r.note(startFailure{errors.New(status.Problem)})
		return Exit{Code: status.Code}
	}
	if status.Notice != "" {
		fmt.Fprintf(r.Stderr, "usher: on %s: %s\n", r.place(), status.Notice)
	}
	go func() {
		if r.Stdin != nil {
			_, _ = io.Copy(r.session.Stdio, r.Stdin)
		}
		_ = r.session.Stdio.Close()
	}()
	var incoming sync.WaitGroup
	incoming.Go(func() { r.relay(r.Stdout, r.session.Stdio, wire.Order{CloseStdout: true}) })
	incoming.Go(func() { r.relay(r.Stderr, r.session.Stderr, wire.Order{CloseStderr: true}) })
	if len(r.Fetch) > 0 {
		incoming.Go(func() {
			if err := receiver.Receive(r.session.Files); err != nil {
				r.note(fmt.Errorf("fetching files from %s: %w", r.host, err))
			}
		})
	}

	status, err = wire.Receive[wire.Status](r.session.Control)
	close(exited)
	if err == nil && !status.Complete {
		status, err = wire.Receive[wire.Status](r.session.Control)
	}
	incoming.Wait()
	if err != nil {
		r.note(fmt.Errorf("lost %s while the job was running; it may have done some or all of its work, and was not run again", r.host))
		return Exit{Code: 1}
	}
	if status.Problem != "" {
		r.note(fmt.Errorf("on %s: %s", r.place(), status.Problem))
	}
	if signal := unix.SignalNum(status.Signal); signal != 0 {
		return KilledBy(signal)
	}
	return Exit{Code: status.Code}
}

func (r *run) start(started chan<- struct{}) (err error) {
	spec := wire.Spec{Command: r.Command, Umask: r.Umask, MergeOutput: r.MergeOutput, Fetch: r.Fetch}
	if r.UsesScratch() {
		if spec.Inside, err = r.pack(r.session.Files); err != nil {
			return fmt.Errorf("sending files to %s: %w; the job was not started", r.host, err)
		}
		_ = r.session.Files.Close()
	}
	if r.host == remote.Local {
		spec.Env, spec.OnlyEnv = os.Environ(), true
	}
	spec.Env = append(append(spec.Env, r.Env...), hostVariable(r.host))
	_ = wire.Send(r.session.Control, spec) // a failure shows as the loss of the host
	close(started)
	return nil
}

func (r *run) place() string {
	if r.host == remote.Local {
		return "this machine"
	}
	return r.host
}

func hostVariable(host string) string { return "USHER_HOST=" + host }

// relay copies output. If it cannot be written, the job finds its own end closed, as it would here.
func (r *run) relay(to io.Writer, from io.Reader, closeIt wire.Order) {
	_, err := io.Copy(to, from)
	if err == nil {
		return
	}
	if !errors.Is(err, syscall.EPIPE) {
		r.note(fmt.Errorf("the job's output was cut short: %w", err))
	}
	r.order(closeIt)
	_, _ = io.Copy(io.Discard, from)
}

// order does not wait, since a hung host may never take the order.
func (r *run) order(order wire.Order) {
	select {
	case r.orders <- order:
	default:
	}
}

func (r *run) sendOrders() {
	for {
		select {
		case order := <-r.orders:
			_ = wire.Send(r.session.Control, order)
		case <-r.session.CloseChan():
			return
		}
	}
}

// ping draws signs of life from a quiet job's agent, without which the seat would be given up.
func (r *run) ping() {
	for {
		select {
		case <-time.After(dispatcher.PulseEvery):
			_, _ = r.session.Ping()
		case <-r.session.CloseChan():
			return
		}
	}
}

func (r *run) note(problem error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.problems = append(r.problems, problem)
}
