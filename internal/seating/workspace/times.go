package workspace

import (
	"cmp"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/usher/usher/internal/seating/transfer"
)

// timeStep is the least difference of times that common file systems keep.
const timeStep = 100 * time.Nanosecond

func isInHistory(name string) bool { return strings.Contains("/"+name, "/.git/") }

func isRegular(stamp transfer.Stamp) bool { return stamp.Mode&unix.S_IFMT == unix.S_IFREG }

// keepOrder renews the times of the files that were newer than one whose contents have been put back. Otherwise
// a tracked file that make generates would pass for newer than its edited source, and never be generated again.
// It does the same from the files that a new link leads to, since make goes by their times and not the link's.
// before is the workspace's files as the last job got them. It returns the last time that it gave.
func (w *Workspace) keepOrder(before []*sentFile, now time.Time) (time.Time, error) {
	since, targets := int64(math.MaxInt64), w.newLinkTargets()
	for _, old := range before {
		if !old.isIntact && w.isPutBack(old) || isWithinAny(old.Name, targets) && !isInHistory(old.Name) {
			since = min(since, old.Stamp.ModifiedNano)
		}
	}
	if since == math.MaxInt64 {
		return now, nil
	}
	// The files that the user has changed come last, by the times that they got on arrival.
	times := make(map[*sentFile]int64, len(w.sent))
	for _, file := range w.sent {
		times[file] = math.MaxInt64/2 + file.Stamp.ModifiedNano
	}
	for _, old := range before {
		if file := w.sent[old.Name]; file != nil && file.Key == old.Key {
			times[file] = old.Stamp.ModifiedNano
		}
	}
	var later []*sentFile
	for file, at := range times {
		if at >= since && isRegular(file.Stamp) && !isInHistory(file.Name) {
			later = append(later, file)
		}
	}
	slices.SortFunc(later, func(a, b *sentFile) int { return cmp.Compare(times[a], times[b]) })
	for i, file := range later {
		if i == 0 || times[file] != times[later[i-1]] {
			now = now.Add(timeStep)
		}
		path := filepath.Join(w.Directory, file.Name)
		if err := os.Chtimes(path, now, now); err != nil {
			return now, err
		}
		file.Stamp, _ = transfer.StampOf(path)
	}
	return now, nil
}

// newLinkTargets returns the files and folders to which the links that have just arrived lead.
func (w *Workspace) newLinkTargets() (names []string) {
	top, _ := filepath.EvalSymlinks(w.Directory)
	for _, file := range w.sent {
		if file.isIntact || file.Stamp.Mode&unix.S_IFMT != unix.S_IFLNK {
			continue
		}
		target, _ := filepath.EvalSymlinks(filepath.Join(top, file.Name)) // it may lead nowhere
		if name, err := filepath.Rel(top, target); err == nil && filepath.IsLocal(name) {
			names = append(names, name)
		}
	}
	return names
}

// isPutBack reports whether a file has just been sent again in place of other contents, or of none.
func (w *Workspace) isPutBack(old *sentFile) bool {
	if file := w.sent[old.Name]; file == nil || file.Key != old.Key || !isRegular(file.Stamp) || isInHistory(file.Name) {
		return false
	}
	contents, err := transfer.ContentsOf(filepath.Join(w.Directory, old.Name))
	return err != nil || contents != old.contentsLeft
}
