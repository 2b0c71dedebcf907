package transfer

import (
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
)

// leftoverTag marks a file that an earlier job left in a workspace, and this one did not touch.
const leftoverTag = "leftover"

// A Snapshot knows the files to fetch as they were before a job, by name.
type Snapshot map[string]fingerprint

type fingerprint struct {
	Stamp
	wasSent  bool
	contents string // of one that was sent a moment ago, where an edit that keeps its time may keep its whole stamp
}

// TakeSnapshot notes files. What it cannot read counts as changed later.
func TakeSnapshot(files []File, wasSent func(name string) bool) Snapshot {
	s := Snapshot{}
	for _, file := range files {
		f := fingerprint{Stamp: file.Stamp, wasSent: wasSent(file.Name)}
		if f.wasSent {
			f.contents, _ = ContentsOf(file.Path)
		}
		s[file.Name] = f
	}
	return s
}

// Results picks the files that go back. One that was sent, and that the job left alone, would undo an edit made since.
// One that an earlier job left is this one's result only if it succeeded, as when make finds its target up to date.
func (s Snapshot) Results(files []File, hasSucceeded bool) (results []File, withheld []string) {
	for _, file := range files {
		before := s[file.Name]
		if before.wasSent && before.Mode == file.Mode && before.ModifiedNano == file.ModifiedNano {
			if contents, err := ContentsOf(file.Path); err == nil && contents == before.contents {
				continue
			}
		} else if before.Stamp == file.Stamp {
			if file.Tag = leftoverTag; !hasSucceeded {
				withheld = append(withheld, file.Name)
				continue
			}
		}
		results = append(results, file)
	}
	return results, withheld
}

// ContentsOf returns a link's target, or a file's digest.
func ContentsOf(path string) (string, error) {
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
