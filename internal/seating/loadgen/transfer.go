package loadgen

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"sync"

	"github.com/usher/usher/internal/fault"
)

const (
	blockBytes   = 64 << 10
	scratchBytes = 64 << 20
)

// noise is a block that no disk or link can compress.
var noise = sync.OnceValue(func() []byte {
	block := make([]byte, blockBytes)
	_, _ = rand.Read(block) // never fails
	return block
})

// scratch is a file of bounded size with no name, so that even a killed process leaves none behind.
type scratch struct {
	*os.File
	written int64
}

func newScratch(dir string) (*scratch, error) {
	file, err := os.CreateTemp(dir, "usher-load-")
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return nil, fault.At(cmp.Or(dir, os.TempDir()), 0, "cannot hold a scratch file: "+pathErr.Err.Error(), "give a directory that you can write to")
	} else if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	return &scratch{File: file}, nil
}

// write returns once the blocks are on the disk.
func (s *scratch) write(blocks int) error {
	for range blocks {
		if _, err := s.WriteAt(noise(), s.written%scratchBytes); err != nil {
			return err
		}
		s.written += blockBytes
	}
	return s.Sync()
}

// pace hands move whole blocks at the wanted rate, and returns the bytes moved.
func pace(ctx context.Context, bytesPerSec demand, move func(blocks int) error) (moved int64, err error) {
	owed := 0.0
	err = eachTick(ctx, 2*tick, func(elapsedSec float64) error {
		owed += bytesPerSec() * elapsedSec
		blocks := int(owed / blockBytes)
		if blocks == 0 {
			return nil
		}
		owed, moved = owed-float64(blocks*blockBytes), moved+int64(blocks*blockBytes)
		return move(blocks)
	})
	return moved, err
}

// loadDisk only writes, since reads would come from the cache.
func loadDisk(ctx context.Context, bytesPerSec demand, dir string) (int64, error) {
	file, err := newScratch(dir)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return pace(ctx, bytesPerSec, file.write)
}

// loadLoopback sends to a listener of its own, so that nothing leaves the host.
func loadLoopback(ctx context.Context, bytesPerSec demand) (int64, error) {
	sender, receiver, err := loopbackPair()
	if err != nil {
		return 0, err
	}
	defer sender.Close()
	defer receiver.Close()
	go io.Copy(io.Discard, receiver) //nolint:errcheck // it ends when the pair is closed
	return pace(ctx, bytesPerSec, func(blocks int) (err error) {
		for ; blocks > 0 && err == nil; blocks-- {
			_, err = sender.Write(noise())
		}
		return err
	})
}

// loopbackPair listens only until its own connection has arrived.
func loopbackPair() (sender, receiver net.Conn, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, nil, err
	}
	defer listener.Close()
	if sender, err = net.Dial("tcp", listener.Addr().String()); err != nil {
		return nil, nil, err
	}
	for {
		if receiver, err = listener.Accept(); err != nil {
			return nil, nil, errors.Join(err, sender.Close())
		}
		if receiver.RemoteAddr().String() == sender.LocalAddr().String() {
			return sender, receiver, nil
		}
		_ = receiver.Close() // a stranger's
	}
}
