// Package safefile writes a file whole or not at all.
package safefile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/usher/usher/internal/fault"
)

// File is an output under way. Its path keeps its old contents until Commit.
// Devices and pipes cannot be replaced, so they are written directly.
type File struct {
	*bufio.Writer
	path    string
	file    *os.File
	replace string // where Commit moves file; empty when it is written directly
}

// Create starts the file at path; "-" is standard output. Call it before the long work, so that
// a path that cannot be written fails at once. Follow it with a deferred Discard.
func Create(path string) (*File, error) {
	f := &File{path: path}
	if err := f.open(); err != nil {
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			return nil, fault.At(path, 0, "cannot be written: "+cause.Err.Error(), "name a file in a folder that you can write to")
		}
		return nil, err
	}
	f.Writer = bufio.NewWriterSize(f.file, 64<<10)
	return f, nil
}

func (f *File) open() (err error) {
	if f.file = standardStream(f.path); f.file != nil {
		return nil
	}
	old, err := os.Stat(f.path)
	if _, name := filepath.Split(f.path); err != nil && (name == "" || !errors.Is(err, fs.ErrNotExist)) {
		return err
	}
	if old != nil && !old.Mode().IsRegular() {
		f.file, err = os.OpenFile(f.path, os.O_WRONLY, 0)
		return err
	}
	f.replace = Resolve(f.path)
	mode := fs.FileMode(0o666)
	if old != nil {
		// A rename would replace even a read-only file.
		probe, err := os.OpenFile(f.path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		_ = probe.Close()
		mode = old.Mode().Perm()
	}
	temporary := filepath.Join(filepath.Dir(f.replace), ".usher-"+rand.Text()+".tmp")
	if f.file, err = os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode); err == nil && old != nil {
		_ = f.file.Chmod(mode) // undoes the umask, on the file systems that have modes
	}
	return err
}

// IsStdout reports whether the file is standard output, which then should carry nothing else.
func (f *File) IsStdout() bool { return f.file == os.Stdout }

// Commit puts the finished file in place.
func (f *File) Commit() error {
	err := f.Flush()
	if err == nil && f.replace != "" {
		if err = errors.Join(f.file.Sync(), f.file.Close()); err == nil {
			err = os.Rename(f.file.Name(), f.replace)
		}
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", f.path, err)
	}
	return nil
}

// Discard closes the file and drops what was not committed.
func (f *File) Discard() {
	if f.file != os.Stdout && f.file != os.Stderr {
		_ = f.file.Close()
	}
	if f.replace != "" {
		_ = os.Remove(f.file.Name())
	}
}

// standardStream returns the open stream that path stands for, if any. Replacing the file
// behind a redirected /dev/stdout would lose whatever else is printed.
func standardStream(path string) *os.File {
	if path == "-" {
		return os.Stdout
	}
	if info, err := os.Stat(path); err == nil && path != os.DevNull {
		for _, stream := range []*os.File{os.Stdout, os.Stderr} {
			if open, err := stream.Stat(); err == nil && os.SameFile(info, open) {
				return stream
			}
		}
	}
	return nil
}

// Resolve returns the absolute path of the file that writing to path would make or replace. It follows links as the
// system does, also one whose target does not exist yet, and before any ".." that comes after it.
func Resolve(path string) string {
	if here, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		path = here + "/" + path // Join would take out each ".."
	}
	const mostLinks = 40
	for range mostLinks {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved
		}
		// Find the part that exists. What follows it is new, or begins with a link to something new.
		folder, name, rest := path, "", ""
		for found := false; !found; {
			rest = filepath.Join(name, rest)
			folder, name = filepath.Split(strings.TrimRight(folder, "/"))
			resolved, err := filepath.EvalSymlinks(folder)
			if found = err == nil; found {
				folder = resolved
			}
		}
		target, err := os.Readlink(filepath.Join(folder, name))
		if err != nil {
			return filepath.Join(folder, name, rest)
		}
		if !filepath.IsAbs(target) {
			target = folder + "/" + target
		}
		path = strings.TrimRight(target+"/"+rest, "/")
	}
	return path
}
