package agent

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/usher/usher/internal/seating/stash"
	"github.com/usher/usher/internal/seating/transfer"
	"github.com/usher/usher/internal/seating/wire"
)

const scratchPrefix = "usher-scratch-"

// A site is where a job runs: a folder that was there already, or one that holds what the client sends.
type site struct {
	directory string
	scratch   *stash.Entry
	sent      transfer.Snapshot
}

// prepareSite says why the job cannot run here, if it cannot.
func prepareSite(helper io.ReadWriter, offer wire.Offer) (*site, error) {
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
	if s.scratch == nil {
		return nil
	}
	_ = os.Mkdir(s.directory, 0o700) // a failure shows in the next line
	return transfer.Unpack(session.Files, s.directory, []string{"."})
}

// enter goes to the folder in which the job runs. One that holds no file was not sent, so it is made.
func (s *site) enter(spec wire.Spec) error {
	if s.scratch == nil {
		return nil
	}
	root, err := os.OpenRoot(s.directory)
	if err != nil {
		return err
	}
	defer root.Close()
	s.directory = filepath.Join(s.directory, spec.Inside)
	s.sent = transfer.TakeSnapshot(s.directory, spec.Fetch)
	return root.MkdirAll(filepath.Clean(spec.Inside), 0o777)
}

func (s *site) sendBack(w io.Writer, patterns []string) error {
	if len(patterns) == 0 {
		return nil
	}
	names, missing := transfer.Find(s.directory, patterns)
	if err := s.sent.PackChanges(w, s.directory, names); err != nil {
		return fmt.Errorf("fetching files: %w", err)
	}
	if len(missing) > 0 {
		return fmt.Errorf("the job left nothing to fetch at %q", missing)
	}
	return nil
}

func (s *site) close() {
	if s.scratch != nil {
		s.scratch.Remove()
	}
}
