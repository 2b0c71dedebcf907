// Package agent is usher on a host: it samples the load, reports it, and runs jobs.
//
// An agent serves one ssh session. If that is lost, the agent stays until its jobs have ended, and
// keeps their output on disk. The agent of a later session reaches those jobs through its socket.
package agent

import (
	"context"
	"io"
	"net"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"

	"github.com/usher/usher/internal/seating/wire"
	"github.com/usher/usher/internal/seating/workspace"
)

type agent struct {
	life    context.Context // its end ends the jobs
	name    string          // of its socket
	jobs    sync.Map        // each *job that runs, or is held only in memory, by its ID
	running sync.WaitGroup  // those jobs
	report  func(wire.Usage)

	counting   sync.Mutex
	workspaces atomic.Pointer[map[string]int]
}

func (a *agent) countWorkspaces() {
	a.counting.Lock() // so that an older count cannot replace a newer
	defer a.counting.Unlock()
	a.workspaces.Store(new(workspace.Counts()))
}

// ServeStdio serves the helper at the other end of standard input and output, until it leaves or is
// silent for the timeout. It returns once its jobs have ended too.
func ServeStdio(ctx context.Context, timeout time.Duration, platform string) error {
	// Catching these also gives jobs their default actions, even if the agent inherited them ignored.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
	conn, err := takeStdio()
	if err != nil {
		return err
	}
	if _, err := io.WriteString(conn, wire.Greeting); err != nil {
		return err
	}
	session, err := yamux.Server(conn, wire.HostConfig(timeout))
	if err != nil {
		return err
	}
	ended := make(chan wire.Usage)
	a := &agent{life: ctx, name: newID(), report: func(usage wire.Usage) {
		select {
		case ended <- usage:
		case <-session.CloseChan():
		}
	}}
	stopListening := a.listen()
	defer stopListening()
	defer a.running.Wait()
	a.countWorkspaces()
	a.running.Go(func() { sweep(); a.countWorkspaces() })
	return a.serveSession(session, ended, platform)
}

func (a *agent) serveSession(session *yamux.Session, ended <-chan wire.Usage, platform string) (watchErr error) {
	ctx, cancel := context.WithCancel(a.life)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = session.Close() })
	reports, err := session.Accept()
	if err != nil {
		return err
	}
	var work sync.WaitGroup
	work.Go(func() {
		defer cancel()
		gpus := findGPUs(ctx)
		watchErr = Watch(ctx, ended, func(report wire.Report) error {
			report.Platform, report.GPUs, report.Workspaces = platform, gpus, *a.workspaces.Load()
			return wire.Send(reports, report)
		})
	})
	for {
		stream, err := session.Accept()
		if err != nil {
			break
		}
		work.Go(func() { a.serveStream(stream, session.IsClosed) })
	}
	cancel()
	work.Wait()
	return watchErr
}

// serveStream answers one offer. A client that hangs up gives its job up; one whose session is lost does not.
func (a *agent) serveStream(stream net.Conn, isSessionLost func() bool) {
	defer stream.Close()
	offer, err := wire.Receive[wire.Offer](stream)
	if err != nil {
		return
	}
	switch offer.Verb {
	case wire.Run:
		a.serveNewJob(stream, offer, isSessionLost)
	case wire.Clean:
		workspace.Sweep(0)
		a.countWorkspaces()
		_ = wire.Send(stream, wire.Answer{})
	default:
		a.serveOldJob(stream, offer)
	}
	if offer.Verb == wire.Resume && !isSessionLost() {
		a.release(offer.Ticket)
	}
}

// takeStdio moves the connection off the standard descriptors, so that closing it ends the ssh session's pipes.
func takeStdio() (io.ReadWriteCloser, error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	var files [2]*os.File
	for descriptor := range files {
		if files[descriptor], err = pollable(descriptor); err != nil {
			return nil, err
		}
		if err := unix.Dup2(int(null.Fd()), descriptor); err != nil {
			return nil, err
		}
	}
	return wire.Pipes{Reader: files[0], Writer: files[1], Ends: [2]io.Closer{files[0], files[1]}}, nil
}

// pollable returns a copy of a descriptor that does not block. Only such a file can be closed under a read.
func pollable(descriptor int) (*os.File, error) {
	own, err := unix.FcntlInt(uintptr(descriptor), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, err
	}
	err = syscall.SetNonblock(own, true)
	return os.NewFile(uintptr(own), "stream"), err
}
