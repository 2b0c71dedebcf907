package workspace

import (
	"cmp"
	"encoding/binary"
	"errors"
	"hash/fnv"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/usher/usher/internal/seating/transfer"
	"github.com/usher/usher/internal/seating/wire"
)

// An inventory is the host's question about files that jobs made or, last, the keys of the sent files that it has intact.
type inventory struct {
	Strays  []string
	Keys    []uint64
	Problem string
}

// A verdict is the client's answer to an inventory.
type verdict struct {
	Ignored []string // of the strays, and so kept
	Dropped []uint64 // of the keys
}

func fileKey(file *transfer.File) uint64 {
	hash, text := fnv.New64a(), append(make([]byte, 0, 128), file.Name...)
	for _, n := range []int64{file.Bytes, file.ModifiedNano, file.ChangedNano, int64(file.Mode)} {
		text = binary.LittleEndian.AppendUint64(text, uint64(n))
	}
	_, _ = hash.Write(text)
	return hash.Sum64()
}

// Update brings the workspace at the other end of control up to date with the files. It writes those that it lacks to archive.
func (r *Repository) Update(control io.ReadWriter, archive io.Writer, files []transfer.File) error {
	held, err := r.answerStrays(control)
	if err != nil {
		return err
	}
	isWanted := make(map[uint64]bool, len(held))
	for _, key := range held {
		isWanted[key] = false
	}
	var changed []transfer.File
	for _, file := range files {
		key := fileKey(&file)
		if _, isHeld := isWanted[key]; isHeld {
			isWanted[key] = true
			continue
		}
		file.Tag = strconv.FormatUint(key, 16)
		changed = append(changed, file)
		awaitNextTick(file.ChangedNano)
	}
	dropped := slices.DeleteFunc(held, func(key uint64) bool { return isWanted[key] })
	if err := wire.Send(control, verdict{Dropped: dropped}); err != nil {
		return err
	}
	// The host gives the files new times in this order, since make compares them with one another too.
	slices.SortStableFunc(changed, func(a, b transfer.File) int { return cmp.Compare(a.ModifiedNano, b.ModifiedNano) })
	return transfer.Pack(archive, changed)
}

func (r *Repository) answerStrays(control io.ReadWriter) (keys []uint64, err error) {
	for {
		next, err := wire.Receive[inventory](control)
		if next.Problem != "" {
			err = errors.New(next.Problem)
		}
		if err != nil || len(next.Strays) == 0 {
			return next.Keys, err
		}
		ignored, err := r.ignored(next.Strays)
		if err == nil {
			err = wire.Send(control, verdict{Ignored: ignored})
		}
		if err != nil {
			return nil, err
		}
	}
}

// awaitNextTick waits until the file system's clock has moved on from a time. A file that is read after that
// cannot be edited again without getting a new stamp, and a file that is made after that is newer.
func awaitNextTick(unixNano int64) {
	tick := 10 * time.Millisecond
	if unixNano%1e9 == 0 { // it keeps only seconds, or pairs of them
		tick = 2 * time.Second
	}
	if wait := tick - time.Since(time.Unix(0, unixNano)); wait <= tick { // a clock that is ahead says nothing
		time.Sleep(wait)
	}
}
