package agent

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/usher/usher/internal/seating/launch"
	"github.com/usher/usher/internal/seating/stash"
	"github.com/usher/usher/internal/seating/tape"
	"github.com/usher/usher/internal/seating/wire"
)

// A job is an accepted offer. It outlasts any one connection to its client.
type job struct {
	id       string
	outputs  [wire.Outputs]*tape.Tape
	released chan struct{} // closed once nobody wants the job or its output

	mutex    sync.Mutex // guards what follows
	changed  chan struct{}
	status   wire.Status
	process  *process
	owner    *wire.Job // the connection of the usher run that waits for it, if there is one
	keptPath string    // where its output is on disk, if it is
	kept     *stash.Entry
	isSaved  bool // its end is on disk
}

func newJob(id string) *job {
	j := &job{id: id, released: make(chan struct{}), changed: make(chan struct{})}
	for i := range j.outputs {
		j.outputs[i] = tape.New(wire.TapeBytes)
	}
	return j
}

// serveNewJob answers an offer to run a job, and runs it if its client then asks.
func (a *agent) serveNewJob(stream net.Conn, offer wire.Offer, isSessionLost func() bool) {
	site, err := prepareSite(stream, offer)
	if err != nil {
		_ = wire.Send(stream, wire.Answer{Refusal: err.Error()})
		return
	}
	j := newJob(newID())
	a.jobs.Store(j.id, j)
	report := func(usage wire.Usage) {
		if w := site.workspace; w != nil {
			a.countWorkspaces()
			a.running.Go(func() {
				w.Trim(offer.WorkspaceBytes, usage.DiskBytes)
				a.countWorkspaces()
				debug.FreeOSMemory() // a large checkout's manifest takes as much as the rest of the agent
			})
		}
		usage.Job = offer.Job
		a.report(usage)
	}
	_ = wire.Send(stream, wire.Answer{Ticket: wire.Ticket{ID: j.id, Agent: a.name}}) // a failure shows below
	session, spec, err := j.receive(stream, site)
	a.running.Go(func() {
		defer a.jobs.Delete(j.id)
		done := make(chan struct{})
		defer close(done)
		defer context.AfterFunc(a.life, func() { j.shutDown(done) })()
		j.run(spec, site, err, report)
		j.await(j.released, func(wire.Status) bool { return j.isSaved })
	})
	if session != nil {
		j.serve(session, wire.Position{}, !spec.Detach)
	}
	switch {
	case spec.Detach && (j.current().Started || isSessionLost()):
	case isSessionLost(): // also if it never started, which its client may need to be told
		j.orphan(session)
	default:
		j.release()
	}
}

// receive takes in the job's files and its command. That follows the files, so a job never starts on half of them.
func (j *job) receive(stream net.Conn, site *site) (session *wire.Job, spec wire.Spec, err error) {
	if session, err = wire.AcceptJob(stream); err != nil {
		return nil, spec, err
	}
	filesErr := site.receive(session)
	if spec, err = wire.Receive[wire.Spec](session.Control); err != nil || len(spec.Command) == 0 {
		return session, wire.Spec{}, errors.New(wire.NoCommand)
	}
	if filesErr != nil {
		return session, spec, fmt.Errorf("receiving files: %w", filesErr)
	}
	if spec.Detach { // nobody need read its output, so the newest replaces the oldest
		if err := j.keep(); err != nil {
			return session, spec, fmt.Errorf("cannot keep a job's output: %w", err)
		}
		for _, output := range j.outputs {
			output.Release(tape.Endless)
		}
	}
	return session, spec, nil
}

// run sees the job to its end, unless it has failed already.
func (j *job) run(spec wire.Spec, site *site, failure error, report func(wire.Usage)) {
	runtime.LockOSThread() // see processAttributes
	defer runtime.UnlockOSThread()
	var p *process
	if failure == nil {
		p, failure = j.start(spec, site)
	}
	var usage wire.Usage
	if failure == nil {
		usage = j.attend(p, spec)
		if site.workspace != nil {
			p.ending.Wait() // or what is left of an interrupted build would write among the next job's files
			if p.leavesProcesses(j.released) {
				site.workspace.Discard()
			}
		}
		failure = site.sendBack(j.outputs[wire.Files], spec.Fetch, usage.Code == 0)
		usage.Seconds += site.fillSec
	} else if !wire.IsClosed(j.released) && len(spec.Command) > 0 {
		usage.Code = 1
		if launchFailure, ok := errors.AsType[*launch.Failure](failure); ok {
			usage.Code = launchFailure.Code()
		}
	}
	site.close()
	report(usage)
	for _, output := range j.outputs {
		output.End()
	}
	j.update(func(s *wire.Status) {
		if s.Complete = true; failure != nil {
			s.Problem = failure.Error()
		}
		if !s.Started {
			s.Code = max(1, usage.Code)
		}
	})
	if p != nil {
		p.ending.Wait()
	}
}

