// Package tape holds the recent part of a stream, so that a reader can go on from where a lost connection left it.
package tape

import (
	"errors"
	"io"
	"math"
	"os"
	"sync"
	"time"
)

// ChunkBytes is the most that is passed on in one write.
const ChunkBytes = 32 << 10

// Endless is the capacity of a tape that never wraps around.
const Endless = math.MaxInt64 / 2

// ErrOverwritten means that a reader fell behind by more than the tape holds.
var ErrOverwritten = errors.New("the output was overwritten before it was read")

// A Tape is a ring buffer, in memory or in a file. Offsets count from the start of the stream; the byte at an
// offset is stored at that offset modulo the capacity. It is safe for one writer and many readers.
type Tape struct {
	mutex   sync.Mutex
	changed *sync.Cond
	memory  []byte
	file    *os.File
	extent  Extent
	needed  int64 // the writer waits rather than overwrite this offset, or a later one
	isEnded bool
}

// Extent says what a tape holds.
type Extent struct{ First, End, CapacityBytes int64 }

// New returns an empty tape in memory, which it takes only as it fills.
func New(capacityBytes int64) *Tape {
	t := &Tape{extent: Extent{CapacityBytes: capacityBytes}}
	t.changed = sync.NewCond(&t.mutex)
	return t
}

// Open returns the ended tape that a file holds.
func Open(file *os.File, extent Extent) *Tape {
	t := New(0)
	t.file, t.extent, t.isEnded = file, extent, true
	return t
}

// Extent returns what the tape holds now.
func (t *Tape) Extent() Extent {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.extent
}

// Write waits while the tape is full of bytes that are still needed, or while its disk is full.
func (t *Tape) Write(p []byte) (written int, err error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for e := &t.extent; written < len(p); {
		if t.isEnded {
			return written, io.ErrClosedPipe
		}
		at := e.End % e.CapacityBytes
		n := min(int64(len(p)-written), e.CapacityBytes-at, t.needed+e.CapacityBytes-e.End)
		if n <= 0 {
			t.changed.Wait()
			continue
		}
		e.First = max(e.First, e.End+n-e.CapacityBytes)
		if t.store(p[written:][:n], at) != nil {
			t.mutex.Unlock()
			time.Sleep(time.Second)
			t.mutex.Lock()
			continue
		}
		written, e.End = written+int(n), e.End+n
		t.changed.Broadcast()
	}
	return written, nil
}

func (t *Tape) store(p []byte, at int64) (err error) {
	switch {
	case t.file != nil:
		_, err = t.file.WriteAt(p, at)
	case at == int64(len(t.memory)):
		if len(t.memory)+len(p) > 2*ChunkBytes && int64(cap(t.memory)) < t.extent.CapacityBytes {
			t.memory = append(make([]byte, 0, t.extent.CapacityBytes), t.memory...) // one step leaves less garbage
		}
		t.memory = append(t.memory, p...)
	default:
		copy(t.memory[at:], p)
	}
	return err
}

// End marks the end of the stream, and fails any write that waits.
func (t *Tape) End() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.isEnded = true
	t.changed.Broadcast()
}

// Release lets the writer overwrite what lies before an offset. After Release(Endless) it never waits.
func (t *Tape) Release(offset int64) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.needed = max(t.needed, offset)
	t.changed.Broadcast()
}

// Hold returns the first offset that has not been released, and so cannot be overwritten.
func (t *Tape) Hold() int64 {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.needed
}

// MoveTo makes a file hold the tape from now on, with a capacity no less than it had.
// On failure the tape stays as it was.
func (t *Tape) MoveTo(file *os.File, capacityBytes int64) error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	chunk := make([]byte, ChunkBytes)
	for offset := t.extent.First; offset < t.extent.End; {
		at := offset % capacityBytes
		n, err := t.load(chunk[:min(ChunkBytes, capacityBytes-at)], offset)
		if err == nil {
			_, err = file.WriteAt(chunk[:n], at)
		}
		if err != nil {
			return err
		}
		offset += int64(n)
	}
	t.file, t.memory, t.extent.CapacityBytes = file, nil, capacityBytes
	t.changed.Broadcast()
	return nil
}

func (t *Tape) load(p []byte, offset int64) (int, error) {
	at := offset % t.extent.CapacityBytes
	p = p[:min(int64(len(p)), t.extent.CapacityBytes-at, t.extent.End-offset)]
	if t.file != nil {
		return t.file.ReadAt(p, at)
	}
	return copy(p, t.memory[at:]), nil
}

// Play copies the stream to w, from an offset to its end, and calls sent with the offset after each write.
// It gives up with io.ErrClosedPipe when stop is closed.
func (t *Tape) Play(w io.Writer, offset int64, stop <-chan struct{}, sent func(offset int64)) error {
	isStopped, done := false, make(chan struct{})
	defer close(done)
	go func() {
		select {
		case <-done:
		case <-stop:
			t.mutex.Lock()
			defer t.mutex.Unlock()
			isStopped = true
			t.changed.Broadcast()
		}
	}()
	for chunk := []byte(nil); ; sent(offset) {
		var err error
		if chunk, err = t.next(chunk, offset, &isStopped); err != nil || len(chunk) == 0 {
			return err
		}
		if _, err := w.Write(chunk); err != nil {
			return err
		}
		offset += int64(len(chunk))
	}
}

// next waits for the bytes at an offset, and returns none at the end. It reuses chunk if that is large enough.
func (t *Tape) next(chunk []byte, offset int64, isStopped *bool) ([]byte, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for offset >= t.extent.End && !t.isEnded && !*isStopped {
		t.changed.Wait()
	}
	switch {
	case *isStopped:
		return nil, io.ErrClosedPipe
	case offset < t.extent.First:
		return nil, ErrOverwritten
	case offset >= t.extent.End:
		return nil, nil
	}
	if size := min(ChunkBytes, t.extent.End-offset); int64(cap(chunk)) < size {
		chunk = make([]byte, size)
	}
	n, err := t.load(chunk[:cap(chunk)], offset)
	return chunk[:n], err
}
