// Package stash is where the seating side keeps things on a machine: private folders, stored records
// with a version, and entries that are locked while in use and swept once they are old.
package stash

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// State returns usher's folder under $XDG_STATE_HOME, without making it.
func State() string { return underHome("XDG_STATE_HOME", ".local/state") }

// Cache returns usher's folder under $XDG_CACHE_HOME, without making it.
func Cache() string { return underHome("XDG_CACHE_HOME", ".cache") }

// underHome returns "" where there is no home.
func underHome(variable, usual string) string {
	if base := os.Getenv(variable); filepath.IsAbs(base) {
		return filepath.Join(base, "usher")
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	folder, _ := filepath.Abs(filepath.Join(home, usual, "usher"))
	return folder
}

// Spare is the folder for sockets, whose paths must be short, and for a user with no home to write to.
func Spare() string { return fmt.Sprintf("/tmp/usher-%d", os.Getuid()) }

// Make makes a folder of usher's, such as State, that only the user can enter.
func Make(folder string) error {
	if folder == "" {
		return errors.New("$HOME is not defined")
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	stat := os.Stat
	if folder == Spare() {
		stat = os.Lstat // anyone could have put a link there
	}
	info, err := stat(folder)
	if err != nil {
		return err
	}
	if !isOwnFolder(info) {
		return errors.New(folder + " is not a folder of your own")
	}
	if info.Mode().Perm() != 0o700 {
		err = os.Chmod(folder, 0o700) //nolint:gosec // a folder needs its search bit
	}
	if err == nil && unix.Access(folder, unix.W_OK) != nil {
		err = errors.New(folder + " is read-only")
	}
	return err
}

func isOwnFolder(info fs.FileInfo) bool {
	owner, ok := info.Sys().(*syscall.Stat_t)
	return ok && info.IsDir() && int(owner.Uid) == os.Getuid()
}

// MakeOrSpare makes a folder or, failing that, Spare. It returns the one that it made.
func MakeOrSpare(folder string) (string, error) {
	if Make(folder) == nil {
		return folder, nil
	}
	return Spare(), Make(Spare())
}

// RemoveAll removes a folder, even where a job has made parts of it read-only.
func RemoveAll(directory string) {
	if os.RemoveAll(directory) == nil {
		return
	}
	_ = filepath.WalkDir(directory, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) //nolint:gosec // a folder needs its search bit
		}
		return nil
	})
	_ = os.RemoveAll(directory)
}
