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
// a path that cannot be written, or that is one of the command's other files, fails at once.
// Follow it with a deferred Discard.
func Create(path string, others ...string) (*File, error) {
	f := &File{path: path}
	if err := f.open(others); err != nil {
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			return nil, fault.At(path, 0, "cannot be written: "+cause.Err.Error(), "name a file in a folder that you can write to")
		}
		return nil, err
	}
	f.Writer = bufio.NewWriterSize(f.file, 64<<10)
	return f, nil
}

func (f *File) open(others []string) (err error) {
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
	for _, other := range others {
		if sameFile(f.path, other) {
			return fault.At(f.path, 0, "would overwrite "+other+", which this command also uses", "give the output another name")
		}
	}
	f.replace = resolve(f.path)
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

// sameFile compares by identity where both files exist, and else by name. "-" is standard input.
func sameFile(path, other string) bool {
	info, err := os.Stat(path)
	otherInfo, otherErr := os.Stat(other)
	if other == "-" {
		otherInfo, otherErr = os.Stdin.Stat()
	}
	if err == nil && otherErr == nil {
		return os.SameFile(info, otherInfo)
	}
	return resolve(path) == resolve(other)
}

// resolve follows links as far as they exist, so that a link's target is replaced, not the link.
func resolve(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if folder, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return filepath.Join(folder, filepath.Base(path))
	}
	return path
}
