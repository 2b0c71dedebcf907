package agent

import (
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"sync"

	"github.com/usher/usher/internal/seating/launch"
	"github.com/usher/usher/internal/seating/transfer"
	"github.com/usher/usher/internal/seating/wire"
)

// A job is an accepted offer.
type job struct {
	*wire.Job
	directory string
	isScratch bool
	report    func(wire.Usage) // only the first call counts
	cleanup   sync.WaitGroup   // of the process group and the login shell, which may outlast the last status
}

// serveJob answers one offer, and runs the job if its client then asks.
func serveJob(stream net.Conn, report func(wire.Usage)) {
	defer stream.Close()
	offer, err := wire.Receive[wire.Offer](stream)
	if err != nil {
		return
	}
	j := &job{directory: offer.Directory, isScratch: offer.Directory == ""}
	err = j.prepareDirectory()
	if err == nil && offer.Folder != (wire.Folder{}) && !isShared(stream, j.directory, offer.Folder) {
		err = fmt.Errorf("has its own %s, without your edits here", j.directory)
	}
	if err != nil {
		_ = wire.Send(stream, wire.Answer{Refusal: err.Error()})
		return
	}
	var once sync.Once
	j.report = func(usage wire.Usage) {
		usage.Job = offer.Job
		once.Do(func() { report(usage) })
	}
	defer j.removeScratch()
	defer j.report(wire.Usage{})
	if wire.Send(stream, wire.Answer{}) != nil {
		return
	}
	if j.Job, err = wire.AcceptJob(stream); err != nil {
		return
	}

	runtime.LockOSThread() // see processAttributes
	defer runtime.UnlockOSThread()
	status := j.run()
	if !j.IsClosed() {
		j.report(wire.Usage{Code: status.Code})
	}
	status.Complete = true
	j.removeScratch()
	_, _, _ = j.Stdio.Close(), j.Stderr.Close(), j.Files.Close()
	_ = wire.Send(j.Control, status)
	<-j.CloseChan() // the client hangs up first, so that it loses nothing that is on its way
	j.cleanup.Wait()
}

func (j *job) run() wire.Status {
	if j.isScratch {
		if err := transfer.Unpack(j.Files, j.directory, []string{"."}); err != nil {
			return wire.Status{Code: 1, Problem: "receiving files: " + err.Error()}
		}
	}
	// The spec follows the files, so a job never starts on half of them.
	spec, err := wire.Receive[wire.Spec](j.Control)
	if err != nil || len(spec.Command) == 0 {
		return wire.Status{Code: 1, Problem: "received no command"}
	}
	directory, err := j.enter(spec.Inside)
	if err != nil {
		return wire.Status{Code: 1, Problem: err.Error()}
	}
	sent := transfer.TakeSnapshot(directory, spec.Fetch)
	if !spec.OnlyEnv {
		j.awaitLogin()
	}
	if j.IsClosed() {
		j.report(wire.Usage{})
		return wire.Status{Code: 1, Problem: "given up before it started"}
	}
	process, err := start(spec, directory)
	if failure, ok := errors.AsType[*launch.Failure](err); ok {
		return wire.Status{Code: failure.Code(), Problem: failure.Error()}
	} else if err != nil {
		return wire.Status{Code: 1, Problem: err.Error()}
	}
	started := wire.Status{Started: true}
	if !spec.OnlyEnv {
		started.Notice = loginNotice()
	}
	_ = wire.Send(j.Control, started)
	status := j.attend(process)
	if err := j.sendBack(directory, spec.Fetch, sent); err != nil {
		status.Problem = err.Error()
	}
	return status
}

// attend connects a process to its client, until it has exited and its output is sent.
func (j *job) attend(p *process) wire.Status {
	defer p.closePipes()
	go func() {
		_, _ = io.Copy(p.stdin, j.Stdio)
		if !j.IsClosed() { // input that a lost client cut short must not pass for the whole
			_ = p.stdin.Close()
		}
	}()
	var output sync.WaitGroup
	output.Go(func() { _, _ = io.Copy(j.Stdio, p.stdout); _ = j.Stdio.Close() })
	output.Go(func() { _, _ = io.Copy(j.Stderr, p.stderr) })

	interrupted, exited, finished := make(chan struct{}), make(chan struct{}), make(chan struct{})
	go p.obey(j.Control, sync.OnceFunc(func() { close(interrupted) }))
	j.cleanup.Go(func() { j.guard(p, interrupted, exited, finished) })

	status, usage := p.wait()
	close(exited)
	j.report(usage)
	_ = wire.Send(j.Control, status)
	output.Wait()
	if !j.IsClosed() {
		close(finished)
	}
	return status
}

// guard ends the process group if the client is lost, or once an interrupted job's first process
// has exited. A job that finishes by itself may leave processes behind, as it could anywhere.
func (j *job) guard(p *process, interrupted, exited, finished <-chan struct{}) {
	lost := j.CloseChan()
	select {
	case <-lost:
	case <-interrupted:
	}
	if wire.IsClosed(finished) && !wire.IsClosed(interrupted) {
		return
	}
	select {
	case <-lost:
	case <-exited:
	}
	p.endGroup()
	<-lost
	p.closePipes() // a process that left the group may hold them
}

func (j *job) sendBack(directory string, patterns []string, sent transfer.Snapshot) error {
	if len(patterns) == 0 {
		return nil
	}
	names, missing := transfer.Find(directory, patterns)
	if err := sent.PackChanges(j.Files, directory, names); err != nil {
		return fmt.Errorf("fetching files: %w", err)
	}
	if len(missing) > 0 {
		return fmt.Errorf("the job left nothing to fetch at %q", missing)
	}
	return nil
}