func (j *job) start(spec wire.Spec, site *site) (*process, error) {
	if err := site.enter(spec); err != nil {
		return nil, err
	}
	if !spec.OnlyEnv {
		awaitLogin(j.released)
	}
	if wire.IsClosed(j.released) {
		return nil, errors.New("given up before it started")
	}
	return start(spec, site.directory)
}

// attend returns when a process has exited and its output has ended.
func (j *job) attend(p *process, spec wire.Spec) wire.Usage {
	defer p.closePipes()
	p.timer = time.AfterFunc(math.MaxInt64, func() {
		j.update(func(s *wire.Status) { s.TimedOut = true })
		p.end()
	})
	j.update(func(s *wire.Status) {
		j.process, s.Started = p, true
		if !spec.OnlyEnv {
			s.Notice = loginNotice()
		}
	})
	if spec.Detach {
		_ = p.stdin.Close()
	}
	p.limitTime(spec.Timeout)
	var output sync.WaitGroup
	for i, pipe := range p.outputs {
		output.Go(func() { pipe.copyTo(j.outputs[i]); j.outputs[i].End() })
	}
	finished := make(chan struct{})
	p.ending.Go(func() { p.guard(j.released, finished) })

	exit, usage := p.wait(func() { j.update(func(s *wire.Status) { s.Stops++ }) })
	j.update(func(s *wire.Status) {
		s.Exited, s.Code, s.Signal, s.Seconds = true, exit.Code, exit.Signal, usage.Seconds
		if s.TimedOut {
			usage.Code = 1
		}
	})
	output.Wait()
	p.timer.Stop()
	close(finished)
	return usage
}

// update changes the status, with the mutex held.
func (j *job) update(change func(*wire.Status)) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	change(&j.status)
	j.publish()
}

// publish tells the clients, and the disk, of a change. The caller holds the mutex.
func (j *job) publish() {
	if j.kept != nil && j.save() == nil && j.status.Complete {
		j.kept.Unlock()
		j.kept, j.isSaved = nil, true
	}
	close(j.changed)
	j.changed = make(chan struct{})
}

func (j *job) current() wire.Status { return j.await(nil, func(wire.Status) bool { return true }) }

// await returns the status once it meets a condition, which is tested with the mutex held, or once stop is closed.
func (j *job) await(stop <-chan struct{}, condition func(wire.Status) bool) wire.Status {
	for {
		j.mutex.Lock()
		status, changed := j.status, j.changed
		isMet := condition(status)
		j.mutex.Unlock()
		if isMet {
			return status
		}
		select {
		case <-changed:
		case <-stop:
			return status
		}
	}
}

// orphan keeps a job whose client is cut off, until that comes back or KeptLifetime has passed.
func (j *job) orphan(lost *wire.Job) {
	_ = j.keep() // without a disk the job waits, with its output in memory
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), KeptLifetime)
		defer cancel()
		j.await(ctx.Done(), func(wire.Status) bool { return j.owner != lost || j.isSaved || wire.IsClosed(j.released) })
		if ctx.Err() != nil {
			j.release()
		}
	}()
}

// shutDown ends the job and keeps its output, as the host goes down. It releases one that is not done soon.
func (j *job) shutDown(done <-chan struct{}) {
	_ = j.keep() // without a disk it is released
	j.update(func(s *wire.Status) {
		if j.process != nil && !s.Complete {
			j.process.end()
			s.Problem = "the job was ended, because its agent was told to stop"
		}
	})
	select {
	case <-done:
	case <-time.After(2 * killAfter):
		j.release()
	}
}

// release ends the job if it runs, and drops its output.
func (j *job) release() {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if wire.IsClosed(j.released) {
		return
	}
	close(j.released)
	for _, output := range j.outputs {
		output.End()
	}
	if j.kept != nil {
		j.kept.Remove()
	} else if j.keptPath != "" {
		stash.RemoveAll(j.keptPath)
	}
	j.kept = nil
	j.publish()
}
