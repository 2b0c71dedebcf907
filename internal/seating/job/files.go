package job

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/seating/transfer"
	"github.com/usher/usher/internal/seating/wire"
	"github.com/usher/usher/internal/seating/workspace"
)

// bulkyBytes is more than the sources of most projects.
const bulkyBytes = 100e6

// SendRepository has the job take along the git working tree that it is in.
func (j *Job) SendRepository() (err error) {
	if j.Repository, err = workspace.FindRepository(j.Directory); err != nil {
		return fault.Usage("--send-repo cannot list the files: "+err.Error(), "run it in a git checkout, or name the files with --send")
	}
	return nil
}

// SetFiles sets the files that go with the job and come back, each a path or a pattern.
func (j *Job) SetFiles(send, fetch []string) (err error) {
	if send, err = j.relative("--send", send); err != nil {
		return err
	}
	var missing []string
	if j.Send, missing = transfer.Find(j.Directory, send); len(missing) > 0 {
		return fault.At(missing[0], 0, "no such file or folder", "check the path given to --send")
	}
	j.Fetch, err = j.relative("--fetch", fetch)
	return err
}

func (j *Job) relative(flag string, paths []string) (names []string, err error) {
	for _, path := range paths {
		name := path
		if filepath.IsAbs(path) {
			name, _ = filepath.Rel(j.Directory, path)
		}
		if !filepath.IsLocal(name) {
			return nil, fault.Usage(fmt.Sprintf("%s %q is not inside the working directory", flag, path), "run usher from a folder that holds it")
		}
		names = append(names, filepath.Clean(name))
	}
	return names, nil
}

// UsesScratch reports whether the job runs in a new directory, among the files that were sent.
func (j *Job) UsesScratch() bool { return len(j.Send)+len(j.Fetch) > 0 || j.Repository != nil }

// pack sends the files that go with the job, and returns the folder among them in which it runs.
func (j *Job) pack(session *wire.Job) (inside string, err error) {
	defer session.Files.Close()
	r := j.Repository
	if r == nil {
		var w io.Writer = session.Files
		if slices.ContainsFunc(j.Send, j.isCheckout) {
			w = &bulkNotice{Writer: w, stderr: j.Stderr}
		}
		files, err := transfer.Gather(j.Directory, j.Send)
		if err != nil {
			return "", err
		}
		return "", transfer.Pack(w, files)
	}
	switch files, err := r.Files(j.Send); {
	case err != nil:
		return "", err
	case j.WorkspaceBytes == 0:
		return r.Inside, transfer.Pack(session.Files, files)
	default:
		return r.Inside, r.Update(session.Control, session.Files, files)
	}
}

func (j *Job) isCheckout(name string) bool {
	_, err := os.Stat(filepath.Join(j.Directory, name, ".git"))
	return err == nil
}

// A bulkNotice says why the job has not started, once a whole checkout turns out to be large.
type bulkNotice struct {
	io.Writer
	stderr io.Writer
	bytes  int
}

func (b *bulkNotice) Write(p []byte) (int, error) {
	if b.bytes < bulkyBytes && b.bytes+len(p) >= bulkyBytes {
		fmt.Fprintln(b.stderr, "usher: sent 100 MB so far; --send-repo would leave out what git ignores, and send only changes")
	}
	b.bytes += len(p)
	return b.Writer.Write(p)
}

// sendsPrograms reports whether --send, or the command, names a compiled program or library among the user's files.
func (j *Job) sendsPrograms() bool {
	names := slices.Clone(j.Send)
	for word := range strings.FieldsSeq(strings.Join(j.Command, " ")) {
		if info, err := os.Stat(filepath.Join(j.Directory, word)); err == nil && !info.IsDir() && !filepath.IsAbs(word) {
			names = append(names, word)
		}
	}
	return transfer.HoldsPrograms(j.Directory, names)
}
