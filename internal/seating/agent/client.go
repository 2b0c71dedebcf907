package agent

import (
	"io"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/usher/usher/internal/seating/tape"
	"github.com/usher/usher/internal/seating/wire"
)

// serveAgain serves a client that has come back, or one that only looks in.
func (j *job) serveAgain(stream net.Conn, isOwner bool) {
	session, err := wire.AcceptJob(stream)
	if err != nil {
		return
	}
	defer session.Close()
	from, err := wire.Receive[wire.Position](session.Control)
	if err != nil {
		return
	}
	j.serve(session, from, isOwner)
	if isOwner {
		j.orphan(session)
	}
}

// serve passes the job's status and output to a client, and its orders and input back, until it is gone.
// The client hangs up first, so that it loses nothing that is on its way.
func (j *job) serve(session *wire.Job, from wire.Position, isOwner bool) {
	gone := session.CloseChan()
	j.mutex.Lock()
	if isOwner {
		if replaced := j.owner; replaced != nil { // its connection is dead, even if that has not been noticed
			go replaced.Close() //nolint:errcheck // as said
		}
		j.owner = session
		j.publish()
	}
	j.mutex.Unlock()
	status := j.await(gone, func(s wire.Status) bool { return s.Started || s.Complete })
	j.mutex.Lock()
	p := j.process
	j.mutex.Unlock()
	if p != nil && isOwner {
		go j.feed(p, session, from.Input)
	}
	go j.obey(p, session.Control)

	var starts [wire.Outputs]int64
	for i, stream := range session.Outputs() {
		starts[i] = max(from.Outputs[i], j.outputs[i].Extent().First)
		if from.Outputs[i] == wire.Unwanted {
			continue
		}
		go func() {
			err := j.outputs[i].Play(stream, starts[i], gone, func(offset int64) {
				if isOwner || j.isOrphan() {
					j.outputs[i].Release(offset - wire.InFlightBytes)
				}
			})
			if err != nil {
				_ = session.Close()
			}
			_ = stream.Close()
		}()
	}
	for !wire.IsClosed(gone) {
		told := status
		told.Starts = starts
		for i, output := range j.outputs {
			told.Ends[i] = output.Extent().End
		}
		_ = wire.Send(session.Control, told) // a failure closes the session
		status = j.await(gone, func(s wire.Status) bool { return s != status })
	}
}

func (j *job) isOrphan() bool {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return j.owner == nil || j.owner.IsClosed()
}

// obey carries out a client's orders until there are no more.
func (j *job) obey(p *process, control io.Reader) {
	for {
		order, err := wire.Receive[wire.Order](control)
		if err != nil {
			return
		}
		if p != nil && !j.current().Complete { // by then its process group's number may be another's
			p.obey(order)
		}
	}
}

// feed passes on the client's input, which starts at an offset: a client that comes back repeats some of it.
func (j *job) feed(p *process, session *wire.Job, offset int64) {
	p.feeding.Lock()
	defer p.feeding.Unlock()
	if _, err := io.CopyN(io.Discard, session.Stdio, p.fedBytes.Load()-offset); err != nil {
		return
	}
	for chunk := make([]byte, 512); ; {
		n, err := session.Stdio.Read(chunk)
		if n > 0 {
			if _, err := p.stdin.Write(chunk[:n]); err != nil {
				return
			}
			if p.fedBytes.Add(int64(n)) == int64(n) && p.stdin != p.terminal {
				go j.noticeReading(p)
			}
		}
		if err != nil {
			break
		}
		if n == len(chunk) && n < tape.ChunkBytes { // most jobs get little input, or none
			chunk = make([]byte, tape.ChunkBytes)
		}
	}
	if !session.IsClosed() && p.stdin != p.terminal { // input that was cut short must not pass for the whole
		_ = p.stdin.Close()
	}
}

// noticeReading tells the client when the job first reads its input. Until then the client only peeks at its own.
func (j *job) noticeReading(p *process) {
	for began := time.Now(); ; time.Sleep(min(time.Second, time.Millisecond/4+time.Since(began)/8)) {
		fedBytes, unread, err := p.fedBytes.Load(), 0, error(nil)
		isOpen := control(p.stdin, func(descriptor int) { unread, err = unix.IoctlGetInt(descriptor, unreadBytesRequest) })
		if !isOpen {
			return
		}
		if err != nil || int64(unread) < fedBytes {
			j.update(func(s *wire.Status) { s.ReadsInput = true })
			return
		}
	}
}

// control calls use with a file's descriptor, and is false if the file is closed.
func control(file *os.File, use func(descriptor int)) bool {
	raw, err := file.SyscallConn()
	return err == nil && raw.Control(func(descriptor uintptr) { use(int(descriptor)) }) == nil
}
