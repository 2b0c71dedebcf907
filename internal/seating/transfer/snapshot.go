package transfer

import (
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// A Snapshot knows files as they were before a job, by path. Fetching one that the job left alone
// would undo what the user, or another job of the batch, has written there since it was sent.
type Snapshot map[string]fingerprint

type fingerprint struct {
	mode         fs.FileMode
	modifiedNano int64
	contents     string // a link's target, or a file's digest: some tools edit in place and keep the time
}

// TakeSnapshot notes what the patterns name under directory. What it cannot read counts as changed later.
func TakeSnapshot(directory string, patterns []string) Snapshot {
	s := Snapshot{}
	walkFiles(directory, patterns, func(name string) {
		path := filepath.Join(directory, name)
		info, statErr := os.Lstat(path)
		if contents, err := contentsOf(path); err == nil && statErr == nil {
			s[path] = fingerprint{info.Mode(), info.ModTime().UnixNano(), contents}
		}
	})
	return s
}

// walkFiles visits the files and links that the patterns name, and those in the folders that they name.
func walkFiles(directory string, patterns []string, visit func(name string)) {
	var walk func(name string, isFolder bool)
	walk = func(name string, isFolder bool) {
		if !isFolder {
			visit(name)
			return
		}
		entries, _ := os.ReadDir(filepath.Join(directory, name))
		for _, entry := range entries {
			walk(filepath.Join(name, entry.Name()), entry.IsDir())
		}
	}
	names, _ := Find(directory, patterns)
	for _, name := range names {
		info, err := os.Stat(filepath.Join(directory, name))
		walk(name, err == nil && info.IsDir())
	}
}

func (s Snapshot) isUnchanged(path string, info fs.FileInfo) bool {
	before, isKnown := s[path]
	if !isKnown || before.mode != info.Mode() || before.modifiedNano != info.ModTime().UnixNano() {
		return false
	}
	contents, err := contentsOf(path)
	return err == nil && contents == before.contents
}

func contentsOf(path string) (string, error) {
	switch info, err := os.Lstat(path); {
	case err != nil:
		return "", err
	case info.Mode().Type() == fs.ModeSymlink:
		return os.Readlink(path)
	case !info.Mode().IsRegular():
		return "", errors.ErrUnsupported
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return string(hash.Sum(nil)), err
}
