package agent

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/usher/usher/internal/seating/stash"
	"github.com/usher/usher/internal/seating/transfer"
	"github.com/usher/usher/internal/seating/wire"
	"github.com/usher/usher/internal/seating/workspace"
)

const scratchPrefix = "usher-scratch-"

// A site is where a job runs: a folder that was there already, or one that holds what the client sends.
type site struct {
	directory string
	scratch   *stash.Entry
	workspace *workspace.Workspace
	before    transfer.Snapshot
	fillSec   float64 // that a workspace took to bring up to date
}

// prepareSite says why the job cannot run here, if it cannot.
func prepareSite(helper io.ReadWriter, offer wire.Offer) (*site, error) {
	if offer.Workspace != "" {
		w, err := workspace.Take(offer.Workspace)
		if err != nil {
			return nil, fmt.Errorf("cannot make a workspace: %w", err)
		}
		return &site{directory: w.Directory, workspace: w}, nil
	}
	if offer.Directory == "" {
		scratch, err := stash.Lock(filepath.Join(os.TempDir(), scratchPrefix+rand.Text()))
		if err != nil {
			return nil, fmt.Errorf("cannot make a scratch directory: %w", err)
		}
		return &site{directory: filepath.Join(scratch.Path, "files"), scratch: scratch}, nil
	}
	directory := offer.Directory
	if !filepath.IsAbs(directory) {
		directory = filepath.Join("/", os.Getenv("HOME"), directory)
	}
	switch err := unix.Access(directory+"/.", unix.X_OK); {
	case errors.Is(err, unix.ENOENT):
		return nil, fmt.Errorf("lacks the directory %s", directory)
	case err != nil:
		return nil, fmt.Errorf("cannot enter %s: %w", directory, err)
	case offer.Folder != wire.Folder{} && !isShared(helper, directory, offer.Folder):
		return nil, fmt.Errorf("has its own %s, without your edits here", directory)
	}
	return &site{directory: directory}, nil
}

func (s *site) receive(session *wire.Job) error {
	if s.workspace != nil {
		defer func(began time.Time) { s.fillSec = time.Since(began).Seconds() }(time.Now())
		return s.workspace.Receive(session.Control, session.Files)
	}
	if s.scratch == nil {
		return nil
	}
	_ = os.Mkdir(s.directory, 0o700) // a failure shows in the next line
	return transfer.Unpack(session.Files, s.directory, []string{"."})
}

// enter goes to the folder in which the job runs. One that holds no file was not sent, so it is made.
func (s *site) enter(spec wire.Spec) error {
	if s.scratch == nil && s.workspace == nil {
		return nil
	}
	root, err := os.OpenRoot(s.directory)
	if err != nil {
		return err
	}
	defer root.Close()
	s.directory = filepath.Join(s.directory, spec.Inside)
	wasSent := func(name string) bool {
		return s.workspace == nil || s.workspace.WasSent(filepath.Join(spec.Inside, name))
	}
	files := transfer.Matching(s.directory, spec.Fetch)
	s.before = transfer.TakeSnapshot(files, wasSent)
	for _, file := range files {
		if spec.IsOfBatch && !wasSent(file.Name) { // another item's result must not come back as this one's
			_ = root.Remove(filepath.Join(spec.Inside, file.Name))
		}
	}
	return root.MkdirAll(filepath.Clean(spec.Inside), 0o777)
}

func (s *site) sendBack(w io.Writer, patterns []string, hasSucceeded bool) error {
	if len(patterns) == 0 {
		return nil
	}
	names, missing := transfer.Find(s.directory, patterns)
	files, err := transfer.Gather(s.directory, names)
	results, withheld := s.before.Results(files, hasSucceeded)
	if err := errors.Join(err, transfer.Pack(w, results)); err != nil {
		return fmt.Errorf("fetching files: %w", err)
	}
	if len(missing) > 0 {
		return fmt.Errorf("the job left nothing to fetch at %q", missing)
	}
	if len(withheld) > 0 {
		return fmt.Errorf("the job failed, so files that an earlier job left were not fetched, such as %q", withheld[0])
	}
	return nil
}

func (s *site) close() {
	if s.scratch != nil {
		s.scratch.Remove()
	}
	if s.workspace != nil {
		s.workspace.Release()
	}
}
