package transfer

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
)

// Stamps holds files by their relative names.
type Stamps map[string]Stamp

// StampFiles notes the files that the patterns name under directory.
func StampFiles(directory string, patterns []string) Stamps {
	stamps := Stamps{}
	for _, file := range Matching(directory, patterns) {
		stamps[file.Name], _ = StampOf(filepath.Join(directory, file.Name)) // of a link itself, which is what would be replaced
	}
	return stamps
}

// Fetched is the files that the jobs of one batch have brought back. It is safe for concurrent use.
type Fetched struct {
	mutex sync.Mutex
	jobs  map[string]int // the first to send each
}

// A Receiver writes the files that a job sends back. It replaces a file only if that is as it was when the
// job started, and is not the result of another job of the batch. Otherwise it keeps both.
type Receiver struct {
	Directory string
	Patterns  []string
	Before    Stamps
	Fetched   *Fetched
	Job       int // its number in the batch, or 0
}

// ErrKeptBoth marks a file that came back, but under another name.
var ErrKeptBoth = errors.New("both are kept")

// Receive is Unpack, with an ErrKeptBoth for each file that was not replaced.
func (r *Receiver) Receive(archive io.Reader) error {
	var conflicts []error
	err := unpack(archive, r.Directory, r.Patterns, func(string) {}, func(root *os.Root, temporary, name string, header *tar.Header) error {
		err := r.place(root, temporary, name, header)
		if errors.Is(err, ErrKeptBoth) {
			conflicts, err = append(conflicts, err), nil
		}
		return err
	})
	return errors.Join(append(conflicts, err)...)
}

func (r *Receiver) place(root *os.Root, temporary, name string, header *tar.Header) error {
	r.Fetched.mutex.Lock()
	defer r.Fetched.mutex.Unlock()
	if r.Fetched.jobs == nil {
		r.Fetched.jobs = map[string]int{}
	}
	r.Fetched.jobs[name] = cmp.Or(r.Fetched.jobs[name], r.Job)
	isSiblings := r.Fetched.jobs[name] != r.Job
	// Unlike a rename, a link fails if another usher has just made the file.
	if root.Link(temporary, name) == nil {
		return root.Remove(temporary)
	}
	path := filepath.Join(r.Directory, name)
	now, err := StampOf(path)
	cause := "was changed here while the job ran"
	isStale := TagOf(header) == leftoverTag && now.ModifiedNano > header.ModTime.UnixNano()
	switch {
	case IsGone(err), !isSiblings && !isStale && now == r.Before[name]:
		return root.Rename(temporary, name)
	case haveSameContents(path, filepath.Join(r.Directory, temporary)):
		return root.Remove(temporary)
	case isStale:
		cause = "is newer here than what an earlier job left in the workspace"
	case isSiblings:
		cause = "also came from another job of the batch"
	}
	stem := name + ".usher"
	if r.Job > 0 {
		stem += fmt.Sprint("-job", r.Job)
	}
	aside := stem
	for n := 2; ; n++ {
		if _, err := root.Lstat(aside); err != nil {
			break
		}
		aside = fmt.Sprint(stem, "-", n)
	}
	if err := root.Rename(temporary, aside); err != nil {
		return err
	}
	return fmt.Errorf("%q %s, so %w: this job's is %q", name, cause, ErrKeptBoth, aside)
}

func haveSameContents(path, other string) bool {
	a, aErr := ContentsOf(path)
	b, bErr := ContentsOf(other)
	return aErr == nil && bErr == nil && a == b
}
