package agent

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/usher/usher/internal/seating/stash"
	"github.com/usher/usher/internal/seating/wire"
	"github.com/usher/usher/internal/seating/workspace"
)

func newID() string {
	var id [4]byte
	_, _ = rand.Read(id[:]) // it never fails
	return hex.EncodeToString(id[:])
}

func socketPath(agent string) string { return filepath.Join(stash.Spare(), "agent-"+agent+".sock") }

// listen lets later agents reach this one's jobs. Without a socket they find only those that have ended.
func (a *agent) listen() (stop func()) {
	if stash.Make(stash.Spare()) != nil {
		return func() {}
	}
	listener, err := net.Listen("unix", socketPath(a.name))
	if err != nil {
		return func() {}
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err != nil { // out of descriptors, for now
				time.Sleep(time.Second)
				continue
			}
			// Only the agent at the other end can tell a client that left from a lost session.
			serving.Go(func() { a.serveStream(conn, func() bool { return true }) })
		}
	})
	return func() { _ = listener.Close(); serving.Wait() }
}

// serveOldJob serves a job of this agent's, of an earlier one's that still runs, or from the disk.
func (a *agent) serveOldJob(stream net.Conn, offer wire.Offer) {
	if offer.Ticket.Agent != a.name && forward(stream, offer) {
		return
	}
	j, err := a.find(offer.Ticket.ID)
	if err != nil {
		_ = wire.Send(stream, wire.Answer{Refusal: err.Error(), IsGone: errors.Is(err, errGone)})
		return
	}
	if offer.Verb == wire.Release {
		j.release()
	}
	if wire.Send(stream, wire.Answer{Ticket: offer.Ticket}) != nil {
		return
	}
	switch offer.Verb {
	case wire.Await:
		left := make(chan struct{})
		go func() { _, _ = io.Copy(io.Discard, stream); close(left) }()
		j.await(left, func(s wire.Status) bool { return s.Exited || s.Complete })
	case wire.Resume, wire.Visit:
		j.serveAgain(stream, offer.Verb == wire.Resume)
	default:
	}
}

// forward joins a client to the agent that holds its job. It is false if that agent has gone.
func forward(stream net.Conn, offer wire.Offer) bool {
	if stash.Make(stash.Spare()) != nil {
		return false
	}
	holder, err := net.Dial("unix", socketPath(offer.Ticket.Agent))
	if err != nil {
		return false
	}
	defer holder.Close()
	_ = wire.Send(holder, offer) // a failure shows in the next line
	answer, err := wire.Receive[wire.Answer](holder)
	if err != nil {
		return false
	}
	if wire.Send(stream, answer) == nil {
		wire.Splice(stream, holder)
	}
	return true
}

func (a *agent) release(ticket wire.Ticket) {
	near, far := net.Pipe()
	defer far.Close()
	go func() { _, _ = wire.Receive[wire.Answer](near); _ = near.Close() }()
	a.serveOldJob(far, wire.Offer{Verb: wire.Release, Ticket: ticket})
}

// sweep removes what has outlived its use, and what agents that were killed left behind.
func sweep() {
	for _, folder := range keptFolders() {
		stash.Sweep(folder, "", KeptLifetime)
	}
	workspace.Sweep(workspace.Lifetime)
	stash.Sweep(os.TempDir(), scratchPrefix, time.Minute)
	sockets, _ := filepath.Glob(socketPath("*"))
	for _, path := range sockets {
		if info, err := os.Lstat(path); err != nil || time.Since(info.ModTime()) < time.Minute {
			continue
		}
		if conn, err := net.Dial("unix", path); err == nil {
			_ = conn.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			_ = os.Remove(path)
		}
	}
}
