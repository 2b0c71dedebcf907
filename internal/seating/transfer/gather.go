package transfer

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// A Stamp changes whenever a file does, even if its size and modification time are put back.
type Stamp struct {
	Bytes        int64
	ModifiedNano int64
	ChangedNano  int64
	Mode         uint32 // as in stat(2)
}

// StampOf does not follow a link.
func StampOf(path string) (Stamp, error) { return StampIn(unix.AT_FDCWD, path) }

// StampIn is StampOf for a path in an open folder, which spares the kernel the way there.
func StampIn(folder int, path string) (Stamp, error) {
	var stat unix.Stat_t
	if err := unix.Fstatat(folder, path, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return Stamp{}, &fs.PathError{Op: "lstat", Path: path, Err: err}
	}
	return Stamp{stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano(), uint32(stat.Mode)}, nil //nolint:unconvert // 16 bits on macOS
}

// IsFolder is false for a link to one.
func (s Stamp) IsFolder() bool { return s.Mode&unix.S_IFMT == unix.S_IFDIR }

// A File is a file, folder or link to be sent.
type File struct {
	Name string // relative
	Path string // where it is read
	Stamp
	Tag string // a note to the receiver
}

// Gather lists the named files and folders, which lie under directory, and all that the folders hold.
// A name that is a symbolic link is followed; links inside a folder stay links. It goes on past errors.
func Gather(directory string, names []string) (files []File, err error) {
	var add func(name, path string)
	add = func(name, path string) {
		stamp, stampErr := StampOf(path)
		if stampErr != nil {
			err = cmp.Or(err, stampErr)
			return
		}
		if files = append(files, File{Name: name, Path: path, Stamp: stamp}); !stamp.IsFolder() {
			return
		}
		entries, readErr := os.ReadDir(path)
		err = cmp.Or(err, readErr)
		for _, entry := range entries {
			add(filepath.Join(name, entry.Name()), filepath.Join(path, entry.Name()))
		}
	}
	for _, name := range names {
		path := filepath.Join(directory, name)
		if target, err := filepath.EvalSymlinks(path); err == nil {
			path = target
		}
		add(name, path)
	}
	return files, err
}

// Matching is Gather for patterns, less folders and what cannot be read.
func Matching(directory string, patterns []string) []File {
	names, _ := Find(directory, patterns)
	files, _ := Gather(directory, names)
	return slices.DeleteFunc(files, File.IsFolder)
}

// IsGone reports whether an error means that a file is no longer there.
func IsGone(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }

// Find returns what each pattern names under directory: itself if that exists, else its matches.
func Find(directory string, patterns []string) (names, missing []string) {
	literal := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(directory)
	for _, pattern := range patterns {
		if _, err := os.Stat(filepath.Join(directory, pattern)); err == nil {
			names = append(names, pattern)
			continue
		}
		matches, _ := filepath.Glob(filepath.Join(literal, pattern)) // a malformed pattern matches nothing
		if len(matches) == 0 {
			missing = append(missing, pattern)
		}
		for _, match := range matches {
			if name, err := filepath.Rel(directory, match); err == nil {
				names = append(names, name)
			}
		}
	}
	return names, missing
}
