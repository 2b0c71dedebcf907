package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/usher/usher/internal/seating/stash"
)

const (
	// Lifetime is how long a workspace stays after its last job.
	Lifetime = 14 * 24 * time.Hour

	measureEvery = time.Minute
	blockBytes   = 512
)

// A Workspace is a host's copy of a checkout, which one job holds at a time. Its entry is named
// CHECKOUT-MACHINE-N, and has the copy in "files", the list of what was sent in "manifest", and its bytes in "size".
type Workspace struct {
	Directory string
	IsWarm    bool // known after Receive

	entry  *stash.Entry
	sent   map[string]*sentFile
	saving sync.WaitGroup
}

// folders are where workspaces may be: the second is for a user with no home to write to.
func folders() []string {
	all := []string{filepath.Join(stash.Spare(), "workspaces")}
	if cache := stash.Cache(); cache != "" {
		all = append(all, filepath.Join(cache, "workspaces"))
	}
	return all
}

func list() (entries []stash.Listed) {
	for _, folder := range folders() {
		entries = append(entries, stash.List(folder, "")...)
	}
	slices.SortFunc(entries, func(a, b stash.Listed) int { return b.UsedAt.Compare(a.UsedAt) })
	return entries
}

// checkoutOf returns the key of a workspace's checkout, unless it is another machine's in a shared home, or is being removed.
func checkoutOf(entry stash.Listed) (key string, isHere bool) {
	key, rest, _ := strings.Cut(filepath.Base(entry.Path), "-")
	return key, strings.HasPrefix(rest, keyOf("")+"-") && !strings.Contains(rest, ".")
}

// Counts returns how many workspaces this host has for each checkout.
func Counts() map[string]int {
	counts := map[string]int{}
	for _, entry := range list() {
		if key, isHere := checkoutOf(entry); isHere {
			counts[key]++
		}
	}
	return counts
}

// Take returns the last used of a checkout's workspaces that are free, or else a new one.
func Take(key string) (*Workspace, error) {
	cache, err := stash.MakeOrSpare(stash.Cache())
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, entry := range list() {
		if checkout, isHere := checkoutOf(entry); isHere && checkout == key {
			paths = append(paths, entry.Path)
		}
	}
	for n := -len(paths); ; n++ {
		path := filepath.Join(cache, "workspaces", fmt.Sprintf("%s-%s-%d", filepath.Base(key), keyOf(""), n))
		if n < 0 {
			path = paths[len(paths)+n]
		}
		if entry, err := stash.Lock(path); !errors.Is(err, stash.ErrInUse) {
			return &Workspace{Directory: filepath.Join(path, "files"), entry: entry}, err
		}
	}
}

func (w *Workspace) manifestPath() string { return filepath.Join(w.entry.Path, "manifest") }

// Discard has Release remove the workspace, so that no later job runs in it.
func (w *Workspace) Discard() {
	w.saving.Wait()
	_ = os.Remove(w.manifestPath())
}

// Release frees the workspace for the next job. One that was never filled is removed.
func (w *Workspace) Release() {
	w.saving.Wait()
	w.sent = nil
	if _, err := os.Stat(w.manifestPath()); err != nil {
		w.entry.Remove()
		return
	}
	w.entry.Unlock()
}

// Trim brings the host's workspaces within a limit, after a job that wrote so many bytes to this one. Measuring reads
// every inode, so it is left out after a small job that follows another. The least recently used go first.
func (w *Workspace) Trim(limitBytes, writtenBytes int64) {
	sizePath := filepath.Join(w.entry.Path, "size")
	if info, err := os.Stat(sizePath); err != nil || time.Since(info.ModTime()) > measureEvery || writtenBytes > limitBytes/100 {
		_ = os.WriteFile(sizePath, strconv.AppendInt(nil, diskUsage(w.Directory), 10), 0o600) // it is measured again next time
	}
	for _, entry := range list() {
		text, _ := os.ReadFile(filepath.Join(entry.Path, "size"))
		if size, _ := strconv.ParseInt(string(text), 10, 64); size <= limitBytes || !entry.Evict() {
			limitBytes -= size
		}
	}
}

func diskUsage(directory string) (bytes int64) {
	_ = filepath.WalkDir(directory, func(path string, _ fs.DirEntry, _ error) error {
		var stat syscall.Stat_t
		if syscall.Lstat(path, &stat) == nil {
			bytes += stat.Blocks * blockBytes
		}
		return nil
	})
	return bytes
}

// Sweep removes the workspaces that have gone unused for so long.
func Sweep(unusedFor time.Duration) {
	for _, folder := range folders() {
		stash.Sweep(folder, "", unusedFor)
	}
}
