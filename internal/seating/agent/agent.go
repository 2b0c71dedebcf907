// Package agent is usher on a host: it samples the load, reports it, and runs jobs.
package agent

import (
	"context"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/usher/usher/internal/seating/wire"
)

// ServeStdio serves the helper at the other end of standard input and output.
func ServeStdio(ctx context.Context, timeout time.Duration) error {
	// Catching these also gives jobs their default actions, even if the agent inherited them ignored.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM, syscall.SIGPIPE)
	defer stop()
	var files [2]*os.File
	for descriptor := range files {
		// Only a file that does not block can be closed under a read, as a lost heartbeat requires.
		if err := syscall.SetNonblock(descriptor, true); err != nil {
			return err
		}
		own, err := syscall.Dup(descriptor)
		if err != nil {
			return err
		}
		syscall.CloseOnExec(own)
		files[descriptor] = os.NewFile(uintptr(own), "helper")
	}
	return Serve(ctx, wire.Pipes{Reader: files[0], Writer: files[1], Ends: [2]io.Closer{files[0], files[1]}}, timeout)
}

// Serve reports to a helper and runs its jobs, until it leaves or is silent for the timeout.
// Jobs that still run are then ended.
func Serve(ctx context.Context, conn io.ReadWriteCloser, timeout time.Duration) error {
	if _, err := io.WriteString(conn, wire.Greeting); err != nil {
		return err
	}
	session, err := yamux.Server(conn, wire.HostConfig(timeout))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = session.Close() })
	reports, err := session.Accept()
	if err != nil {
		return err
	}

	ended := make(chan wire.Usage)
	var work sync.WaitGroup
	var watchErr error
	work.Go(func() {
		defer cancel()
		watchErr = Watch(ctx, ended, func(report wire.Report) error { return wire.Send(reports, report) })
	})
	for {
		stream, err := session.Accept()
		if err != nil {
			break
		}
		work.Go(func() {
			serveJob(stream, func(usage wire.Usage) {
				select {
				case ended <- usage:
				case <-ctx.Done():
				}
			})
		})
	}
	cancel()
	work.Wait()
	return watchErr
}
