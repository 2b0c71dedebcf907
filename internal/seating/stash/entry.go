package stash

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// ErrInUse means that another job holds an entry.
var ErrInUse = errors.New("it is in use")

// An Entry is a folder that one holder uses at a time. The kernel unlocks it if its holder dies.
type Entry struct {
	Path string
	lock *os.File
}

// Lock makes the folder if need be, and takes it. It does not wait.
func Lock(path string) (*Entry, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(filepath.Join(path, "lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	held, _ := lock.Stat()
	named, _ := os.Stat(lock.Name())
	if errors.Is(err, syscall.EWOULDBLOCK) || err == nil && !os.SameFile(held, named) { // or just removed
		err = ErrInUse
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &Entry{path, lock}, nil
}

// Unlock gives the entry up. Its age counts from now.
func (e *Entry) Unlock() {
	now := time.Now()
	_ = os.Chtimes(e.Path, now, now)
	_ = syscall.Flock(int(e.lock.Fd()), syscall.LOCK_UN) // a child that is just being forked shares the file
	_ = e.lock.Close()
}

// Remove deletes the entry. It renames it first, so that nobody finds half of it.
func (e *Entry) Remove() {
	defer e.lock.Close()
	path := e.Path
	if doomed := path + ".removed-" + rand.Text(); os.Rename(path, doomed) == nil {
		path = doomed
	}
	RemoveAll(path)
}

// A Listed entry was last used at some time.
type Listed struct {
	Path   string
	UsedAt time.Time
}

// List returns the user's entries in a folder whose names start with a prefix.
func List(folder, prefix string) (entries []Listed) {
	names, _ := os.ReadDir(folder)
	for _, name := range names {
		if !strings.HasPrefix(name.Name(), prefix) {
			continue
		}
		if info, err := name.Info(); err == nil && isOwnFolder(info) {
			entries = append(entries, Listed{filepath.Join(folder, name.Name()), info.ModTime()})
		}
	}
	return entries
}

// Evict removes the entry, and reports true, unless it is in use.
func (l Listed) Evict() bool {
	entry, err := Lock(l.Path)
	if err == nil {
		entry.Remove()
	}
	return err == nil
}

// Sweep evicts the entries of List that have gone unused for their lifetime.
func Sweep(folder, prefix string, lifetime time.Duration) {
	for _, entry := range List(folder, prefix) {
		if time.Since(entry.UsedAt) >= lifetime {
			entry.Evict()
		}
	}
}
